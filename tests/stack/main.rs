//! Sideband as its users meet it, on real Kafka, Postgres, Qdrant and ONNX Runtime.

mod access;
mod faults;
mod http;
mod kafka;
mod lifecycle;
mod mail;
mod memory;
mod registry;
mod status;
mod teams;

use harness::{Stack, Team};
use protocol::Name;
use serde_json::Value;

/// `chief` supervises `lead`, who supervises `api` and `web`. `pat` owns `api`.
const TEAM: &str = "\
humans: [chief, pat]
agents:
  - name: lead
    supervisor: chief
    owners: [chief]
    channels: [design]
  - name: api
    supervisor: lead
    owners: [pat]
    groups: [builders]
    channels: [design, secret]
  - name: web
    supervisor: lead
    channels: [design]
channels:
  - name: design
    subscribes: [api]
  - name: secret
";

fn team() -> Team<'static> {
    Stack::shared().team(TEAM)
}

fn name(typed: &str) -> Name {
    typed.parse().unwrap()
}

fn example(file: &str) -> String {
    format!("{}/../examples/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// One text field of each object in an array.
fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}
