use harness::Run;
use protocol::{Command, Record, Source};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{column, name, team};

struct Registry {
    url: String,
    password: String,
}

impl Registry {
    async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        let request = reqwest::Client::new().request(method, format!("{}/registry{path}", self.url));
        let response = request.basic_auth("anyone", Some(&self.password)).json(&body).send().await.unwrap();
        let (status, body) = (response.status().as_u16(), response.json::<Value>().await.unwrap());
        assert_eq!(body["error_code"].as_u64().map_or(200, |code| code / 100), u64::from(status));
        body
    }

    async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null).await
    }

    async fn register(&self, subject: &str, schema: &Value) -> Value {
        let path = format!("/subjects/{subject}/versions?normalize=False");
        self.call(Method::POST, &path, json!({ "schema": schema.to_string() })).await
    }
}

fn record(fields: Value) -> Value {
    json!({"type": "record", "name": "Note", "fields": fields})
}

#[tokio::test]
async fn versions_are_kept_and_an_incompatible_one_is_refused() {
    let stack = harness::Stack::shared();
    let registry = Registry { url: stack.url(), password: stack.setting("admin_token") };
    let (text, tag) = (json!({"name": "text", "type": "string"}), json!({"name": "tag", "type": "int", "default": 0}));
    let first = registry.register("notes", &record(json!([text]))).await;
    assert_eq!(registry.register("notes", &record(json!([text, tag]))).await["version"], 2);
    assert_eq!(registry.register("notes", &record(json!([text]))).await, first);
    assert_eq!(registry.register("other-notes", &record(json!([text]))).await["id"], first["id"]);

    for (schema, code) in [
        (record(json!([text, {"name": "due", "type": "long"}])), 40901),
        (record(json!([{"name": "text", "type": "int"}])), 40901),
        (record(json!([{"name": "next", "type": ["null", "Note"], "default": null}])), 42201),
        (json!({"type": "nonsense"}), 42201),
    ] {
        assert_eq!(registry.register("notes", &schema).await["error_code"], code, "{schema}");
    }
    assert_eq!(registry.get("/subjects/notes/versions").await, json!([1, 2]));
    assert_eq!(registry.get("/subjects/notes/versions/1").await, first);
    assert_eq!(registry.call(Method::POST, "/subjects/notes", json!({"schema": first["schema"]})).await, first);
    for path in [
        format!("/schemas/ids/{}?deleted=true", first["id"]),
        format!("/schemas/guids/{}", first["guid"].as_str().unwrap()),
    ] {
        assert_eq!(registry.get(&path).await["schema"], first["schema"]);
    }
    assert_eq!(registry.get("/config/notes").await["compatibilityLevel"], "BACKWARD");
    assert_eq!(
        registry.call(Method::PUT, "/config/notes", json!({"compatibility": "NONE"})).await["error_code"],
        42203
    );
    for (path, code) in [
        ("/subjects/none/versions/latest", 40401),
        ("/subjects/notes/versions/9", 40402),
        ("/subjects/notes/versions/zero", 42202),
        ("/schemas/ids/999999", 40403),
        ("/associations/resources/-/topic", 40400),
    ] {
        assert_eq!(registry.get(path).await["error_code"], code, "{path}");
    }
    assert_eq!(Registry { password: "wrong".into(), ..registry }.get("/schemas/ids/1").await["error_code"], 40101);
}

#[tokio::test]
async fn a_member_may_write_with_its_own_version_of_a_schema_and_touch_no_other() {
    let team = team();
    let registry = Registry { url: team.stack.url(), password: team.token("api") };
    let outbox = |member| team.topics.source(&name(member), Source::Outbox);
    let mut extended: Value = serde_json::from_str(Command::SCHEMA).unwrap();
    extended["fields"].as_array_mut().unwrap().push(json!({"name": "trace", "type": "string", "default": ""}));
    assert_eq!(registry.register(Command::NAME, &extended).await["error_code"], 40301);
    assert_eq!(registry.register(&(outbox("web") + "-value"), &extended).await["error_code"], 40301);
    assert_eq!(registry.register(&(outbox("api") + "-value"), &record(json!([]))).await["error_code"], 40901);

    let id = registry.register(&(outbox("api") + "-value"), &extended).await["id"].as_u64().unwrap() as u32;
    let writer = team.kafka("api").await.writer().unwrap();
    let action = protocol::Action::Send(protocol::Draft::new(protocol::Verb::Report, "from the future"));
    let datum = writer.encode(&Command { key: String::new(), action }).unwrap().split_off(5);
    let trace = b"\x06abc";
    writer.send_bytes(&outbox("api"), None, &[&[0][..], &id.to_be_bytes(), &datum, trace].concat()).unwrap();
    assert_eq!(column(&team.cli("lead", &["inbox", "--wait", "90"]).json(), "text"), ["from the future"]);
}
