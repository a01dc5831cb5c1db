//! GitHub's finished runs, jobs and checks. A green one resolves the red one of the same name and branch.

use std::collections::HashMap;

use axum::http::HeaderMap;
use protocol::{Cause, Refusal, Severity};

use super::{News, has_type, header, json, text, time};
use crate::auth::hash;

pub fn read(headers: &HeaderMap, body: &[u8]) -> Result<Vec<News>, Refusal> {
    let event = header(headers, "x-github-event")
        .ok_or_else(|| Cause::Invalid.because("the delivery has no X-GitHub-Event"))?;
    // GitHub's own default is a form.
    let form = serde_urlencoded::from_bytes::<HashMap<String, String>>(body).ok();
    let form = form
        .filter(|_| has_type(headers, "application/x-www-form-urlencoded"))
        .and_then(|mut form| form.remove("payload"));
    let delivery = json(form.as_ref().map_or(body, String::as_bytes))?;
    let run = &delivery[event];
    let resolves = match text(&run["conclusion"]) {
        _ if delivery["action"] != "completed" || !["workflow_run", "workflow_job", "check_run"].contains(&event) => {
            return Ok(Vec::new());
        }
        "success" => true,
        "failure" | "timed_out" | "startup_failure" => false,
        _ => return Ok(Vec::new()),
    };
    let (repository, branch) =
        (&delivery["repository"], run.get("head_branch").unwrap_or(&run["check_suite"]["head_branch"]));
    let mut names =
        [&run["workflow_name"], &run["name"]].map(text).into_iter().filter(|name| !name.is_empty()).peekable();
    let name = if names.peek().is_some() {
        names.collect::<Vec<_>>().join("/")
    } else {
        format!("workflow {}", run["workflow_id"])
    };
    // A fork's branch can have the name of one of ours.
    let origin = run["head_repository"]["full_name"].as_str().unwrap_or(text(&repository["full_name"]));
    let (commit, place) = (text(&run["head_sha"]), branch.as_str().unwrap_or(text(&run["head_sha"])));
    let is_main = origin == repository["full_name"] && !branch.is_null() && *branch == repository["default_branch"];
    Ok(vec![News {
        identity: format!(
            "{} {}",
            header(headers, "x-github-delivery").unwrap_or_default(),
            hash(&delivery.to_string())
        ),
        key: format!("{origin}:{place}:{event}:{name}"),
        severity: if is_main { Severity::Critical } else { Severity::Warning },
        lines: vec![
            format!("{name} on {place} of {origin}: {} at {commit:.10}", text(&run["conclusion"])),
            text(&run["output"]["title"]).into(),
            text(&run["html_url"]).into(),
        ],
        resolves,
        // By its start, so that the slow run of an older commit has no say over a newer one.
        as_of: time(run.get("created_at").unwrap_or(&run["started_at"])),
    }])
}
