# export SPINSCAN_API_KEYS=$(openssl rand -hex 24) SPINSCAN_REDIS_PASSWORD=$(openssl rand -hex 24)
# docker compose up --build --detach --wait
name: spinscan

x-environment: &environment
  SPINSCAN_REDIS_URL: redis://:${SPINSCAN_REDIS_PASSWORD:?make one with openssl rand -hex 24}@redis:6379

x-service: &service
  image: spinscan:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 35s  # SPINSCAN_DRAIN_SECONDS, and time to put a job back
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["store:/data"]
  depends_on:
    redis: {condition: service_healthy}
  logging:
    driver: local

x-worker: &worker
  <<: *service
  environment:
    <<: *environment
    SPINSCAN_THREADS: ${SPINSCAN_THREADS:-}
  healthcheck:
    test: [CMD, spinscan, health, worker]
    interval: 15s
    start_period: 30s

services:
  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${SPINSCAN_REDIS_PASSWORD:?make one with openssl rand -hex 24}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${SPINSCAN_REDIS_PASSWORD:?make one with openssl rand -hex 24}
    volumes: ["jobs:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
    logging:
      driver: local

  gateway:
    <<: *service
    build: .
    command: [gateway]
    environment:
      <<: *environment
      SPINSCAN_API_KEYS: ${SPINSCAN_API_KEYS:?make one with openssl rand -hex 24}
    ports: ["${SPINSCAN_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, spinscan, health, gateway]
      interval: 15s
      start_period: 30s

  ingest:
    <<: *worker
    command: [worker, ingest]

  detection:
    <<: *worker
    command: [worker, detection]

  recognition:
    <<: *worker
    command: [worker, recognition]

  coregistration:
    <<: *worker
    command: [worker, coregistration]

  ctsift:
    <<: *worker
    command: [worker, ctsift]

volumes:
  jobs:
  store:
