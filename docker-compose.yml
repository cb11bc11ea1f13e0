# docker compose up --build, and for more workers: docker compose up --scale worker=3
name: driftmeans

x-role: &role
  build: .
  restart: unless-stopped
  init: true
  volumes: [kernels:/home/driftmeans/.cache]
  depends_on:
    redis: { condition: service_healthy }

services:
  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: >-
      redis-server --save "" --appendonly yes --appendfsync everysec --aof-use-rdb-preamble no
      --auto-aof-rewrite-min-size 512mb --maxmemory ${REDIS_MAXMEMORY:-4gb}
      --maxmemory-policy noeviction
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 120s

  api:
    <<: *role
    command: [api]
    environment:
      DRIFTMEANS_REDIS_URL: redis://redis:6379
      DRIFTMEANS_HOST: 0.0.0.0
      # Only this machine and the containers on this network can reach the port.
      DRIFTMEANS_ALLOW_NO_AUTH: "1"
      DRIFTMEANS_ALLOWED_HOSTS: api
      DRIFTMEANS_API_KEYS: ${DRIFTMEANS_API_KEYS:-}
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
    environment:
      DRIFTMEANS_REDIS_URL: redis://redis:6379
    healthcheck:
      test: [CMD, python, -m, driftmeans.worker.probe]
      interval: 30s
      start_period: 120s

volumes:
  redis:
  kernels:
