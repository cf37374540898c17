{{- $values := .Values.label }}{{ $page := list . "label" }}
{{- if or $values.dataset $values.name }}
{{- if not (and $values.dataset $values.name) }}
{{- fail "A labelling page needs both label.dataset and label.name." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keystate.metadata" $page | nindent 2 }}
spec:
  # It holds the model behind the results in memory, so a second would show another.
  replicas: 1
  {{- include "keystate.pod" (list . "label" $values) | nindent 2 }}
      containers:
        - {{- include "keystate.container" (list . "service" $values) | nindent 10 }}
          args: {{ concat (list "label" $values.dataset "--name" $values.name "--host" "0.0.0.0" "--port" "8080") $values.options | toStrings | toJson }}
          env:
            {{- include "keystate.fromSecret" (list "KEYSTATE_TOKEN" (include "keystate.secret" .) "token") | nindent 12 }}
            {{- include "keystate.fromSecret" (list "KEYSTATE_LABEL_TOKEN" (include "keystate.secret" .) "label-token") | nindent 12 }}
            - {name: KEYSTATE_ADDRESS, value: "{{ .Release.Name }}-proxy-inner:50052"}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe: {httpGet: {path: /, port: http}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /, port: http}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
      volumes:
        {{- include "keystate.scratch" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "keystate.metadata" $page | nindent 2 }}
spec:
  selector:
    {{- include "keystate.selector" $page | nindent 4 }}
  ports:
    - {name: http, port: 8080}
{{- with $values.ingress }}
{{- if .host }}
{{- if not .tlsSecret }}
{{- fail "The page's token would travel unencrypted. Set label.ingress.tlsSecret." }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "keystate.metadata" $page | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ include "keystate.name" $page }}, port: {name: http}}}}
{{- end }}
{{- end }}
{{- end }}
