{{- range $queue, $values := .Values.workers }}
{{- $name := printf "%s-worker" $queue }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keystate.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  # A new pod may need the GPU or the cores that an old one holds, so none is started beside it.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}
  {{- include "keystate.pod" (list $ $name $values) | nindent 2 }}
      terminationGracePeriodSeconds: {{ add $values.drainSeconds 15 }}
      containers:
        - {{- include "keystate.container" (list $ (ternary "cuda" "cpu" (eq $queue "gpu")) $values) | nindent 10 }}
          args: [cluster, worker, {{ $queue }}]
          env:
            - {name: KEYSTATE_DRAIN_SECONDS, value: {{ quote $values.drainSeconds }}}
            - name: KEYSTATE_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            {{- include "keystate.env" $ | nindent 12 }}
          # A worker listens on no port. It touches this file for as long as it takes jobs.
          {{- $probe := dict "command" (list "sh" "-c" "find /data/alive -mmin -1 | grep -q .") | toJson }}
          startupProbe: {exec: {{ $probe }}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {exec: {{ $probe }}, periodSeconds: 30, timeoutSeconds: 10}
      volumes:
        {{- include "keystate.scratch" . | nindent 8 }}
{{- if $values.autoscaling.enabled }}
{{- if not ($.Capabilities.APIVersions.Has "keda.sh/v1alpha1") }}
{{- fail (printf "workers.%s.autoscaling needs KEDA in the cluster. Install it, or set replicas instead." $queue) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "keystate.metadata" (list $ $name) | nindent 2 }}
spec:
  secretTargetRef:
    - {parameter: token, name: {{ include "keystate.secret" $ | quote }}, key: metrics-token}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "keystate.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "keystate.name" (list $ $name) }}}
  minReplicaCount: {{ $values.autoscaling.min }}
  maxReplicaCount: {{ $values.autoscaling.max }}
  pollingInterval: 10
  triggers:
    # Queued plus running. The queue's length alone would take workers away from their jobs.
    - type: metrics-api
      authenticationRef: {name: {{ include "keystate.name" (list $ $name) }}}
      metadata:
        url: http://{{ $.Release.Name }}-orchestrator.{{ $.Release.Namespace }}.svc:9090/metrics
        format: prometheus
        valueLocation: 'keystate_demand{queue="{{ $queue }}"}'
        targetValue: "1"
        authMode: bearer
{{- end }}
{{- end }}
