{{- $values := .Values.proxy }}{{ $proxy := list . "proxy" }}{{ $caddyfile := .Files.Get "Caddyfile" }}
{{- if not (or (eq $values.service.type "ClusterIP") $values.tlsSecret $values.service.allowPlaintext) }}
{{- fail "Tokens would leave the cluster unencrypted. Set proxy.tlsSecret, or proxy.service.allowPlaintext if something in front ends TLS." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "keystate.metadata" $proxy | nindent 2 }}
data:
  Caddyfile: {{ toJson $caddyfile }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keystate.metadata" $proxy | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  {{- include "keystate.pod" (list . "proxy" $values (dict "checksum/caddyfile" (sha256sum $caddyfile))) | nindent 2 }}
      terminationGracePeriodSeconds: 40
      containers:
        {{- /* Caddy's binary carries this capability, and cannot be started without it. */}}
        - {{- include "keystate.container" (list . "proxy" $values "NET_BIND_SERVICE") | nindent 10 }}
            - {name: config, mountPath: /etc/caddy}
            {{- if $values.tlsSecret }}
            - {name: tls, mountPath: /tls}
            {{- end }}
          command: [caddy, run, --config, /etc/caddy/Caddyfile]
          env:
            - {name: XDG_CONFIG_HOME, value: /tmp}
            - {name: PROXY_SERVICE_PREFIX, value: "{{ .Release.Name }}-"}
            {{- if $values.tlsSecret }}
            - {name: PROXY_TLS, value: tls /tls/tls.crt /tls/tls.key}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: inner, containerPort: 50052}
          readinessProbe: {httpGet: {path: /ready, port: inner}, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /ready, port: inner}, periodSeconds: 20, timeoutSeconds: 10}
          {{- include "keystate.linger" . | nindent 10 }}
      volumes:
        {{- include "keystate.scratch" . | nindent 8 }}
        - {name: config, configMap: {name: {{ include "keystate.name" $proxy }}}}
        {{- with $values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "keystate.metadata" $proxy | nindent 2 }}
  annotations: {{ toJson $values.service.annotations }}
spec:
  type: {{ $values.service.type }}
  selector:
    {{- include "keystate.selector" $proxy | nindent 4 }}
  ports:
    - {name: grpc, port: {{ $values.service.port }}, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "keystate.metadata" (list . "proxy-inner") | nindent 2 }}
spec:
  selector:
    {{- include "keystate.selector" $proxy | nindent 4 }}
  ports:
    - {name: grpc, port: 50052}
