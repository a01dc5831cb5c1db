# After replicated.yml and tls.yml: what the second does for the containers that the first adds.
services:
  setup:
    environment:
      MEMBER_BROKERS: ${SIDEBAND_HOST}:9094,${SIDEBAND_HOST}:9095,${SIDEBAND_HOST}:9096

  kafka-2:
    environment:
      OUTSIDE: ${SIDEBAND_HOST}:9095
    ports: ["${SIDEBAND_BIND:-0.0.0.0}:9095:9094"]

  kafka-3:
    environment:
      OUTSIDE: ${SIDEBAND_HOST}:9096
    ports: ["${SIDEBAND_BIND:-0.0.0.0}:9096:9094"]

  gateway-2:
    extends: {file: deploy/tls.yml, service: gateway}
    ports: !override
      - 127.0.0.1:${SIDEBAND_PORT_2:-7421}:7420
      - ${SIDEBAND_BIND:-0.0.0.0}:${SIDEBAND_TLS_PORT_2:-7444}:7443
