# Adds a standby broker, which takes over when the leader's lease runs out.
#
#     docker compose -f compose.yaml -f standby.yaml up --detach
#     export TUNEMQ_BROKER=localhost:7700,localhost:7710

x-brokers: &brokers TUNEMQ_BROKER=tcp://broker:7700,tcp://standby:7700

# Whichever broker stands by answers nothing, so either is healthy once it listens.
x-healthcheck: &healthcheck
  test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/7700"]
  interval: 5s
  start_period: 1m

services:
  broker:
    environment: [*brokers]
    healthcheck: *healthcheck

  standby:
    image: ${TUNEMQ_IMAGE}
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    command: >-
      start-broker --listen tcp://0.0.0.0:7700 --blob-port ${TUNEMQ_STANDBY_BLOB_PORT}
      --redis redis://redis:6379 --blobs ${TUNEMQ_BLOBS}
    environment:
      - *brokers
      - TUNEMQ_KEY=/keys/client.key
      - TUNEMQ_FEED_PORT=${TUNEMQ_STANDBY_FEED_PORT}
      - AWS_ACCESS_KEY_ID
      - AWS_SECRET_ACCESS_KEY
      - AWS_SESSION_TOKEN
      - AWS_REGION
      - AWS_ENDPOINT_URL
    ports:
      - ${TUNEMQ_BIND}:${TUNEMQ_STANDBY_PORT}:7700
      - ${TUNEMQ_BIND}:${TUNEMQ_STANDBY_BLOB_PORT}:${TUNEMQ_STANDBY_BLOB_PORT}
      - ${TUNEMQ_BIND}:${TUNEMQ_STANDBY_FEED_PORT}:7702
    volumes: ["blobs:/data", "keys:/keys", "agent-key:/agent-key", "reader-key:/reader-key"]
    networks: [default, store]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck: *healthcheck

  ui:
    environment: [*brokers]

  agent:
    environment: [*brokers]
