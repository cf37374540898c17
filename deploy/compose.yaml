# The cluster mode on one machine. `make up` writes the secrets to .env, and sets TAG.
name: keystate

x-settings: &settings
  KEYSTATE_S3_URL: http://minio:9000/keystate
  KEYSTATE_S3_ACCESS_KEY: ${S3_ACCESS_KEY:?}
  KEYSTATE_S3_SECRET_KEY: ${S3_SECRET_KEY:?}
  KEYSTATE_REDIS_URL: redis://redis:6379/0
  KEYSTATE_REDIS_PASSWORD: ${REDIS_PASSWORD:?}
  KEYSTATE_ENVIRONMENT_MODULES: ${KEYSTATE_ENVIRONMENT_MODULES:-}

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s

x-service: &service
  <<: *confined
  image: localhost/keystate-service:${TAG:?}
  environment:
    <<: *settings
    KEYSTATE_TOKEN: ${TOKEN:?}
    KEYSTATE_ADDRESS: proxy:50052
  healthcheck:
    test: [CMD, python, -m, keystate_services.cluster.probe, "127.0.0.1:50051"]
    interval: 10s
    start_period: 2m

x-worker: &worker
  <<: *confined
  image: localhost/keystate-cpu:${TAG:?}
  environment:
    <<: *settings
    KEYSTATE_THREADS: ${THREADS:-1}
  healthcheck:
    test: [CMD-SHELL, "find /data/alive -mmin -1 | grep -q ."]
    interval: 10s
    start_period: 2m

services:
  preferences:
    <<: *service
    command: cluster service preferences --address 0.0.0.0:50051 --metrics 0.0.0.0:9090
  training:
    <<: *service
    command: cluster service training --address 0.0.0.0:50051 --metrics 0.0.0.0:9090
  scoring:
    <<: *service
    image: localhost/keystate-cpu:${TAG:?}
    command: cluster service scoring --address 0.0.0.0:50051 --metrics 0.0.0.0:9090
  evaluation:
    <<: *service
    image: localhost/keystate-cpu:${TAG:?}
    command: cluster service evaluation --address 0.0.0.0:50051 --metrics 0.0.0.0:9090
  orchestrator:
    <<: *service
    command: cluster service orchestrator --address 0.0.0.0:50051 --metrics 0.0.0.0:9090

  cpu-worker:
    <<: *worker
    command: cluster worker cpu
    deploy:
      replicas: ${WORKERS:-2}
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: localhost/keystate-cuda:${TAG:?}
    command: cluster worker gpu
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  proxy:
    <<: *confined
    image: docker.io/library/caddy:2.11.2-alpine
    # Caddy's binary carries this capability, and cannot be started without it.
    cap_add: [NET_BIND_SERVICE]
    ports: ["127.0.0.1:${PORT:-50051}:50051"]
    volumes: ["./chart/Caddyfile:/etc/caddy/Caddyfile:ro,z"]

  redis:
    <<: *confined
    image: docker.io/library/redis:8.8-alpine
    user: redis
    entrypoint: [sh, /redis.sh]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: ["./chart/redis.sh:/redis.sh:ro,z", "redis:/data"]

  minio:
    <<: *confined
    image: docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z
    command: server /data
    environment:
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_ROOT_USER: ${S3_ACCESS_KEY:?}
      MINIO_ROOT_PASSWORD: ${S3_SECRET_KEY:?}
    volumes: ["minio:/data"]

volumes:
  minio:
  redis:
