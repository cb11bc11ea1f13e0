# docker compose up --build, and for more workers: docker compose up --scale worker=3
# The API key that the first start makes: docker compose exec api cat /data/api-key
name: driftmeans

x-role: &role
  build: .
  restart: unless-stopped
  init: true
  networks: [default, store]
  volumes: [data:/data, kernels:/home/driftmeans/.cache]
  depends_on:
    redis: { condition: service_healthy }

x-settings: &settings
  DRIFTMEANS_REDIS_URL: redis://redis:6379
  DRIFTMEANS_STORAGE_URL: /data/files

services:
  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    networks: [store]
    # Before Redis starts, the end of a log that a power cut has damaged is cut off.
    command:
      - sh
      - -c
      - |
        manifest=appendonlydir/appendonly.aof.manifest
        [ ! -f $$manifest ] || echo y | redis-check-aof --fix $$manifest
        exec docker-entrypoint.sh redis-server --save "" --appendonly yes --appendfsync always \
          --aof-use-rdb-preamble no --auto-aof-rewrite-min-size 128mb \
          --maxmemory ${REDIS_MAXMEMORY:-4gb} --maxmemory-policy noeviction
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 120s

  api:
    <<: *role
    command: [api]
    environment:
      <<: *settings
      DRIFTMEANS_HOST: 0.0.0.0
      # A key is always needed. Before Docker 28, the local network can reach a container's ports,
      # even one that is published on 127.0.0.1.
      DRIFTMEANS_API_KEYS: ${DRIFTMEANS_API_KEYS:-}
      DRIFTMEANS_API_KEY_FILE: /data/api-key
      DRIFTMEANS_PURGE_SECONDS: "45"
      DRIFTMEANS_ROOT_PATH: ${DRIFTMEANS_ROOT_PATH:-}
      DRIFTMEANS_WEBHOOK_HOSTS: ${DRIFTMEANS_WEBHOOK_HOSTS:-}
      DRIFTMEANS_WEBHOOK_SECRET: ${DRIFTMEANS_WEBHOOK_SECRET:-}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)
      interval: 10s
      start_period: 120s

  worker:
    <<: *role
    command: [worker]
    environment: *settings
    healthcheck:
      test: [CMD, python, -m, driftmeans.worker.probe]
      interval: 30s
      start_period: 120s

networks:
  # Redis has no password, so it is only on a network that Docker routes nothing into.
  store: { internal: true }

volumes:
  data:
  redis:
  kernels:
