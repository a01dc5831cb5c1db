# For members on other hosts, who reach this one as $SIDEBAND_HOST: the gateway and Kafka over TLS.
services:
  setup:
    environment:
      PUBLIC_HOST: ${SIDEBAND_HOST:?set it to the name or IPv4 address by which other hosts reach this one}
      MEMBER_BROKERS: ${SIDEBAND_HOST}:9094

  kafka:
    environment:
      OUTSIDE: ${SIDEBAND_HOST}:9094
    ports: ["${SIDEBAND_BIND:-0.0.0.0}:9094:9094"]

  gateway:
    environment:
      SIDEBAND_PUBLIC_URL: https://${SIDEBAND_HOST}:${SIDEBAND_TLS_PORT:-7443}
      SIDEBAND_TLS_LISTEN: 0.0.0.0:7443
      SIDEBAND_TLS_DIR: /run/secrets/tls
    ports: ["${SIDEBAND_BIND:-0.0.0.0}:${SIDEBAND_TLS_PORT:-7443}:7443"]
