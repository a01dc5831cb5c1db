# shellcheck shell=bash
# Gets what the test needs and the machine lacks. Downloads are kept in $KEPT.

mkdir -p "$KEPT"

apt_get() {
    [[ ${apt_is_fresh-} ]] || apt-get update -qq
    apt_is_fresh=1
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o APT::Sandbox::User=root "$@"
}

need_packages() {
    local package
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || apt_get install -y "$package"
    done
}

# keep NAME COMMAND…: $KEPT/NAME, as COMMAND leaves the empty folder that it is run in.
keep() {
    local folder=$KEPT/$1
    [[ ! -d $folder ]] || return 0
    mkdir "$folder.$$"
    (cd "$folder.$$" && "${@:2}")
    mv -T "$folder.$$" "$folder"
}

# Installing these would start their servers.
unpack() {
    local package
    apt_get download "$@"
    for package in *.deb; do
        dpkg -x "$package" .
    done
    rm ./*.deb
}

need_promtool() {
    ! command -v promtool >/dev/null || return 0
    keep prometheus unpack prometheus
    PATH=$PATH:$KEPT/prometheus/usr/bin
}

# Debian 12 has only Compose 1.
need_compose() {
    if docker compose version >/dev/null 2>&1; then
        COMPOSE=$(docker info --format '{{range .ClientInfo.Plugins}}{{if eq .Name "compose"}}{{.Path}}{{end}}{{end}}' || true)
    elif [[ $(docker-compose version --short 2>/dev/null || echo 1.) != 1.* ]]; then
        COMPOSE=$(command -v docker-compose)
    elif command -v micromamba >/dev/null; then
        keep compose micromamba create --quiet --yes --prefix ./environment --channel conda-forge docker-compose
        COMPOSE=$KEPT/compose/environment/bin/docker-compose
    fi
    export COMPOSE=${COMPOSE:?install Docker Compose 2.24.4 or later, or micromamba}
}

need_engine() {
    need_packages procps iptables libdevmapper1.02.1 libseccomp2 binutils openssl
    keep engine unpack docker.io containerd runc busybox-static
    PATH=$KEPT/engine/usr/bin:$KEPT/engine/usr/sbin:$PATH
}

digest() {
    cat "$@" | sha256sum | cut -c -12
}

# What the official image has for kafka-configs.sh and for logging, and `sideband up` does without.
fetch_jars() {
    local artifact
    command -v mvn >/dev/null || need_packages maven
    for artifact; do
        mvn --batch-mode --quiet dependency:copy "-Dartifact=$artifact" -DoutputDirectory=.
    done
}

# The stand-ins' Java, Kafka and Postgres are those of `sideband up`.
need_parts() {
    local cache=${SIDEBAND_CACHE:-/var/cache/sideband} pins=crates/stack/pins kafka log4j
    export PROGRAMS JARS MORE_JARS PARTS
    PROGRAMS=$cache/programs-$(digest $pins/conda-linux-64.sha256)
    JARS=$cache/kafka-$(digest $pins/kafka.sha256)
    if [[ ! -e $PROGRAMS/.complete || ! -e $JARS/.complete ]]; then
        "$SIDEBAND_BIN" up --dir "$WORK/stack" --detach
        "$SIDEBAND_BIN" down --dir "$WORK/stack"
    fi

    kafka=$(sed -n 's/.*kafka-clients-\(.*\)\.jar/\1/p' $pins/kafka.sha256)
    log4j=$(sed -n 's/.*log4j-core-\(.*\)\.jar/\1/p' $pins/kafka.sha256)
    MORE_JARS=$KEPT/jars-$kafka-$log4j
    keep "${MORE_JARS##*/}" fetch_jars "org.apache.kafka:kafka-tools:$kafka" "org.apache.logging.log4j:log4j-slf4j-impl:$log4j"

    PARTS=$KEPT/parts-$(digest $pins/model.sha256 deploy/image/{fetch_parts.py,onnxruntime-cpu.txt})
    keep "${PARTS##*/}" "$VENV/bin/python" "$PWD/deploy/image/fetch_parts.py" cpu parts
}
