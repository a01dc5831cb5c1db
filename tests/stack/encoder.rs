//! Other models, a model that fails, and several encoders.

use std::{collections::HashMap, fs};

use axum::{extract::Path, http::StatusCode, routing::get};
use harness::{Process, Run, Signal, Stack, Team, eventually};
use protocol::Unit;

use crate::{TEAM, column};

const FACTS: [&str; 3] = ["Work stops on Friday.", "The logo is green.", "A zebra is the mascot."];

/// A protobuf field of bytes.
fn field(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let (content, mut bytes) = (parts.concat(), vec![tag << 3 | 2]);
    let length = std::iter::successors(Some(content.len()), |rest| Some(rest >> 7).filter(|rest| *rest > 0));
    bytes.extend(length.map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7));
    [bytes, content].concat()
}

/// An ONNX model that looks each token up in a table of 16,384 random rows of 64, and fails on a later one like "zebra".
fn table_model() -> Vec<u8> {
    let rows =
        std::iter::successors(Some(1_u64), |seed| Some(seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)));
    let rows = Vec::from_iter(rows.take(16_384 * 64).flat_map(|seed| f32::from((seed >> 48) as i16).to_le_bytes()));
    let table = field(5, &[&[8, 0x80, 0x80, 1, 8, 64, 16, 1], &field(8, &[b"table"]), &field(9, &[&rows])]);
    let lookup = field(
        1,
        &[&field(1, &[b"table"]), &field(1, &[b"input_ids"]), &field(2, &[b"states"]), &field(4, &[b"Gather"])],
    );
    let value =
        |tag, name: &str, kind| field(tag, &[&field(1, &[name.as_bytes()]), &field(2, &[&field(1, &[&[8, kind]])])]);
    let graph = field(
        7,
        &[
            &lookup,
            &field(2, &[b"table"]),
            &table,
            &value(11, "input_ids", 7),
            &value(11, "attention_mask", 7),
            &value(12, "states", 1),
        ],
    );
    [&[8, 8][..], &graph, &field(8, &[&[16, 13]])].concat()
}

async fn stop(mut encoder: Process) {
    encoder.signal(Signal::SIGTERM);
    assert_eq!(encoder.exit_code().await, Some(0), "{}", encoder.output());
}

/// Waits until `count` units have this model's vectors, and gives the nearest.
async fn nearest(team: &Team<'_>, query: &str, count: usize) -> String {
    let search = async || {
        Some(team.cli("web", &["recall", query, "--mode", "meaning"]).json())
            .filter(|hits| column(hits, "text").len() == count)
    };
    column(&eventually("the vectors", search).await, "text")[0].into()
}

#[tokio::test]
async fn m6_and_m7_a_new_model_encodes_everything_again_and_a_failure_loses_nothing() {
    let stack = Stack::start(&["--without", "encoder"]);
    let (team, cache) = (
        stack.team(TEAM),
        stack::Cache::new(std::env::var_os("SIDEBAND_CACHE").as_deref().map(AsRef::as_ref)).unwrap(),
    );
    let tokenizer = fs::read(cache.model().await.unwrap().join("tokenizer.json")).unwrap();
    let files = HashMap::from([("onnx/model.onnx", table_model()), ("tokenizer.json", tokenizer)]);
    let file = async move |Path(name): Path<String>| files.get(&*name).cloned().ok_or(StatusCode::NOT_FOUND);
    let hub = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    let hub = hub.into_std().unwrap();
    std::thread::spawn(move || {
        let routes = axum::Router::new().route("/acme/table/resolve/main/{*name}", get(file));
        tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(async { axum::serve(tokio::net::TcpListener::from_std(hub).unwrap(), routes).await })
    });
    let library = cache.onnx_runtime().await.unwrap();
    let by_name = |name| {
        let mut serve = stack.admin(&["serve", "encoder", "--model", name]);
        serve.arg("--onnx-runtime").arg(&library).arg("--cache").arg(stack.scratch.join("cache"));
        serve.env("HF_ENDPOINT", &endpoint).env_remove("HF_TOKEN");
        serve
    };
    by_name("acme/missing").refused("the hub has no model.onnx");
    stack.admin(&["serve", "encoder", "--device", "cuda"]).refused("it has no CUDA");

    let encoder = Process::spawn(&mut by_name("acme/table"));
    assert_eq!(team.client("api").remember(FACTS.map(Unit::new).into()).await.unwrap(), [1, 2, 3]);
    assert_eq!(nearest(&team, "the green logo", 2).await, FACTS[1]);
    assert_eq!(column(&team.cli("web", &["recall", "zebra", "--mode", "keyword"]).json(), "text"), [FACTS[2]]);
    let handle = team.cli("web", &["encode", "the green logo"]).ok();
    stop(encoder).await;

    for options in [&[][..], &["--fuse-layers", "true", "--centre", "true"]] {
        let encoder = stack.serve(&[&["encoder"], options].concat());
        assert_eq!(nearest(&team, "which striped animal?", 3).await, FACTS[2]);
        team.cli("web", &["recall", "--handle", handle.trim()]).refused("not of this team's model");
        assert_eq!(fs::read_dir(stack.dir.join("qdrant")).unwrap().count(), 2);
        stop(encoder).await;
    }
}

