# A cluster on one host: docker compose --file deploy/compose.yaml up --detach --scale worker=4
x-warren: &warren
  image: ${WARREN_IMAGE:-warren:0.1.0}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Makes the keys once, in a volume for each role. The coordinator's comes last, and so marks a whole set.
  keys:
    <<: *warren
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE: ${WARREN_BASE:-debian:bookworm-slim}
    network_mode: none
    entrypoint: [sh, -ec]
    command:
      - |
        cd /keys
        test ! -s coordinator/coordinator.key || exit 0
        warren keygen /tmp/keys
        mv /tmp/keys/worker.key worker
        mv /tmp/keys/client.key client
        mv /tmp/keys/authorized /tmp/keys/coordinator.key coordinator
    volumes:
      - coordinator-keys:/keys/coordinator
      - worker-keys:/keys/worker
      - client-keys:/keys/client

  coordinator:
    <<: *warren
    command: coordinator --store /var/lib/warren/store --listen tcp://*:7170 --keys /keys/coordinator --http 0.0.0.0:7171
    ports:
      - ${WARREN_PUBLISH:-127.0.0.1:7170}:7170
      - ${WARREN_PUBLISH_HTTP:-127.0.0.1:7171}:7171
    volumes:
      - store:/var/lib/warren
      - coordinator-keys:/keys/coordinator
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7171/readyz"]
      interval: 10s
    restart: unless-stopped
    depends_on: &after-keys
      keys:
        condition: service_completed_successfully

  worker:
    <<: *warren
    command: worker --connect tcp://coordinator:7170 --keys /keys/worker
    cpus: ${WARREN_WORKER_CPUS:-1}
    mem_limit: ${WARREN_WORKER_MEMORY:-2g}
    volumes:
      - worker-keys:/keys/worker:ro
    restart: unless-stopped
    depends_on: *after-keys

  # For `docker compose run --rm client COMMAND...`
  client:
    <<: *warren
    profiles: [client]
    environment:
      WARREN_CONNECT: tcp://coordinator:7170
      WARREN_KEYS: /keys/client
    volumes:
      - client-keys:/keys/client:ro

volumes:
  store:
  coordinator-keys:
  worker-keys:
  client-keys:
