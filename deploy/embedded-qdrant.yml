# Qdrant inside the indexer, for where no server image is to be had. Give it last.
services:
  qdrant: !reset null

  indexer:
    environment:
      SIDEBAND_QDRANT_URL:
      SIDEBAND_QDRANT_DIR: &folder /var/lib/sideband/qdrant
    volumes: &volumes ["qdrant-embedded:/var/lib/sideband/qdrant"]
    depends_on:
      qdrant: !reset null
    # The folder takes one writer.
    deploy: {replicas: 1}

  admin:
    environment:
      SIDEBAND_QDRANT_URL:
      SIDEBAND_QDRANT_DIR: *folder
    volumes: *volumes

volumes:
  qdrant-embedded:
