# docker compose up --build, and for more workers: docker compose up --scale worker=3
# The API key that the first start makes: docker compose exec api cat /data/api-key
# With Dask for the passes of streamed jobs:
#   DRIFTMEANS_DASK_URL=tcp://dask-scheduler:8786 docker compose --profile dask up --scale dask-worker=4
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
  DRIFTMEANS_SOURCES: ${DRIFTMEANS_SOURCES:-}
  DRIFTMEANS_TEXT_MODELS: ${DRIFTMEANS_TEXT_MODELS:-}
  DRIFTMEANS_MAX_WORKER_BYTES: ${DRIFTMEANS_MAX_WORKER_BYTES:-}
  DRIFTMEANS_DASK_URL: ${DRIFTMEANS_DASK_URL:-}

x-dask: &dask
  build: .
  profiles: [dask]
  restart: unless-stopped
  init: true
  entrypoint: []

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
    networks: [default, store, dask]
    environment: *settings
    healthcheck:
      test: [CMD, python, -m, driftmeans.worker.probe]
      interval: 30s
      start_period: 120s

  dask-scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]
    networks: [dask]

  # It reaches S3 through the default network, and listens only on the scheduler's.
  dask-worker:
    <<: *dask
    command:
      - sh
      - -c
      - |
        host=$$(python -c "from distributed.utils import get_ip; print(get_ip('dask-scheduler'))")
        exec dask worker tcp://dask-scheduler:8786 --host "$${host:?}" --nthreads 2 --no-nanny \
          --memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:0
    networks: [default, dask]
    volumes: [kernels:/home/driftmeans/.cache]

networks:
  # Redis has no password, so it is only on a network that Docker routes nothing into.
  store: { internal: true }
  # The same goes for Dask, which runs whatever code it is sent.
  dask: { internal: true }

volumes:
  data:
  redis:
  kernels:
