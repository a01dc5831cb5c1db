//! Running in a company: its own Kafka, rotation, traces and standbys.

use std::time::Duration;

use harness::{Run, Signal, Stack, eventually, properties, soon};
use protocol::{Cause, Delivery, Draft, Kind, Service, Source, Trace, Unit, Verb};
use rdkafka::{
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    producer::FutureProducer,
};
use serde_json::Value;
use team::{Retention, TopicPlan};

use crate::{
    TEAM, column,
    kafka::{may_write, stock},
    name, team,
};

#[tokio::test]
async fn rotating_ends_the_older_credentials_on_their_open_connections_and_no_others() {
    let team = team();
    let (old, outbox) = (team.kafka_settings("web", &[]), team.topics.source(&name("web"), Source::Outbox));
    let (producer, mut mail): (FutureProducer, _) =
        (stock(&old).create().unwrap(), team.client("web").subscribe(0).await.unwrap());
    team.token("api");
    assert!(may_write(&producer, &outbox).await);

    let new: FutureProducer = stock(&team.kafka_settings("web", &["--rotate"])).create().unwrap();
    assert_eq!(soon("the end", mail.next()).await.unwrap_err().code, Cause::Unauthenticated);
    eventually("the old producer to be refused", async || (!may_write(&producer, &outbox).await).then_some(())).await;
    assert!(may_write(&new, &outbox).await);
    team.cli("api", &["report", "mine still works"]).ok();
}

#[tokio::test]
async fn an_existing_principal_acts_as_its_member_for_as_long_as_the_team_file_says() {
    let stack = Stack::shared();
    let (bus, user) = (stack.bus().await, format!("svc-{}", client::new_key()));
    bus.set_user(&user, Some("its own password")).await.unwrap();
    let mapped = TEAM.replace("- name: web", &format!("- name: web\n    kafka_principal: User:{user}"));
    let team = stack.team(&mapped);
    let outbox = |member| team.topics.source(&name(member), Source::Outbox);
    bus.await_access(&user, "its own password", &outbox("web")).await.unwrap();
    let mut config = stock(&stack.bus_settings());
    let producer = config.set("sasl.username", &user).set("sasl.password", "its own password").create().unwrap();
    assert!(may_write(&producer, &outbox("web")).await && !may_write(&producer, &outbox("api")).await);

    team.apply(&mapped.replace("- name: api", &format!("- name: api\n    kafka_principal: {user}")))
        .refused("another member has this principal");
    let may = async |wanted: bool| {
        let attempt = async || (may_write(&config.create().unwrap(), &outbox("web")).await == wanted).then_some(());
        eventually("its access to change", attempt).await;
    };
    team.admin(&["revoke", "web"]).ok();
    team.apply(&mapped).ok();
    eventually("the open connection", async || (!may_write(&producer, &outbox("web")).await).then_some(())).await;
    team.apply(TEAM).ok();
    team.apply(&mapped).ok();
    may(true).await;
    team.apply(TEAM).ok();
    may(false).await;
}

#[tokio::test]
async fn a_team_runs_on_topics_that_were_made_from_its_plan_and_the_brokers_usual_week_is_refused() {
    let (existing, stack) = (Stack::shared(), Stack::prepare());
    let file = stack.write("team.yaml", format!("team: shop\n{TEAM}"));
    let plan = harness::sideband(&harness::binary()).args(["team", "plan", &file, "--prefix", "corp"]).json();
    let planned = plan["topics"].as_array().unwrap().iter().map(|topic| {
        let bare = NewTopic::new(topic["name"].as_str().unwrap(), 1, TopicReplication::Fixed(1));
        topic["settings"]
            .as_object()
            .unwrap()
            .iter()
            .fold(bare, |topic, (key, value)| topic.set(key, value.as_str().unwrap()))
    });
    let topics = Vec::from_iter(planned.chain([NewTopic::new("corp.careless", 1, TopicReplication::Fixed(1))]));
    let admin: AdminClient<_> = stock(&existing.bus_settings()).create().unwrap();
    let options = AdminOptions::new().request_timeout(Some(harness::PATIENCE));
    assert!(admin.create_topics(&topics, &options).await.unwrap().iter().all(Result::is_ok));

    stack.up(&["--prefix", "corp", "--provision", "false", "--kafka-config", &existing.setting("kafka_config")]);
    stack.admin(&["team", "apply", &file]).ok();
    stack.admin(&["token", "api", "--kafka"]).refused("kafka_principal");
    let api = client::Client::new(&stack.url(), &stack.admin(&["token", "api"]).ok()).unwrap();
    api.send(&Draft::new(Verb::Report, "on topics of the company's making")).await.unwrap();

    let bus = existing.bus().await;
    for (topic, cause) in [("corp.careless", "needs retention.ms=-1"), ("corp.absent", "does not exist")] {
        let refusal =
            bus.check_topics(&[TopicPlan { name: topic.into(), retention: Retention::Forever }]).await.unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_trace_runs_through_every_service_into_the_message_and_a_standby_indexer_takes_over() {
    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    let stack = Stack::prepare();
    stack
        .admin(&["up", "--detach", "--port", &Stack::unused_port().to_string(), "--without", "indexer"])
        .env("SIDEBAND_LOG_FORMAT", "json")
        .ok();
    let (team, parent) = (stack.team(TEAM), format!("00-{TRACE}-00f067aa0ba902b7-01"));
    let first = harness::Process::spawn(stack.admin(&["serve", "indexer"]).env("SIDEBAND_LOG_FORMAT", "json"));
    for command in [&["report", "traced"][..], &["status", "--goal", "traced"], &["remember", "traced"]] {
        team.cli("api", command).env("TRACEPARENT", &parent).ok();
    }

    let log = std::fs::read_to_string(stack.dir.join("sideband.log")).unwrap() + &first.output();
    let spans: Vec<Value> =
        log.lines().filter(|line| line.contains(TRACE)).map(|line| serde_json::from_str(line).unwrap()).collect();
    let span_of =
        |step: &str| spans.iter().find(|span| span["step"] == step).unwrap_or_else(|| panic!("no {step} in {spans:?}"));
    let parent_of =
        |step| spans.iter().find(|span| span["span_id"] == span_of(step)["parent_span_id"]).unwrap()["step"].clone();
    assert_eq!(span_of("gateway")["parent_span_id"], "00f067aa0ba902b7");
    assert_eq!(
        ["router", "summarizer", "encoder", "indexer"].map(parent_of),
        ["gateway", "gateway", "gateway", "encoder"]
    );
    let carried = format!("00-{TRACE}-{}-01", span_of("router")["span_id"].as_str().unwrap());
    assert_eq!(column(&team.cli("lead", &["inbox"]).json(), "traceparent"), [&carried]);
    let mut copies = stack.bus().await.reader::<Delivery>();
    copies.add([(team.topics.inbox(&name("lead"), Kind::Downstream), 0)]).unwrap();
    assert_eq!(soon("the copy", copies.next()).await.unwrap()[0].trace, Trace::parse(carried.as_bytes()));

    let (_standby, api) = (stack.serve(&["indexer"]), team.client("api"));
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(api.remember(vec![Unit::new("written once")]).await.unwrap(), [2]);
    first.signal(Signal::SIGKILL);
    assert_eq!(api.recall("written once", 1).await.unwrap()[0].id, 2);
}

#[tokio::test]
async fn a_members_writes_to_kafka_have_a_quota() {
    let team = team();
    let mut settings: rdkafka::ClientConfig = properties(&team.admin(&["token", "web", "--kafka"]).ok())
        .into_iter()
        .filter(|(key, _)| !key.starts_with("schema"))
        .collect();
    eventually("the quotas", async || team.stack.dir.join("kafka/quotas-are-set").exists().then_some(())).await;

    struct Throttle(std::sync::Arc<std::sync::atomic::AtomicBool>);
    impl rdkafka::ClientContext for Throttle {
        fn stats(&self, statistics: rdkafka::Statistics) {
            let is_throttled =
                statistics.brokers.values().any(|broker| broker.throttle.as_ref().is_some_and(|window| window.max > 0));
            self.0.fetch_or(is_throttled, std::sync::atomic::Ordering::Relaxed);
        }
    }
    let (is_throttled, topic) = (std::sync::Arc::default(), team.topics.source(&name("web"), Source::Activity));
    let producer: FutureProducer<_> = settings
        .set("statistics.interval.ms", "100")
        .create_with_context(Throttle(std::sync::Arc::clone(&is_throttled)))
        .unwrap();
    let record = vec![1; 900_000];
    for _ in 0..60 {
        producer.send_result(rdkafka::producer::FutureRecord::<(), _>::to(&topic).payload(&record)).unwrap();
    }
    eventually("the broker to hold it back", async || {
        is_throttled.load(std::sync::atomic::Ordering::Relaxed).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_service_logs_in_only_with_its_new_password_once_that_is_provisioned() {
    let (stack, stem) = (Stack::shared(), format!("rotated-{}", client::new_key()));
    let superuser = stack.bus_settings();
    let provision = |password: &str| {
        for service in Service::ALL {
            let login = format!("sasl.username={stem}-{service}\nsasl.password={password}\n");
            stack.write(&format!("{service}.properties"), login);
        }
        let mut command = harness::sideband(&harness::binary());
        command.args([
            "provision",
            "--prefix",
            &stem,
            "--service-users",
            &stem,
            "--kafka-config",
            &stack.setting("kafka_config"),
        ]);
        command.arg("--kafka-logins").arg(&stack.scratch).ok();
    };
    let logs_in = async |password: &str| {
        let mut settings = superuser.clone();
        settings
            .kafka
            .extend([("sasl.username".into(), format!("{stem}-router")), ("sasl.password".into(), password.into())]);
        bus::Bus::probe(&settings).await.map_err(|error| format!("{error:#}"))
    };
    provision("first");
    logs_in("first").await.unwrap();
    provision("second");
    logs_in("second").await.unwrap();
    assert!(logs_in("first").await.unwrap_err().contains("refused the login"));
}
