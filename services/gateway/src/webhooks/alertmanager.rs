//! Alertmanager's deliveries, and Grafana's, which have the same shape.

use protocol::{Cause, Refusal};
use serde_json::Value;

use super::{News, severity, text, time};
use crate::auth::hash;

pub fn read(delivery: &Value) -> Result<Vec<News>, Refusal> {
    let alerts =
        delivery["alerts"].as_array().ok_or_else(|| Cause::Invalid.because("the delivery has no list of alerts"))?;
    Ok(alerts.iter().map(|alert| news(alert, delivery)).collect())
}

fn news(alert: &Value, delivery: &Value) -> News {
    let (labels, notes, name) = (&alert["labels"], &alert["annotations"], text(&alert["labels"]["alertname"]));
    let pairs = labels.as_object().into_iter().flatten().filter(|(label, _)| *label != "alertname");
    let mut pairs: Vec<_> = pairs.map(|(label, value)| format!("{label}={}", text(value))).collect();
    pairs.sort();
    // Old versions send neither a fingerprint nor a status for each alert.
    let fingerprint = alert["fingerprint"].as_str().map_or_else(|| hash(&pairs.join("\n"))[..16].into(), str::to_owned);
    let resolves = alert.get("status").unwrap_or(&delivery["status"]) == "resolved";
    let started = time(&alert["startsAt"]);
    let link = [&alert["panelURL"], &alert["generatorURL"]].map(text).into_iter().find(|link| link.starts_with("http"));
    News {
        identity: format!("{name} {fingerprint} {started} {resolves}"),
        key: format!("{name}:{fingerprint}"),
        severity: severity(&labels["severity"]),
        lines: vec![
            format!("{name} {}", text(&notes["summary"])),
            text(&notes["description"]).into(),
            pairs.join(" "),
            link.unwrap_or_default().into(),
        ],
        resolves,
        // An episode's end comes after its start, and before the next one's.
        as_of: if started > 0 { started + i64::from(resolves) } else { 0 },
    }
}
