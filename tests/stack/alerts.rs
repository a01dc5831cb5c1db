//! Alerts from members and from webhooks.

use harness::{Run, Stack, Team};
use hmac::{Hmac, KeyInit, Mac};
use protocol::{Draft, Verb};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{TEAM, answer, column, id_of, team};

#[tokio::test]
async fn a_critical_alert_interrupts_and_500_warnings_are_one_line() {
    let team = team();
    let (api, stops) =
        (team.client("api"), || answer(team.hook("lead", "claude"), "Stop", json!({ "stop_hook_active": true })));
    for number in 0..500 {
        api.send(&Draft {
            alert_key: Some("lint".into()),
            ..Draft::new(Verb::Alert, format!("unused import\nat {number}"))
        })
        .await
        .unwrap();
    }
    assert!(stops().is_null());
    let id =
        id_of(team.cli("api", &["alert", "raise", "The deploy failed", "--severity", "critical", "--key", "deploy"]));
    let held = stops();
    let lines: Vec<_> = held["reason"].as_str().unwrap().lines().skip(1).collect();
    assert!(
        lines.len() == 3 && lines[1] == "> The deploy failed" && lines[2].contains("key \"lint\", 500 times]"),
        "{lines:?}"
    );

    team.cli("lead", &["reply", &id, "on it"]).refused("alert escalate");
    team.cli("lead", &["alert", "escalate", &id]).ok();
    assert!(team.cli("chief", &["inbox"]).ok().contains("> The deploy failed"));
    team.cli("chief", &["alert", "resolve", &id]).ok();
    assert_eq!(column(&team.cli("lead", &["alert", "list"]).json(), "key"), ["lint"]);
}

struct Webhook {
    team: Team<'static>,
    url: String,
    secret: String,
}

impl Webhook {
    fn new(format: &str) -> Self {
        let team = Stack::shared().team(&format!(
            "{TEAM}webhooks: [{{name: ci, format: {format}}}]\nroutes: [{{source: ci, to: [builders]}}]"
        ));
        let access = team.admin(&["webhook", "ci"]).json();
        Self { url: access["url"].as_str().unwrap().into(), secret: access["secret"].as_str().unwrap().into(), team }
    }

    fn post(&self, body: impl ToString) -> RequestBuilder {
        reqwest::Client::new().post(&self.url).body(body.to_string())
    }

    fn signature(&self, body: &str) -> String {
        let signer = Hmac::<sha2::Sha256>::new_from_slice(self.secret.as_bytes()).unwrap();
        hex::encode(signer.chain_update(body).finalize().into_bytes())
    }

    /// The count of each open alert after a delivery.
    async fn open_after(&self, request: RequestBuilder) -> Vec<i64> {
        let response = request.send().await.unwrap();
        assert!(response.status().is_success(), "{}", response.text().await.unwrap());
        let alerts = self.team.cli("api", &["alert", "list"]).json();
        alerts.as_array().unwrap().iter().map(|alert| alert["count"].as_i64().unwrap()).collect()
    }
}

#[tokio::test]
async fn an_alertmanager_delivery_made_twice_is_one_alert_and_later_closes() {
    let hook = Webhook::new("alertmanager");
    let delivery = |status: &str, day: u8| {
        let labels = json!({ "alertname": "DiskFull", "instance": "db-1", "severity": "critical" });
        json!({ "status": status, "alerts": [{ "labels": labels, "annotations": { "summary": "95% used" }, "startsAt": format!("2027-01-0{day}T10:00:00Z") }] })
    };
    assert_eq!(
        hook.post(delivery("firing", 1)).bearer_auth(hook.team.token("api")).send().await.unwrap().status(),
        401
    );
    assert_eq!(hook.post("{").bearer_auth(&hook.secret).send().await.unwrap().status(), 400);
    for (status, day, open) in
        [("firing", 2, &[1][..]), ("firing", 2, &[1]), ("resolved", 1, &[1]), ("resolved", 2, &[]), ("firing", 2, &[])]
    {
        assert_eq!(
            hook.open_after(hook.post(delivery(status, day)).basic_auth("any", Some(&hook.secret))).await,
            open,
            "{status} {day}"
        );
    }
    let mail = hook.team.cli("api", &["inbox"]).json();
    assert_eq!(column(&mail, "text"), ["ci: DiskFull 95% used\ninstance=db-1 severity=critical"]);
    assert_eq!(mail[0]["alert"]["resolved"], true);

    let again = delivery("firing", 3).to_string();
    assert_eq!(
        hook.open_after(hook.post(&again).header("X-Grafana-Alerting-Signature", hook.signature(&again))).await,
        [1]
    );
}

#[tokio::test]
async fn a_signed_green_run_resolves_the_red_one_of_its_branch() {
    let hook = Webhook::new("github");
    let run = |branch: &str, conclusion: &str, hour: u8| {
        let run = json!({ "name": "CI", "head_branch": branch, "head_sha": "abc", "conclusion": conclusion, "created_at": format!("2027-01-01T0{hour}:00:00Z") });
        json!({ "action": "completed", "workflow_run": run, "repository": { "full_name": "shop/api", "default_branch": "main" } }).to_string()
    };
    let signed = |body: &str, of: &str| {
        hook.post(body)
            .header("X-GitHub-Event", "workflow_run")
            .header("X-Hub-Signature-256", format!("sha256={}", hook.signature(of)))
    };
    assert_eq!(signed(&run("main", "failure", 2), "{}").send().await.unwrap().status(), 401);
    for (body, open) in [
        (run("main", "failure", 2), 1),
        (run("topic", "success", 3), 1),
        (run("main", "cancelled", 3), 1),
        (run("main", "success", 1), 1),
    ] {
        assert_eq!(hook.open_after(signed(&body, &body)).await.len(), open, "{body}");
    }
    assert_eq!(column(&hook.team.cli("api", &["inbox"]).json(), "severity"), ["critical"]);
    let form = serde_urlencoded::to_string([("payload", run("main", "success", 4))]).unwrap();
    assert!(
        hook.open_after(signed(&form, &form).header("Content-Type", "application/x-www-form-urlencoded"))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_cloudevent_comes_structured_batched_or_binary() {
    let hook = Webhook::new("cloudevents");
    let event = |id: &str| json!({ "specversion": "1.0", "id": id, "source": "/db", "type": "backup.failed", "data": { "disk": 3 } });
    let post = |body: Value| hook.post(body).bearer_auth(&hook.secret);
    assert_eq!(hook.open_after(post(event("1"))).await, [1]);
    assert_eq!(hook.open_after(post(json!([event("1"), event("2")]))).await, [2]);
    assert_eq!(post(json!({ "specversion": "1.0" })).send().await.unwrap().status(), 400);
    let attributes = [("specversion", "1.0"), ("id", "3"), ("source", "/db"), ("type", "backup.failed")];
    let binary = attributes.iter().fold(post(json!({ "status": "resolved" })), |request, (name, value)| {
        request.header(format!("ce-{name}"), *value)
    });
    assert!(hook.open_after(binary).await.is_empty());
}
