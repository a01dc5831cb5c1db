#!/bin/bash
read -ra options <<<"${KAFKA_JVM_PERFORMANCE_OPTS-}"
exec java -Xmx256M "${options[@]}" -cp '/opt/kafka/libs/*' org.apache.kafka.tools.ConfigCommand "$@"
