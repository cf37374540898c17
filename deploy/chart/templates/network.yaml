{{- define "keystate.components" -}}
matchLabels: {app.kubernetes.io/name: keystate, app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: {{ toJson (last .) }}}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $services := keys .Values.services | sortAlpha }}{{ $workers := list "cpu-worker" "gpu-worker" }}
{{- /* Each policy: its pods, their port, and the components or the peers that may reach it. */}}
{{- $page := ternary (list "label") list (not (empty .Values.label.name)) }}
{{- range $name, $rule := dict
  "clients" (dict "to" (list "proxy") "port" 50051 "peers" .Values.networkPolicy.clients)
  "metrics" (dict "to" $services "port" 9090 "peers" .Values.networkPolicy.metrics)
  "proxy-inner" (dict "to" (list "proxy") "port" 50052 "from" (append $page "orchestrator"))
  "label" (dict "to" $page "port" 8080 "peers" .Values.networkPolicy.labellers)
  "services" (dict "to" $services "port" 50051 "from" (list "proxy"))
  "redis" (dict "to" (list "redis") "port" 6379 "from" (append $workers "orchestrator"))
  "minio" (dict "to" (list "minio") "port" 9000 "from" (concat $workers $services))
  "workers" (dict "to" $workers)
}}
{{- if $rule.to }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "keystate.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    {{- include "keystate.components" (list $ $rule.to) | nindent 4 }}
  policyTypes: [Ingress]
  {{- if $rule.port }}
  ingress:
    - ports: [{port: {{ $rule.port }}}]
      {{- if $rule.from }}
      from:
        - podSelector:
            {{- include "keystate.components" (list $ $rule.from) | nindent 12 }}
      {{- else if $rule.peers }}
      from: {{ toJson $rule.peers }}
      {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
