// Limits how fast any Kafka user may write, except those named. librdkafka has no call for this.

import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;

static final double UNLIMITED = 1e15;

void main(String[] arguments) throws Exception {
    var login = "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"%s\" password=\"%s\";";
    var password = new String(System.in.readAllBytes());
    var settings = Map.<String, Object>of("bootstrap.servers", arguments[0], "security.protocol", "SASL_PLAINTEXT",
        "sasl.mechanism", "SCRAM-SHA-512", "sasl.jaas.config", login.formatted(arguments[2], password));
    var changes = new ArrayList<ClientQuotaAlteration>();
    for (var user : List.of(arguments).subList(2, arguments.length)) {
        changes.add(quota(user, UNLIMITED));
    }
    changes.add(quota(null, Double.parseDouble(arguments[1])));
    try (var admin = Admin.create(settings)) {
        admin.alterClientQuotas(changes).all().get();
    }
}

ClientQuotaAlteration quota(String user, double rate) {
    var entity = new ClientQuotaEntity(Collections.singletonMap(ClientQuotaEntity.USER, user));
    return new ClientQuotaAlteration(entity, List.of(new ClientQuotaAlteration.Op("producer_byte_rate", rate)));
}
