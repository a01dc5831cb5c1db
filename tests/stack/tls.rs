//! A stack that serves other hosts.

use client::Client;
use harness::{Run, Stack, installed, soon};
use protocol::{Draft, Verb};

use crate::{TEAM, column};

#[tokio::test]
async fn an_invitation_pins_the_certificate_for_every_client_and_the_pin_outlasts_a_restart() {
    let (stack, port) = (Stack::prepare(), Stack::unused_port());
    let (listen, public) = (format!("127.0.0.2:{port}"), format!("https://127.0.0.2:{port}"));
    stack.admin(&["up", "--detach", "--listen", &listen]).refused("give --public-url");
    stack.up(&["--listen", &listen, "--public-url", &public]);
    let team = stack.team(TEAM);
    let (link, host) = (team.invitation("api"), team.host());
    let (bare, pin) = link.split_once("&pin=").unwrap();
    assert!(bare.starts_with(&format!("{public}/join#")), "{link}");
    host.cli(&["join", "--no-hooks", &format!("{bare}&pin={}", "0".repeat(64))]).refused("not the pinned one");
    host.cli(&["join", "--no-hooks", bare]).refused("certificate");
    host.cli(&["join", "--no-hooks", &link]).ok();

    stack.admin(&["down"]).ok();
    stack.up(&[]);
    let issued = team.admin(&["token", "web"]).json();
    let (url, token) = (issued["url"].as_str().unwrap(), issued["token"].as_str().unwrap());
    assert_eq!(url, format!("{public}#pin={pin}"));
    let web = Client::new(url, token).unwrap();
    let mut mail = web.subscribe(0).await.unwrap();
    let script = "import sideband\nwith sideband.Client.from_env() as client: client.tell('web', 'from Python')";
    let python = installed("venv/bin/python");
    let mut in_python = host.cli(&[
        "run",
        "api",
        "--",
        "env",
        concat!("PYTHONPATH=", env!("CARGO_MANIFEST_DIR"), "/../sdk/python/src"),
    ]);
    in_python.arg(&python).args(["-c", script]).ok();
    assert_eq!(soon("mail", mail.next()).await.unwrap().text, "from Python");
    web.send(&Draft::new(Verb::Tell, "from Rust").to("api")).await.unwrap();
    assert_eq!(
        column(&host.cli(&["run", "api", "--", "sideband", "inbox", "--json"]).ok().parse().unwrap(), "text"),
        ["from Rust"]
    );

    let wrong = format!("{public}#pin={}", "0".repeat(64));
    assert!(
        Client::new(&wrong, token).unwrap().subscribe(0).await.err().unwrap().message.contains("not the pinned one")
    );
    let mut misled = harness::sideband(&python);
    misled.args(["-c", script]).env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/../sdk/python/src"));
    misled.env("SIDEBAND_URL", wrong).env("SIDEBAND_TOKEN", token).refused("not the pinned one");

    let trusting = reqwest::Client::builder().danger_accept_invalid_certs(true).build().unwrap();
    assert_eq!(trusting.get(format!("{public}/metrics")).send().await.unwrap().status(), 401);
}
