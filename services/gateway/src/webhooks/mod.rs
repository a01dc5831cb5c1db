//! Reading each outside system's deliveries as signals.

mod alertmanager;
mod cloudevents;
mod github;

use axum::http::HeaderMap;
use protocol::{Cause, Millis, Refusal, Severity, Signal, Webhook, WebhookFormat, text::clip};
use serde_json::Value;

const MOST_ALERTS: usize = 1000;
const KEY_CHARS: usize = 160;
const TEXT_CHARS: usize = 4000;

/// One alert's news.
struct News {
    /// The same each time that this news is delivered.
    identity: String,
    /// The same for all news of this alert.
    key: String,
    severity: Severity,
    lines: Vec<String>,
    resolves: bool,
    as_of: Millis,
}

/// Each signal with what tells a second delivery of it.
pub fn read(webhook: &Webhook, headers: &HeaderMap, body: &[u8]) -> Result<Vec<(String, Signal)>, Refusal> {
    let news = match webhook.format {
        WebhookFormat::Alertmanager | WebhookFormat::Grafana => alertmanager::read(&json(body)?),
        WebhookFormat::Github => github::read(headers, body),
        WebhookFormat::Cloudevents => cloudevents::read(headers, body),
    }?;
    if news.len() > MOST_ALERTS {
        return Err(Cause::TooLarge.because(format!("one delivery holds at most {MOST_ALERTS} alerts")));
    }
    let signal = |News { identity, mut key, severity, mut lines, resolves, as_of }| {
        if key.chars().count() > KEY_CHARS {
            key = format!("{}{}", clip(&key, KEY_CHARS), &crate::auth::hash(&key)[..12]);
        }
        lines.retain(|line| !line.trim().is_empty());
        let text = clip(&format!("{}: {}", webhook.name, lines.join("\n")), TEXT_CHARS);
        (identity, Signal { source: webhook.name.clone(), key, severity, text, to: Vec::new(), resolves, as_of })
    };
    Ok(news.into_iter().map(signal).collect())
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn has_type(headers: &HeaderMap, start: &str) -> bool {
    header(headers, "content-type").is_some_and(|given| given.to_ascii_lowercase().starts_with(start))
}

fn json(body: &[u8]) -> Result<Value, Refusal> {
    serde_json::from_slice(body).map_err(|error| Cause::Invalid.because(format!("the delivery is not JSON: {error}")))
}

/// Empty if it is no text.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// 0 if it is none, or is the year 1 that stands for none.
fn time(value: &Value) -> Millis {
    text(value).parse::<jiff::Timestamp>().map_or(0, |time| time.as_millisecond().max(0))
}

fn severity(label: &Value) -> Severity {
    match &*text(label).to_ascii_lowercase() {
        "critical" | "page" | "fatal" | "emergency" => Severity::Critical,
        "info" | "information" | "none" => Severity::Info,
        _ => Severity::Warning,
    }
}
