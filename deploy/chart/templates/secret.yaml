{{- if not .Values.existingSecret }}
{{- $earlier := dig "data" dict (lookup "v1" "Secret" .Release.Namespace (include "keystate.secret" .)) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "keystate.metadata" (list . "secrets") | nindent 2 }}
  annotations:
    # The volumes outlast an uninstall, and so must their passwords.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $length := dict "token" 40 "metrics-token" 40 "label-token" 40 "redis-password" 40 "s3-access-key" 20 "s3-secret-key" 40 }}
  {{ $key }}: {{ index $earlier $key | default (randAlphaNum $length | b64enc) }}
  {{- end }}
{{- end }}
