# A fleet on one host: `docker compose up --detach --scale agent=3`. Settings are in .env.

x-build: &build
  context: ..
  dockerfile: compose/Dockerfile
  args:
    BASE: ${TUNEMQ_BASE}
    DEB: ${TUNEMQ_DEB}

x-service: &service
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    <<: *service
    image: ${TUNEMQ_IMAGE}
    build: {<<: *build, target: runtime}
    # It takes no password, because only the `store` network reaches it.
    command: >-
      redis-server --dir /data --protected-mode no --save ""
      --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: redis-cli ping | grep --quiet PONG
      interval: 2s
      start_period: 1m

  broker:
    <<: *service
    image: ${TUNEMQ_IMAGE}
    command: >-
      start-broker --listen tcp://0.0.0.0:7700 --blob-port ${TUNEMQ_BLOB_PORT}
      --redis redis://redis:6379 --blobs ${TUNEMQ_BLOBS}
    environment:
      - TUNEMQ_BROKER=tcp://broker:7700
      - TUNEMQ_KEY=/keys/client.key
      - TUNEMQ_FEED_PORT=${TUNEMQ_FEED_PORT}
      - AWS_ACCESS_KEY_ID
      - AWS_SECRET_ACCESS_KEY
      - AWS_SESSION_TOKEN
      - AWS_REGION
      - AWS_ENDPOINT_URL
    # The broker tells clients its blob port, so that one is the same inside and outside.
    ports:
      - ${TUNEMQ_BIND}:${TUNEMQ_PORT}:7700
      - ${TUNEMQ_BIND}:${TUNEMQ_BLOB_PORT}:${TUNEMQ_BLOB_PORT}
      # While the feed is off, Docker picks a port, behind which nothing listens.
      - ${TUNEMQ_BIND}:${TUNEMQ_FEED_PORT}:7702
    volumes: ["blobs:/data", "keys:/keys", "agent-key:/agent-key", "reader-key:/reader-key"]
    networks: [default, store]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: tunemq agents >/dev/null
      interval: 5s
      start_period: 1m

  agent:
    <<: *service
    image: ${TUNEMQ_IMAGE}-agent
    build: {<<: *build, target: agent}
    # An agent that was drained exits with 0, and stays down.
    restart: on-failure
    environment:
      - TUNEMQ_BROKER=tcp://broker:7700
      - TUNEMQ_KEY=/agent-key/agent.key
      # Replicas claim cores and devices here, so that no two use the same one.
      - TUNEMQ_HOST_DIR=/host
    volumes: ["agent-key:/agent-key:ro", "host:/host"]
    # Data loaders pass batches through /dev/shm, of which Docker gives 64 MiB.
    shm_size: 2gb
    # Above the trials' own grace, in which they may write a checkpoint.
    stop_grace_period: 1m
    depends_on:
      broker: {condition: service_healthy}
    healthcheck:
      # Its key may not list agents, so this looks for an open connection to port 7700 (hex 1E14).
      test: grep --quiet --no-messages ":1E14 01 " /proc/net/tcp /proc/net/tcp6
      interval: 15s
      start_period: 1m

  ui:
    <<: *service
    image: ${TUNEMQ_IMAGE}
    # It logs its URL, so its port is the same inside and outside.
    command: >-
      tunemq ui --listen 0.0.0.0:${TUNEMQ_UI_PORT} --allow-host ${TUNEMQ_UI_HOST} --allow-host ui
    environment:
      - TUNEMQ_BROKER=tcp://broker:7700
      - TUNEMQ_KEY=/reader-key/reader.key
      - TUNEMQ_UI_TOKEN=${TUNEMQ_UI_TOKEN}
    ports: ["${TUNEMQ_BIND}:${TUNEMQ_UI_PORT}:${TUNEMQ_UI_PORT}"]
    volumes: ["reader-key:/reader-key:ro"]
    depends_on:
      broker: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/${TUNEMQ_UI_PORT}
          && printf 'GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3
          && head -n 1 <&3 | grep --quiet ' 200 '
      interval: 15s
      start_period: 1m

  consumer:
    <<: *service
    image: ${TUNEMQ_IMAGE}-consumer
    build: {<<: *build, target: consumer}
    command: redis://redis:6379
    networks: [store]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: redis-cli -h redis xinfo groups tunemq:results | grep --quiet example
      interval: 15s
      start_period: 1m

networks:
  # Agents run users' code, so they are not on it.
  store: {internal: true}

volumes:
  redis:
  blobs:
  keys:
  agent-key:
  reader-key:
  host:
