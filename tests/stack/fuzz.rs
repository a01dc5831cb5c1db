//! Damaged copies of valid inputs for every parser of our own. None may panic, and what is accepted must be usable.
//!
//! `FUZZ_ROUNDS` and `FUZZ_SEED` make it longer and different.

use std::panic::{AssertUnwindSafe, catch_unwind};

use harness::{Run, Stack};
use protocol::{Action, Limits, Order, Payload, Record, Reference, Tensor, Trace, text};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use team::{Context, Input, Request, Team};

use crate::TEAM;

const SPLINTERS: [&str; 30] = [
    "\0",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\"",
    "\\",
    "'",
    "[",
    "]",
    "{",
    "}",
    ":",
    ",",
    "*",
    "**",
    "..",
    "/",
    "-",
    "&a",
    "*a",
    "订单",
    "İ",
    "\u{202e}",
    "null",
    "-1",
    "1e999",
    "2147483647",
    "9223372036854775807",
    "\\ud800",
];

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

fn damaged(seeds: &[&[u8]], rounds: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut random = StdRng::seed_from_u64(setting("FUZZ_SEED", 1));
    (0..rounds).map(move |_| {
        let mut input = seeds[random.random_range(0..seeds.len())].to_vec();
        for _ in 0..random.random_range(1..4) {
            let start = random.random_range(0..=input.len());
            let end = input.len().min(start + random.random_range(0..12));
            let donor = seeds[random.random_range(0..seeds.len())];
            let patch = match random.random_range(0..6) {
                0 => Vec::new(),
                1 => vec![random.random()],
                2 => input[start..end].repeat(random.random_range(2..40)),
                3 => donor[random.random_range(0..donor.len())..].iter().take(40).copied().collect(),
                _ => SPLINTERS[random.random_range(0..SPLINTERS.len())].into(),
            };
            input.splice(start..if random.random() { end } else { start }, patch);
        }
        input
    })
}

/// `parse` says whether it accepted the input. Some must be, or only the first check would be exercised.
#[track_caller]
fn fuzz_bytes(seeds: &[&[u8]], mut parse: impl FnMut(&[u8]) -> bool) {
    let mut accepted = 0;
    for input in damaged(seeds, setting("FUZZ_ROUNDS", 400)) {
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on b\"{}\"", input.escape_ascii())));
    }
    assert!(accepted > 0, "nothing was accepted");
}

#[track_caller]
fn fuzz(seeds: &[&str], mut parse: impl FnMut(&str) -> bool) {
    fuzz_bytes(&Vec::from_iter(seeds.iter().map(|seed| seed.as_bytes())), |input| {
        parse(&String::from_utf8_lossy(input))
    });
}

/// Decides and applies an input, does the chores, and checks that the state survives a snapshot.
fn play(team: &mut Team, request: Request) -> bool {
    let now = 1_800_000_000_000 + team.seq() * 60_000;
    let context = Context { limits: &Limits::default(), epoch: 0, now, steady_since: 0, status: &|_| None };
    let entry = team::decide(team, Input { offset: team.seq(), stored_at: now, key: String::new(), request }, &context);
    team.apply(&entry);
    team::Upkeep::default().run(team, &context, []);
    assert!(serde_json::from_slice::<Team>(&serde_json::to_vec(team).unwrap()).is_ok());
    entry.verdict.refusal.is_none()
}

#[test]
fn team_files() {
    let policy = format!(
        "{TEAM}timers: [{{name: t, every: 1h, text: x}}]\nbudgets: [{{name: b, unit: usd, limit: 5, per: 1d}}]"
    );
    fuzz(&[&policy, include_str!("../../examples/team.yaml"), include_str!("../../examples/demo.yaml")], |yaml| {
        team::file::parse(yaml, &Limits::default())
            .is_ok_and(|(_, roster)| play(&mut Team::default(), Request::Control(Order::Apply(roster))))
    });
    fuzz(&["- {name: a, goal: Plan, to: api}\n- {name: b, goal: Build, after: [a], priority: 2}"], |plan| {
        team::breakdown::parse(plan).is_ok()
    });
}

#[test]
fn commands() {
    let (mut team, roster) = (Team::default(), team::file::parse(TEAM, &Limits::default()).unwrap().1);
    let commands = [
        r#"{"send": {"verb": "direct", "to": ["api"], "text": "x", "expects": "reply", "within_seconds": 60, "payload": [1]}}"#,
        r#"{"send": {"verb": "post", "channel": "design", "text": "x", "part": {"series": "s", "number": 1, "total": 2}}}"#,
        r#"{"send": {"verb": "alert", "text": "x", "severity": "critical", "alert_key": "k"}}"#,
        r#"{"claim": {"paths": ["src/**/*.{rs,ts}", "db:a"], "seconds": 60, "queue": true}}"#,
        r#"{"add_task": {"goal": "x", "assignee": "api", "priority": 1, "after": []}}"#,
        r#"{"change_task": {"task": 2, "step": "set", "priority": 3, "after": [3]}}"#,
        r#"{"announce": {"capabilities": [{"name": "c", "cost": 1, "input_schema": {"type": "object"}}]}}"#,
        r#"{"silence": {"keys": "a*", "seconds": 60}}"#,
        r#"{"spend": {"amount": 1, "unit": "usd"}}"#,
        r#"{"block": {"awaits": 2, "seconds": 1}}"#,
    ];
    fuzz(&commands, |json| {
        if team.seq() % 30 == 0 {
            team = Team::default();
            play(&mut team, Request::Control(Order::Apply(roster.clone())));
        }
        serde_json::from_str::<Action>(json)
            .is_ok_and(|action| play(&mut team, Request::Member(crate::name("lead"), action)))
    });
}

#[test]
fn transcripts_and_words() {
    fuzz(&[include_str!("../../examples/session.jsonl")], |lines| client::transcript::parse(lines).is_ok());
    let questions = [
        "How do I copy 3 rows from staging to `prod_db`, please?",
        "请问如何启用缓存?",
        "Isn't it the user's 2nd try: thanks!",
    ];
    fuzz(&questions, |question| {
        meaning::Question::read(question).compare(&meaning::Question::read(questions[0])).is_ok()
            | !meaning::gist(question).is_empty()
    });
    fuzz(&["DB_PASSWORD=not-a-real-one curl -u me:x1y2z3 https://me:x1y2z3@host/?token=a1b2c3d4"], |command| {
        mask::text(command) != command
    });
    fuzz(&questions, |words| {
        !text::phrase(words, 20).contains(['\n', '\r'])
            && protocol::in_parts(&words.repeat(90), protocol::Draft::new(protocol::Verb::Report, "x")).len() > 1
    });
}

#[test]
fn small_formats() {
    fuzz(&["./src/x/../auth/**/*.{rs,t?}", "db:staging", "a\\b/[id].ts"], |path| {
        team::paths::canonical(path)
            .is_ok_and(|path| team::paths::overlap(&path, "src/**") | team::paths::overlap(&path, &path))
    });
    fuzz(&["1h30m", "90"], |length| text::seconds(length).is_ok());
    fuzz(&[r#"{"a": [1, "\"]", {"b": null}]}"#], |json| Payload(json.into()).check(3).is_ok());
    fuzz(&["see sb:2cf24dba5fb0a30e26e83b2ac5b9e29e has all 12 bytes]"], |body| {
        (Reference::all_in(body).count() > 0) | Reference::previewed_bytes(body).is_some()
    });
    fuzz(&[" 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01 "], |header| {
        Trace::parse(header.as_bytes()).is_some()
    });
    fuzz(&[protocol::Beat::SCHEMA, protocol::Receipt::SCHEMA], |schema| bus::parse_schema(schema).is_ok());
    let header = br#"{"tensor":{"dtype":"F32","shape":[2,8],"data_offsets":[0,64]}}"#;
    let file = [&(header.len() as u64).to_le_bytes()[..], header, &[0; 64]].concat();
    fuzz_bytes(&[&file], |file| Tensor::from_file(file).is_ok());
}

#[tokio::test]
async fn webhooks() {
    let formats = ["alertmanager", "github", "cloudevents"];
    let team = Stack::shared()
        .team(&format!("{TEAM}webhooks: [{}]", formats.map(|it| format!("{{name: {it}, format: {it}}}")).join(",")));
    let bodies: [&[u8]; 3] = [
        br#"{"alerts": [{"status": "firing", "labels": {"alertname": "a"}, "annotations": {}, "startsAt": "2027-01-01T00:00:00Z", "fingerprint": "f"}]}"#,
        br#"{"action": "completed", "repository": {"full_name": "a/b"}, "workflow_run": {"name": "ci", "head_branch": "main", "conclusion": "failure"}}"#,
        br#"{"specversion": "1.0", "id": "1", "source": "s", "type": "t", "time": "2027-01-01T00:00:00Z", "data": {"a": 1}}"#,
    ];
    let http = reqwest::Client::new();
    for (format, body) in formats.into_iter().zip(bodies) {
        let access = team.admin(&["webhook", format]).json();
        for body in damaged(&[body], setting("FUZZ_ROUNDS", 400).min(100_000) / 5) {
            let request = http.post(access["url"].as_str().unwrap()).bearer_auth(access["secret"].as_str().unwrap());
            let request =
                request.header("x-github-event", "workflow_run").header("content-type", "application/cloudevents+json");
            let status = request.body(body.clone()).send().await.map(|response| response.status().as_u16());
            assert!(matches!(status, Ok(200 | 400 | 413)), "{format} on b\"{}\": {status:?}", body.escape_ascii());
        }
    }
}

#[tokio::test]
async fn a2a_requests() {
    let team = Stack::shared().team("agents: [{name: acme, outside: true}, {name: web, card: [acme]}]");
    let bodies: [&[u8]; 3] = [
        br#"{"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {"pageSize": 2, "pageToken": "9-9", "statusTimestampAfter": "2027-01-01T00:00:00Z"}}"#,
        br#"{"jsonrpc": "2.0", "id": "a", "method": "CancelTask", "params": {"id": "4"}}"#,
        br#"{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "x"}, {"data": {"a": 1}}]}}}"#,
    ];
    let (http, url, token) = (reqwest::Client::new(), team.stack.url() + "/v1/a2a/web", team.token("acme"));
    // Put in whole after the damage, or a message would wait for its worker.
    let at_once = br#""params": {"configuration": {"returnImmediately": true}, "#;
    for mut body in damaged(&bodies, setting("FUZZ_ROUNDS", 400).min(100_000) / 2) {
        let Some(at) = body.windows(11).position(|start| at_once.starts_with(start)) else { continue };
        body.splice(at..at + 11, *at_once);
        let request = http.post(&url).bearer_auth(&token).header("a2a-version", "1.0").body(body.clone());
        let answer = request.send().await.unwrap().text().await.unwrap();
        let is_usable = answer.starts_with(r#"{"jsonrpc":"2.0","id":"#) && !answer.contains(r#""code":-32603"#);
        assert!(is_usable, "b\"{}\": {answer}", body.escape_ascii());
    }
}

#[test]
#[ignore = "takes minutes; `make fuzz` runs it"]
fn schemathesis_finds_no_answer_that_the_description_does_not_allow() {
    let stack = Stack::start(&[]);
    let team = stack.team(TEAM);
    team.cli("lead", &["task", "add", "Add paging", "--to", "api"]).ok();
    team.cli("api", &["status", "--goal", "Add paging"]).ok();
    team.cli("api", &["remember", "Prices are whole cents"]).ok();
    for (token, paths) in
        [(team.token("chief"), "--exclude-path-regex"), (stack.setting("admin_token"), "--include-path-regex")]
    {
        let mut run = std::process::Command::new(harness::installed("venv/bin/schemathesis"));
        run.args(["--config-file", concat!(env!("CARGO_MANIFEST_DIR"), "/schemathesis/schemathesis.toml"), "run"]);
        run.args([
            &format!("{}/openapi.json", stack.url()),
            paths,
            "^/v1/admin",
            "-H",
            &format!("Authorization: Bearer {token}"),
        ]);
        let output = run.current_dir(&stack.scratch).output().unwrap();
        println!("{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
        assert!(output.status.success());
    }
}
