# The last stage is put together from three others. Each of these may name an image to use instead.
# With bash, openssl and the libraries that the binary and ONNX Runtime link:
ARG SYSTEM=debian-system
# With /sideband:
ARG BINARY=compiled
# With /parts, as fetch_parts.py fills it:
ARG PARTS=fetched

ARG BASE=debian:12.15-slim

FROM rust:1.100.1-slim-bookworm AS compiled
WORKDIR /source
COPY scripts/install-tools scripts/
RUN scripts/install-tools build
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo install --locked --path crates/cli --target-dir target --root /installed \
    && strip -o /sideband /installed/bin/sideband

FROM python:3.14-slim-bookworm AS fetched
ARG DEVICE=cpu
COPY crates/stack/pins/model.sha256 /source/crates/stack/pins/
COPY deploy/image/fetch_parts.py deploy/image/onnxruntime-*.txt /source/deploy/image/
RUN python /source/deploy/image/fetch_parts.py "$DEVICE" /parts

FROM ${BASE} AS debian-system
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libstdc++6 openssl zlib1g \
    && rm -rf /var/lib/apt/lists/*

FROM ${BINARY} AS binary
FROM ${PARTS} AS parts

FROM ${SYSTEM}
# A new volume takes the owner of the folder that it is mounted on.
RUN for folder in /var/lib/sideband/objects /var/lib/sideband/qdrant /var/cache/sideband \
        /secrets/admin /secrets/kafka /secrets/postgres /secrets/qdrant \
        /secrets/gateway /secrets/router /secrets/summarizer /secrets/encoder /secrets/indexer; \
    do mkdir -p "$folder" && chown 1000:1000 "$folder"; done
COPY --from=parts /parts /opt/sideband
COPY --from=binary /sideband /usr/local/bin/
COPY --chmod=755 deploy/image/entrypoint deploy/image/make-secrets deploy/image/probe /usr/local/bin/
ENV HOME=/tmp SIDEBAND_CACHE=/var/cache/sideband SIDEBAND_ONNX_RUNTIME=/opt/sideband/lib/libonnxruntime.so
USER 1000:1000
ENTRYPOINT ["entrypoint"]