#[tokio::test]
async fn replicas_share_the_members_and_a_search_overtakes_bulk_work() {
    let stack = Stack::start(&["--without", "encoder"]);
    let members = Vec::from_iter((0..24).map(|number| format!("m{number}")));
    let (team, ports) = (stack.team(&format!("agents: {members:?}")), [(); 2].map(|()| Stack::unused_port()));
    let [first, _second] = ports.map(|port| stack.serve(&["encoder", "--listen", &format!("127.0.0.1:{port}")]));
    let metric = async |port, name: &str| {
        let metrics = reqwest::get(format!("http://127.0.0.1:{port}/metrics")).await.ok()?.text().await.ok()?;
        metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<usize>().ok())
    };
    for port in ports {
        eventually("both replicas", async || {
            metric(port, "sideband_encoder_replicas").await.filter(|count| *count == 2)
        })
        .await;
    }
    let write_all = async |what| {
        for member in &members {
            team.client(member).remember(vec![Unit::new(format!("{member} has {what}"))]).await.unwrap();
        }
    };
    write_all("begun").await;
    let mut counts = Vec::new();
    for port in ports {
        counts.push(metric(port, "sideband_texts_encoded_total").await.unwrap());
    }
    assert!(counts.iter().sum::<usize>() == members.len() && !counts.contains(&0), "{counts:?}");
    first.signal(Signal::SIGKILL);
    write_all("gone on").await;

    let (client, before) = (team.client("m0"), metric(ports[1], "sideband_texts_encoded_total").await);
    let bulk = client.remember((0..250).map(|number| Unit::new(format!("{number} {}", "a b ".repeat(120)))).collect());
    let search = async {
        eventually("the bulk work", async || {
            (metric(ports[1], "sideband_texts_encoded_total").await > before).then_some(())
        })
        .await;
        client.recall("who has begun?", 100).await.unwrap()
    };
    let (stored, found) = tokio::join!(bulk, search);
    assert_eq!((found.len(), stored.unwrap().len()), (2 * members.len(), 250));
}

#[tokio::test]
#[ignore = "`make multilingual` fetches a model of 470 MB, and runs this"]
async fn a_multilingual_model_finds_by_meaning_across_languages() {
    let stack = Stack::start(&["--model", harness::installed("multilingual").to_str().unwrap()]);
    let (team, facts) = (
        stack.team(TEAM),
        ["明天发布订单服务", "数据库的备份每晚进行", "ロゴの色は緑です", "Die Rechnungen werden monatlich verschickt"],
    );
    team.client("api").remember(facts.map(Unit::new).into()).await.unwrap();
    for (query, fact) in [
        "when is the order system released?",
        "多久保存一次数据副本",
        "what colour is the brand?",
        "how often do we bill?",
    ]
    .into_iter()
    .zip(facts)
    {
        assert_eq!(nearest(&team, query, 4).await, fact);
    }
}
