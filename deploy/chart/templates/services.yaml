{{- /* These two draw reports, and one loads environments, so they need what a worker does. */}}
{{- $heavy := list "scoring" "evaluation" }}
{{- range $name, $values := .Values.services }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keystate.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if eq $name "orchestrator" }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  replicas: {{ $values.replicas }}
  {{- end }}
  {{- include "keystate.pod" (list $ $name $values) | nindent 2 }}
      terminationGracePeriodSeconds: 40
      containers:
        - {{- include "keystate.container" (list $ (ternary "cpu" "service" (has $name $heavy)) $values) | nindent 10 }}
          args: [cluster, service, {{ $name }}, --address, "0.0.0.0:50051", --metrics, "0.0.0.0:9090"]
          env:
            {{- include "keystate.fromSecret" (list "KEYSTATE_TOKEN" (include "keystate.secret" $) "token") | nindent 12 }}
            {{- include "keystate.fromSecret" (list "KEYSTATE_METRICS_TOKEN" (include "keystate.secret" $) "metrics-token") | nindent 12 }}
            - {name: KEYSTATE_ADDRESS, value: "{{ $.Release.Name }}-proxy-inner:50052"}
            {{- include "keystate.env" $ | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          # It listens only once it has reached the store, which may be starting too.
          startupProbe: {grpc: {port: 50051}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {grpc: {port: 50051}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50051}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          {{- if ne $name "orchestrator" }}
          {{- include "keystate.linger" . | nindent 10 }}
          {{- end }}
      volumes:
        {{- include "keystate.scratch" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "keystate.metadata" (list $ $name) | nindent 2 }}
spec:
  # Headless, so that the proxy sees each pod. A cluster address would pin a connection's calls to one.
  clusterIP: None
  selector:
    {{- include "keystate.selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9090}
{{- end }}
