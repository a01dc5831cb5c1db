# Three brokers that each hold every topic, and two of each service that gains by it. Only for a new deployment.
x-nodes: &nodes kafka kafka-2 kafka-3

x-client: &client
  environment:
    SIDEBAND_KAFKA: kafka:9092,kafka-2:9092,kafka-3:9092
    SIDEBAND_REPLICATION: 3

x-pair: &pair
  <<: *client
  deploy: {replicas: 2}

x-after-brokers: &after-brokers
  depends_on:
    kafka-2: {condition: service_healthy}
    kafka-3: {condition: service_healthy}

services:
  kafka:
    environment: {NODES: *nodes}
  kafka-2:
    extends: {file: docker-compose.yml, service: kafka}
    environment: {NODE: 2, NODES: *nodes}
    volumes: ["kafka-2:/var/lib/kafka/data"]
  kafka-3:
    extends: {file: docker-compose.yml, service: kafka}
    environment: {NODE: 3, NODES: *nodes}
    volumes: ["kafka-3:/var/lib/kafka/data"]

  quotas: *after-brokers
  provision: {<<: [*client, *after-brokers]}

  gateway: *client
  # A service of its own, since replicas cannot keep a published port each.
  gateway-2:
    <<: *client
    extends: {file: docker-compose.yml, service: gateway}
    networks:
      default: {aliases: [gateway]}
    ports: !override ["127.0.0.1:${SIDEBAND_PORT_2:-7421}:7420"]

  router: *pair
  encoder: *pair
  indexer: *pair
  summarizer: *client
  admin: *client

volumes:
  kafka-2:
  kafka-3:
