# Sideband on one host: `docker compose up -d`. See docs/compose.md, also for the overlays in deploy/.
name: sideband

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Unlike the default, it rotates.
  logging: {driver: local}

x-lasting: &lasting
  restart: unless-stopped
  stop_grace_period: 1m

x-timing: &timing
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 5m

x-kafka: &kafka
  <<: *confined
  image: ${KAFKA_IMAGE:-apache/kafka:4.4.0}
  # The compression libraries are unpacked there.
  tmpfs: ["/tmp:exec"]
  volumes:
    - kafka:/var/lib/kafka/data
    - secrets-kafka:/run/secrets:ro
    - ./deploy/kafka:/etc/sideband:ro,z

x-sideband: &sideband
  <<: *confined
  image: ${SIDEBAND_IMAGE:-sideband:local}
  # `setup` builds it.
  pull_policy: never

x-service-users: &service-users
  SIDEBAND_SERVICE_USERS: sideband

# A variable without a value is passed on from .env or the shell, if it is set there.
x-settings: &settings
  <<: *service-users
  SIDEBAND_KAFKA: kafka:9092
  SIDEBAND_KAFKA_CONFIG: /run/secrets/kafka.properties
  SIDEBAND_GATEWAY_URL: http://gateway:7420
  SIDEBAND_LOG:
  SIDEBAND_MAX_COMMAND_BYTES:
  SIDEBAND_MAX_OBJECT_BYTES:
  SIDEBAND_MAX_JSON_DEPTH:
  SIDEBAND_MAX_MEMBERS:

x-service-settings: &service-settings
  <<: *settings
  SIDEBAND_LISTEN: 0.0.0.0:7420
  SIDEBAND_LOG_FORMAT: json

x-service: &service
  <<: [*sideband, *lasting]
  environment: *service-settings
  healthcheck: {<<: *timing, test: [CMD, probe, "7420", /healthz]}
  # It is their schema registry.
  depends_on: &after-gateway
    gateway: {condition: service_healthy}

services:
  setup:
    <<: *sideband
    build: .
    entrypoint: [make-secrets]
    network_mode: none
    environment: *service-users
    volumes:
      - secrets-admin:/secrets/admin
      - secrets-kafka:/secrets/kafka
      - secrets-postgres:/secrets/postgres
      - secrets-qdrant:/secrets/qdrant
      - secrets-gateway:/secrets/gateway
      - secrets-router:/secrets/router
      - secrets-summarizer:/secrets/summarizer
      - secrets-encoder:/secrets/encoder
      - secrets-indexer:/secrets/indexer

  kafka:
    <<: [*kafka, *lasting]
    command: [/etc/sideband/start]
    environment:
      NODE: 1
      NODES: kafka
      HEAP: ${KAFKA_HEAP:-1g}
    # It opens the port only once it can serve, and Kafka's own tools would start a JVM for each probe.
    healthcheck: {<<: *timing, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]}
    depends_on: &after-setup
      setup: {condition: service_completed_successfully}

  postgres:
    <<: [*confined, *lasting]
    image: ${POSTGRES_IMAGE:-postgres:18.6-trixie}
    user: 999:999
    tmpfs: [/tmp, "/run/postgresql:uid=999,gid=999"]
    shm_size: 256m
    environment:
      POSTGRES_USER: sideband
      POSTGRES_PASSWORD_FILE: /run/secrets/password
    volumes: ["postgres:/var/lib/postgresql", "secrets-postgres:/run/secrets:ro"]
    # Over TCP, which the temporary server of the first start does not listen on.
    healthcheck: {<<: *timing, test: [CMD, pg_isready, -h, 127.0.0.1, -U, sideband]}
    depends_on: *after-setup

  qdrant:
    <<: [*confined, *lasting]
    image: ${QDRANT_IMAGE:-qdrant/qdrant:v1.19.2-unprivileged}
    command: [./qdrant, --config-path, /run/secrets/key.yaml]
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__LOG_LEVEL: WARN
      QDRANT__STORAGE__SNAPSHOTS_PATH: /qdrant/storage/snapshots
      QDRANT_INIT_FILE_PATH: /tmp/initialized
    volumes:
      - qdrant:/qdrant/storage
      - secrets-qdrant:/run/secrets:ro
      - ./deploy/image/probe:/usr/local/bin/probe:ro,z
    healthcheck: {<<: *timing, test: [CMD, probe, "6333", /readyz]}
    depends_on: *after-setup

  quotas:
    <<: *kafka
    command: [/etc/sideband/set-quotas]
    environment: *service-users
    depends_on: &after-kafka
      kafka: {condition: service_healthy}

  provision:
    <<: *sideband
    command: [provision, --kafka-logins, /run/secrets/logins]
    environment: *settings
    volumes: ["secrets-admin:/run/secrets:ro"]
    depends_on: *after-kafka

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *service-settings
      SIDEBAND_PUBLIC_URL: http://127.0.0.1:${SIDEBAND_PORT:-7420}
      SIDEBAND_MEMBER_KAFKA_CONFIG: /run/secrets/members.properties
      SIDEBAND_OBJECTS: &objects /var/lib/sideband/objects
    ports: ["127.0.0.1:${SIDEBAND_PORT:-7420}:7420"]
    volumes: ["secrets-gateway:/run/secrets:ro", "objects:/var/lib/sideband/objects"]
    healthcheck: {<<: *timing, test: [CMD, probe, "7420", /readyz]}
    depends_on:
      postgres: {condition: service_healthy}
      provision: {condition: service_completed_successfully}
      quotas: {condition: service_completed_successfully}

  router:
    <<: *service
    command: [serve, router]
    volumes: ["secrets-router:/run/secrets:ro"]

  summarizer:
    <<: *service
    command: [serve, summarizer]
    environment:
      <<: *service-settings
      SIDEBAND_SUMMARY_URL:
      SIDEBAND_SUMMARY_MODEL:
      SIDEBAND_SUMMARY_API_KEY:
    volumes: ["secrets-summarizer:/run/secrets:ro"]

  encoder:
    <<: *service
    command: [serve, encoder]
    environment:
      <<: *service-settings
      SIDEBAND_MODEL:
      SIDEBAND_POOLING:
      SIDEBAND_QUERY_PREFIX:
      SIDEBAND_TEXT_PREFIX:
    volumes: ["secrets-encoder:/run/secrets:ro", "models:/var/cache/sideband"]

  indexer:
    <<: *service
    command: [serve, indexer]
    environment:
      <<: *service-settings
      SIDEBAND_QDRANT_URL: &qdrant http://qdrant:6334
    volumes: ["secrets-indexer:/run/secrets:ro"]
    depends_on:
      <<: *after-gateway
      qdrant: {condition: service_healthy}

  # `docker compose run --rm admin COMMAND`. It depends on nothing, so that it starts no service that was stopped for it.
  admin:
    <<: *sideband
    profiles: [admin]
    environment:
      <<: *settings
      SIDEBAND_URL: http://gateway:7420
      SIDEBAND_OBJECTS: *objects
      SIDEBAND_QDRANT_URL: *qdrant
    volumes: ["secrets-admin:/run/secrets:ro", "objects:/var/lib/sideband/objects"]

volumes:
  kafka:
  postgres:
  qdrant:
  objects:
  models:
  secrets-admin:
  secrets-kafka:
  secrets-postgres:
  secrets-qdrant:
  secrets-gateway:
  secrets-router:
  secrets-summarizer:
  secrets-encoder:
  secrets-indexer:
