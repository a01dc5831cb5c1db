//! References, stored objects and tensor handles.

use std::process::Command;

use harness::{Process, Run, Stack, Team, eventually, installed, soon};
use protocol::{Action, Cause, Command as Record, Draft, Dtype, Reference, Source, Tensor, Unit, Verb};
use serde_json::json;

use crate::{TEAM, column, id_of, mail_with, name, team};

const NOT_MINE: &str = "not an object that you have put or been sent";

fn put(team: &Team, member: &str, content: &[u8]) -> String {
    let output = team.cli(member, &["put", "-"]).fed(content);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn lines(count: usize) -> String {
    (0..count).map(|number| format!("{number:09}\n")).collect()
}

#[test]
fn m10_a_result_of_20_mb_arrives_as_a_preview_and_is_read_by_range() {
    let (team, result) = (team(), lines(2_000_000));
    assert!(team.cli("api", &["report", "-"]).fed(result.as_bytes()).status.success());
    let message = team.cli("lead", &["inbox"]).json()[0].take();
    let (text, reference) = (message["text"].as_str().unwrap(), message["reference"].as_str().unwrap());
    assert!(text.len() < 500 && text.starts_with("000000000\n") && text.contains(reference), "{text}");

    let get = |range| team.cli("lead", &["get", reference, "--range", range]);
    assert_eq!(
        [get("15000000-15000009").ok(), get("-10").ok(), get("19999995-").ok()],
        ["001500000\n", "001999999\n", "9999\n"]
    );
    get("20000000-").refused("within the object's 20000000 bytes");
    assert!(team.cli("lead", &["get", reference]).ok() == result);
    assert_eq!(put(&team, "api", result.as_bytes()), reference);
}

#[tokio::test]
async fn the_threshold_counts_characters_and_order_holds_on_a_socket() {
    let team = team();
    let (pipeline, reader) = (team.client("api").pipeline().await.unwrap(), team.client("web"));
    let texts = ["订".repeat(1001), "订".repeat(1000), lines(9000), "short".into()];
    let mut mail = reader.subscribe(0).await.unwrap();
    for text in &texts {
        drop(pipeline.submit(Action::Send(Draft::new(Verb::Tell, text).to("web"))).await);
    }
    for (text, is_stored) in texts.iter().zip([true, false, true, false]) {
        let message = soon("mail", mail.next()).await.unwrap();
        assert_eq!((message.reference.is_some(), message.text == *text), (is_stored, !is_stored));
        assert!(reader.whole_text(&message).await.unwrap() == *text);
    }
}

#[tokio::test]
async fn access_comes_from_being_sent_the_reference_by_one_who_had_it() {
    let (team, other) = (team(), team());
    let inner = put(&team, "api", b"the inner one");
    let outer = put(&team, "api", format!("see {inner}").as_bytes());
    other.cli("api", &["get", &outer]).refused(NOT_MINE);
    team.cli("web", &["tell", "api", &format!("I have guessed {outer}")]).ok();
    team.cli("web", &["remember", &format!("I have guessed {outer}")]).ok();
    team.cli("web", &["get", &outer]).refused(NOT_MINE);
    let borrowed = Draft { reference: Some(outer.clone()), ..Draft::new(Verb::Report, "") };
    assert_eq!(team.client("web").send(&borrowed).await.unwrap_err().code, Cause::NotFound);

    let command = Record {
        key: String::new(),
        action: Action::Send(Draft::new(Verb::Tell, format!("here: {outer}.")).to("web")),
    };
    let writer = team.kafka("api").await.writer().unwrap();
    writer.send(&team.topics.source(&name("api"), Source::Outbox), &command).unwrap().offset().await.unwrap();
    mail_with(&team, "web", "here").await;
    assert_eq!(["web", "pat"].map(|member| team.cli(member, &["get", &inner]).ok()), ["the inner one"; 2]);
    team.cli("lead", &["get", &inner]).refused(NOT_MINE);

    let brief = put(&team, "lead", b"the brief");
    let task = id_of(team.cli("lead", &["task", "add", &format!("Read {brief}")]));
    team.cli("web", &["task", "take"]).ok();
    assert_eq!(team.cli("web", &["get", &brief]).ok(), "the brief");
    let (secret, result) = (put(&team, "lead", b"the lead's own"), put(&team, "web", b"the result"));
    team.cli("web", &["task", "done", &task, &format!("{result}, and I guess {secret}")]).ok();
    team.cli("lead", &["task", "accept", &task]).ok();
    assert_eq!(team.cli("lead", &["get", &result]).ok(), "the result");
    team.cli("web", &["get", &secret]).refused(NOT_MINE);
    team.cli("api", &["get", "sb:12"]).refused("is not a reference");
    assert_eq!(team.cli("api", &["get", &put(&team, "api", b"")]).ok(), "");
}

#[tokio::test]
async fn an_object_lives_as_long_as_a_message_or_a_memory_refers_to_it() {
    let team = team();
    let [sent, remembered, forgotten, unused] =
        ["sent", "remembered", "forgotten", "unused"].map(|text| put(&team, "api", text.as_bytes()));
    team.cli("api", &["report", &sent]).ok();
    let ids = team.client("api").remember(vec![Unit::new(&remembered), Unit::new(&forgotten)]).await.unwrap();
    assert_eq!([&sent, &forgotten].map(|reference| team.cli("lead", &["get", reference]).ok()), ["sent", "forgotten"]);
    team.client("api").forget(ids[1]).await.unwrap();
    team.cli("lead", &["get", &forgotten]).refused(NOT_MINE);

    let store = store::Store::connect(&team.stack.setting("postgres_url")).await.unwrap();
    let objects = store::Objects::open(&team.stack.setting("objects"), store).unwrap();
    let left_after = async |days: i64| {
        objects.sweep(&team.topics, bus::now() + days * 86_400_000).await.unwrap();
        let mut left = Vec::new();
        for reference in [&sent, &remembered, &forgotten, &unused] {
            left.push(objects.get(&team.topics, reference.parse().unwrap(), 0..1).await.is_ok());
        }
        left
    };
    assert_eq!(left_after(6).await, [true; 4]);
    assert_eq!(left_after(8).await, [true, true, false, false]);
    assert_eq!(team.cli("api", &["get", &put(&team, "api", b"unused")]).ok(), "unused");
}

#[tokio::test]
async fn a_tensor_arrives_bit_for_bit_and_a_handle_searches_without_its_text() {
    let team = team();
    let (api, web) = (team.client("api"), team.client("web"));
    let data = [f32::NAN, -0.0, f32::MIN_POSITIVE / 2.0, 1.5].iter().flat_map(|value| value.to_le_bytes()).collect();
    let tensor = Tensor { dtype: Dtype::F32, shape: vec![2, 2], model: Some("another".into()), data };
    let (foreign, own) =
        (api.put_tensor(&tensor).await.unwrap(), api.encode("what colour is our brand?").await.unwrap());
    assert_eq!((&*own.dtype, &own.shape[..]), ("F32", &[1, 384][..]));
    api.remember(["Deploys are frozen on Fridays.", "The logo is teal."].map(Unit::new).into()).await.unwrap();
    let search =
        |reference: Reference| team.cli("web", &["recall", "--limit", "1", "--handle", &reference.to_string()]);
    search(own.reference).refused(NOT_MINE);

    let other_model = api
        .put_tensor(&Tensor { model: Some("another".into()), ..api.tensor(own.reference).await.unwrap() })
        .await
        .unwrap();
    team.cli("api", &["tell", "web", "handles", "--payload", &json!([foreign, own, other_model]).to_string()]).ok();
    assert_eq!(web.tensor(foreign.reference).await.unwrap(), tensor);
    assert_eq!(column(&search(own.reference).json(), "text"), ["The logo is teal."]);
    search(other_model.reference).refused("not of this team's model");
    search(foreign.reference).refused("finite");
}

#[tokio::test]
async fn gateways_share_one_s3_bucket_and_refuse_an_object_past_the_limit() {
    let port = Stack::unused_port().to_string();
    let mut s3 = Process::spawn(Command::new(installed("venv/bin/moto_server")).args(["-H", "127.0.0.1", "-p", &port]));
    let endpoint = format!("http://127.0.0.1:{port}");
    eventually("the bucket", async || reqwest::Client::new().put(format!("{endpoint}/bucket")).send().await.ok()).await;
    let aws = [
        ("AWS_ENDPOINT", &*endpoint),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ];

    let (stack, [first, second]) = (Stack::prepare(), [(); 2].map(|()| Stack::unused_port()));
    let settings = ["--objects", "s3://bucket/sideband", "--max-object-bytes", "10000000", "--without", "encoder"];
    stack.admin(&["up", "--detach", "--port", &first.to_string()]).args(settings).envs(aws).ok();
    let (team, content) = (stack.team(TEAM), lines(1_000_000));
    let reference = put(&team, "api", content.as_bytes());
    team.cli("api", &["report", &reference]).ok();
    team.cli("api", &["put", &stack.write("large", content.clone() + "!")]).refused("max-object-bytes (10000000)");
    team.cli("api", &["put", "/dev/zero"]).refused("max-object-bytes");

    let _gateway =
        Process::spawn(stack.admin(&["serve", "gateway", "--listen", &format!("127.0.0.1:{second}")]).envs(aws));
    let lead = client::Client::new(&format!("http://127.0.0.1:{second}"), &team.token("lead")).unwrap();
    eventually("the second gateway", async || lead.ready().await.ok()).await;
    assert!(lead.fetch(reference.parse().unwrap()).await.unwrap() == content.as_bytes());

    // Without the store, a long message still arrives.
    s3.signal(harness::Signal::SIGKILL);
    s3.exit_code().await;
    team.cli("api", &["tell", "web", &lines(200)]).ok();
    assert_eq!(column(&team.cli("web", &["inbox"]).json(), "text"), [lines(200)]);
}
