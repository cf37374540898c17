{{- if .Values.metrics.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "keystate.metadata" (list . "services") | nindent 2 }}
spec:
  selector:
    {{- include "keystate.components" (list . (keys .Values.services | sortAlpha)) | nindent 4 }}
  podMetricsEndpoints:
    - port: metrics
      authorization:
        credentials: {name: {{ include "keystate.secret" . | quote }}, key: metrics-token}
{{- end }}
