{{- if not .Values.redis.url }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "keystate.metadata" (list . "redis") | nindent 2 }}
spec:
  serviceName: {{ include "keystate.name" (list . "redis") }}
  {{- include "keystate.pod" (list . "redis" .Values.redis) | nindent 2 }}
      containers:
        - {{- include "keystate.container" (list . "redis" .Values.redis) | nindent 10 }}
          workingDir: /data
          command: [sh, -c, {{ .Files.Get "redis.sh" | toJson }}]
          env:
            {{- include "keystate.fromSecret" (list "REDISCLI_AUTH" (include "keystate.secret" .) "redis-password") | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe: {exec: {command: [sh, -c, "redis-cli ping | grep -q PONG"]}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {tcpSocket: {port: redis}, periodSeconds: 20}
      volumes:
        - {name: tmp, emptyDir: {}}
{{- include "keystate.stateful" (list . "redis" .Values.redis 6379) }}
{{- end }}
