{{/* Templates that take a list get the root context first, and then a component's name. */}}

{{- define "keystate.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "keystate.selector" -}}
app.kubernetes.io/name: keystate
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "keystate.metadata" -}}
name: {{ include "keystate.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "keystate.selector" . | nindent 2 }}
{{- end }}

{{- define "keystate.secret" -}}
{{ .Values.existingSecret | default (include "keystate.name" (list . "secrets")) }}
{{- end }}

{{- define "keystate.image" -}}
{{- $images := (first .).Values.images }}
{{- index $images (last .) | default (printf "%s/keystate-%s:%v" $images.registry (last .) $images.tag) | quote }}
{{- end }}

{{/* What follows a workload's `spec:`, up to its containers. It takes the root, the name and its values. */}}
{{- define "keystate.pod" -}}
{{- $root := index . 0 }}{{ $component := list $root (index . 1) }}{{ $values := index . 2 -}}
selector:
  matchLabels:
    {{- include "keystate.selector" $component | nindent 4 }}
template:
  metadata:
    labels:
      {{- include "keystate.selector" $component | nindent 6 }}
    {{- with rest (rest (rest .)) }}
    annotations: {{ toJson (first .) }}
    {{- end }}
  spec:
    automountServiceAccountToken: false
    # They would be variables that begin with KEYSTATE_.
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      fsGroup: 10001
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    {{- with $root.Values.images.pullSecrets }}
    imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
    {{- end }}
    {{- range $field := list "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
    {{- with index $values $field }}
    {{ $field }}: {{ toJson . }}
    {{- end }}
    {{- end }}
{{- end }}

{{/* What every container has. It takes the root, the image's key, its values, and capabilities to keep. */}}
{{- define "keystate.container" -}}
name: main
image: {{ include "keystate.image" (slice . 0 2) }}
imagePullPolicy: {{ (first .).Values.images.pullPolicy }}
resources: {{ toJson (index . 2).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL], add: {{ toJson (rest (rest (rest .))) }}}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
{{- end }}

{{- define "keystate.scratch" -}}
- {name: data, emptyDir: {}}
- {name: tmp, emptyDir: {}}
{{- end }}

{{/* It takes a variable's name, a Secret's name and a key. */}}
{{- define "keystate.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}
{{- end }}

{{- define "keystate.env" -}}
{{- $s3 := .Values.s3 }}{{ $redis := .Values.redis }}{{ $own := include "keystate.secret" . }}
{{- if and $s3.url (not (or $s3.existingSecret .Values.existingSecret)) }}
{{- fail "s3.url needs s3.existingSecret: a Secret with s3-access-key and s3-secret-key." }}
{{- end }}
{{- $s3Secret := and $s3.url $s3.existingSecret | default $own -}}
- name: KEYSTATE_S3_URL
  value: {{ $s3.url | default (printf "http://%s-minio:9000/keystate" .Release.Name) | quote }}
- name: KEYSTATE_S3_REGION
  value: {{ quote $s3.region }}
{{ include "keystate.fromSecret" (list "KEYSTATE_S3_ACCESS_KEY" $s3Secret "s3-access-key") }}
{{ include "keystate.fromSecret" (list "KEYSTATE_S3_SECRET_KEY" $s3Secret "s3-secret-key") }}
- name: KEYSTATE_REDIS_URL
  value: {{ $redis.url | default (printf "redis://%s-redis:6379/0" .Release.Name) | quote }}
{{- with ternary ($redis.existingSecret | default .Values.existingSecret) $own (ne $redis.url "") }}
{{ include "keystate.fromSecret" (list "KEYSTATE_REDIS_PASSWORD" . "redis-password") }}
{{- else }}
{{- fail "redis.url needs redis.existingSecret: a Secret with redis-password." }}
{{- end }}
{{- range $name, $value := .Values.env }}
- {name: {{ quote $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}

{{/* Time for the pod's address to leave DNS and the load balancers, before it stops answering. */}}
{{- define "keystate.linger" -}}
lifecycle:
  preStop:
    exec: {command: [sleep, "8"]}
{{- end }}

{{/* A volume, and a Service inside the cluster. It takes the root, the name, its values and its port. */}}
{{- define "keystate.stateful" -}}
{{- $values := index . 2 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $values.size }}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "keystate.metadata" (slice . 0 2) | nindent 2 }}
spec:
  selector:
    {{- include "keystate.selector" (slice . 0 2) | nindent 4 }}
  ports:
    - {name: {{ index . 1 }}, port: {{ index . 3 }}}
{{- end }}
