//! The dashboard's page and sign-in. Its tests in a browser are in `dashboard/tests`.

use std::path::Path;

use harness::{Run, Stack, Team, binary};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::team;

#[test]
fn the_tests_in_a_browser_pass() {
    let (stack, mut npm) = (Stack::start(&[]), harness::sideband(Path::new("npm")));
    npm.arg("test").current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../dashboard"));
    let output = npm.env("SIDEBAND_BIN", binary()).env("SIDEBAND_STACK", &stack.dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

fn code_of(team: &Team, command: &[&str]) -> String {
    let link = team.admin(command).ok();
    link[link.find("sbi_").unwrap()..].trim().into()
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_browser_needs_its_cookie_its_key_and_the_right_origin() {
    let team = team();
    let (url, code) = (team.stack.url(), code_of(&team, &["dashboard", "pat"]));
    let request = |method, path: &str| Client::new().request(method, url.clone() + path);
    let spend = |path, code: &str| request(Method::POST, path).json(&json!({ "code": code }));
    team.admin(&["dashboard", "api"]).refused("api is an agent");
    assert_eq!(status(spend("/v1/join", &code)).await, 403, "a sign-in link gives no lasting token");
    assert_eq!(status(spend("/v1/session", &code_of(&team, &["invite", "pat"]))).await, 403);
    assert_eq!(status(spend("/v1/session", &code).header("origin", "http://127.0.0.1:1")).await, 403);

    let signed_in = spend("/v1/session", &code).header("origin", &url).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().to_owned();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict"), "{cookie}");
    let (cookie, body) = (cookie.split(';').next().unwrap(), signed_in.json::<Value>().await.unwrap());
    assert_eq!(status(spend("/v1/session", &code)).await, 401, "the link works once");

    let with_cookie = |method, path| request(method, path).header("cookie", format!("other=1; {cookie}"));
    let as_page =
        |method, path| with_cookie(method, path).header("sideband-page-key", body["page_key"].as_str().unwrap());
    assert_eq!(status(as_page(Method::GET, "/v1/overview")).await, 200);
    assert_eq!(status(with_cookie(Method::GET, "/v1/overview")).await, 401);
    assert_eq!(status(with_cookie(Method::GET, "/v1/overview").header("sideband-page-key", "")).await, 401);
    assert_eq!(status(as_page(Method::GET, "/v1/overview").header("origin", "http://127.0.0.1:1")).await, 403);
    assert_eq!(status(as_page(Method::DELETE, "/v1/session")).await, 200);
    assert_eq!(status(as_page(Method::GET, "/v1/overview")).await, 401);
}

#[tokio::test]
async fn the_page_comes_from_the_binary_under_a_strict_policy() {
    let url = Stack::shared().url();
    let page = reqwest::get(&url).await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap().to_owned();
    assert!(
        policy.starts_with("default-src 'none'") && !policy.contains("unsafe") && !policy.contains('*'),
        "{policy}"
    );
    let html = page.text().await.unwrap();
    let script = html.split('"').find(|part| part.ends_with(".js") && part.contains("assets/")).unwrap();
    let script = reqwest::get(format!("{url}/{}", script.trim_start_matches(['.', '/']))).await.unwrap();
    assert!(script.headers()["content-type"].to_str().unwrap().starts_with("text/javascript"));
    assert_eq!(status(Client::new().get(format!("{url}/assets/..%2f..%2fpackage.json"))).await, 404);
}
