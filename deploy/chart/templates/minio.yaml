{{- if not .Values.s3.url }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "keystate.metadata" (list . "minio") | nindent 2 }}
spec:
  serviceName: {{ include "keystate.name" (list . "minio") }}
  {{- include "keystate.pod" (list . "minio" .Values.s3) | nindent 2 }}
      containers:
        - {{- include "keystate.container" (list . "minio" .Values.s3) | nindent 10 }}
          args: [server, /data]
          env:
            - {name: HOME, value: /tmp}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
            {{- include "keystate.fromSecret" (list "MINIO_ROOT_USER" (include "keystate.secret" .) "s3-access-key") | nindent 12 }}
            {{- include "keystate.fromSecret" (list "MINIO_ROOT_PASSWORD" (include "keystate.secret" .) "s3-secret-key") | nindent 12 }}
          ports:
            - {name: minio, containerPort: 9000}
          readinessProbe: {httpGet: {path: /minio/health/ready, port: minio}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /minio/health/live, port: minio}, periodSeconds: 30, timeoutSeconds: 10}
      volumes:
        - {name: tmp, emptyDir: {}}
{{- include "keystate.stateful" (list . "minio" .Values.s3 9000) }}
{{- end }}
