//! CloudEvents 1.0: structured, batched or binary. Events of one source, type and subject are one alert.

use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use protocol::{Cause, Refusal};
use serde_json::Value;

use super::{News, header, json, severity, text, time};

pub fn read(headers: &HeaderMap, body: &[u8]) -> Result<Vec<News>, Refusal> {
    if header(headers, "ce-specversion").is_some() {
        let attribute = |name: &axum::http::HeaderName| {
            Some((name.as_str().strip_prefix("ce-")?.to_owned(), header(headers, name.as_str())?.into()))
        };
        let event = headers.keys().filter_map(attribute).chain([("data".into(), data(body))]);
        return Ok(vec![news(&Value::Object(event.collect()))?]);
    }
    match json(body)? {
        Value::Array(batch) => batch.iter().map(news).collect(),
        event => Ok(vec![news(&event)?]),
    }
}

fn data(bytes: &[u8]) -> Value {
    json(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}

fn news(event: &Value) -> Result<News, Refusal> {
    if let Some(missing) =
        ["specversion", "id", "source", "type"].into_iter().find(|name| text(&event[name]).is_empty())
    {
        return Err(Cause::Invalid.because(format!("a CloudEvent must have {missing}")));
    }
    let [id, source, kind, subject] = ["id", "source", "type", "subject"].map(|name| text(&event[name]));
    let decoded = event["data_base64"].as_str().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    let data = decoded.map_or_else(|| event["data"].clone(), |bytes| data(&bytes));
    let field = |name: &str| event.get(name).unwrap_or(&data[name]);
    let details =
        data.as_str().map_or_else(|| if data.is_null() { String::new() } else { data.to_string() }, Into::into);
    Ok(News {
        identity: format!("{source} {id}"),
        key: [source, kind, subject].join(":").trim_end_matches(':').into(),
        severity: severity(field("severity")),
        lines: vec![format!("{kind} {subject} from {source}"), details],
        resolves: field("status") == "resolved",
        as_of: time(&event["time"]),
    })
}
