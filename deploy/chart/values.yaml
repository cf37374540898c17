# docs/operations.md has examples. Every workload also takes nodeSelector, tolerations and affinity.

images:
  # `make deploy` sets these two. They give REGISTRY/keystate-service:TAG, and likewise -cpu and -cuda.
  registry: localhost
  tag: latest
  # Whole references, in place of those.
  service: ""
  cpu: ""
  cuda: ""
  proxy: docker.io/library/caddy:2.11.2-alpine
  redis: docker.io/library/redis:8.8-alpine
  minio: docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# A Secret of your own with the keys token, metrics-token, redis-password, s3-access-key and s3-secret-key,
# and label-token for a labelling page.
# Otherwise one is generated, which needs `helm install` or `upgrade`: a tool that only renders the chart,
# as Argo CD does, would get new passwords each time.
existingSecret: ""

# More variables for the services and workers, such as KEYSTATE_ENVIRONMENT_MODULES.
env: {}

proxy:
  replicas: 2
  # The name of a kubernetes.io/tls Secret. Clients then use https://.
  tlsSecret: ""
  service:
    type: ClusterIP
    port: 50051
    annotations: {}
    # A NodePort or LoadBalancer is refused without TLS, unless something in front of it ends TLS.
    allowPlaintext: false
  resources:
    requests: {cpu: 100m, memory: 64Mi}

services:
  preferences:
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 256Mi}
  training:
    replicas: 1
    resources:
      requests: {cpu: 50m, memory: 128Mi}
  scoring:
    replicas: 1
    resources:
      requests: {cpu: 250m, memory: 512Mi}
  evaluation:
    replicas: 1
    resources:
      requests: {cpu: 50m, memory: 256Mi}
  # There is always one.
  orchestrator:
    resources:
      requests: {cpu: 100m, memory: 256Mi}

# A worker runs one job at a time, with a thread for each core that it requests.
workers:
  cpu:
    replicas: 2
    # How long a job may go on when its pod is told to stop. It then goes to another worker.
    drainSeconds: 300
    resources:
      requests: {cpu: 1, memory: 1Gi}
    # Needs KEDA. `replicas` is then ignored.
    autoscaling: {enabled: false, min: 1, max: 8}
  gpu:
    # `make deploy` makes this 1 once it has seen a GPU node, unless you set it.
    replicas: 0
    drainSeconds: 300
    resources:
      requests: {cpu: 2, memory: 4Gi}
      limits: {nvidia.com/gpu: 1}
    nodeSelector: {}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    runtimeClassName: ""
    autoscaling: {enabled: false, min: 0, max: 4}

# A labelling page, once the dataset has been imported. People need `label-token` from the Secret.
label:
  dataset: ""
  name: ""
  # More arguments of `keystate label`, such as [--length, 50].
  options: []
  # Without a host, people come through `kubectl port-forward`.
  ingress: {host: "", tlsSecret: "", className: "", annotations: {}}
  resources:
    requests: {cpu: 100m, memory: 256Mi}

s3:
  # An outside store, as https://HOST/BUCKET, in place of MinIO. Its Secret has s3-access-key and s3-secret-key.
  url: ""
  region: ""
  existingSecret: ""
  # The rest is MinIO's.
  size: 100Gi
  storageClass: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}

redis:
  # An outside Redis, as redis(s)://HOST:PORT/DATABASE. Its Secret has redis-password.
  url: ""
  existingSecret: ""
  size: 1Gi
  storageClass: ""
  resources:
    requests: {cpu: 50m, memory: 64Mi}

networkPolicy:
  enabled: true
  # The peers that may reach the proxy, the labelling page, and the metrics. Empty means any: all demand a token.
  clients: []
  labellers: []
  metrics: []

metrics:
  # Needs the Prometheus operator.
  podMonitor: false
