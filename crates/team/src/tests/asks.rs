use super::*;

const TYPED: &str = "
humans: [chief]
agents:
  - {name: lead, supervisor: chief}
  - {name: api, supervisor: lead, channels: [api]}
  - {name: web, supervisor: lead, channels: [api]}
  - {name: app, supervisor: lead, channels: [api]}
channels:
  - {name: api, subscribes: [], events: [{name: interface_changed, requires: ack, within: 5m}]}
";

#[test]
fn a_target_that_does_not_ack_is_reminded_and_then_escalated_once_each() {
    let mut play = Play::with(TYPED);
    let change =
        Draft { event_type: Some("interface_changed".into()), ..Draft::post("api", "breaking").to("web").to("app") };
    let id = play.send("api", change).unwrap().id;
    play.ack("web", id);
    play.reads("app", &["breaking"]);
    let missing =
        |play: &Play| play.team.progress(&name("api"), id, play.now).iter().map(|one| one.missing).collect::<Vec<_>>();
    assert_eq!(missing(&play), [true, false]);

    for (told, text) in [("app", "Reminder"), ("lead", "from app"), ("chief", "from app")] {
        play.wait(4 * MINUTE);
        assert!(play.unread(told).is_empty(), "{told} is told too soon");
        play.restart(0);
        play.wait(MINUTE + 5 * SECOND);
        assert!(play.reads(told, &[text])[0].wakes(&name(told)));
    }
    play.wait(24 * HOUR);
    assert!(["app", "web", "lead", "chief", "api"].iter().all(|member| play.unread(member).is_empty()));
    play.ack("app", id);
    assert_eq!(missing(&play), [false, false]);
}

#[test]
fn a_busy_recipients_mail_is_kept_and_a_supervisor_is_not_shown_its_text() {
    let mut play = Play::new();
    play.sight("api", Presence::Working, false);
    let id = play.send("web", Draft { text: "private".into(), ..ask("api") }).unwrap().id;
    play.wait(HOUR);
    assert!(!play.reads("lead", &["Overdue"])[0].text.contains("private"));
    play.reads("api", &["Reminder", "private"]);
    assert_eq!(play.send("api", Draft::reply(id, "at last")).unwrap().to, [name("web")]);
}

#[test]
fn a_paused_agent_is_neither_chased_nor_given_work_and_only_its_humans_decide() {
    let mut play = Play::new();
    let pause = |paused, agents: &[&str]| {
        Action::Pause(PauseRequest {
            paused,
            agents: agents.iter().map(|it| it.to_string()).collect(),
            reason: "audit".into(),
        })
    };
    refused(play.attempt("lead", pause(true, &["api"])), "only a human");
    refused(play.attempt("pat", pause(true, &["web"])), "not an agent that pat owns");
    play.attempt("chief", pause(true, &[])).unwrap();
    let question = play.send("web", ask("api")).unwrap();
    play.wait(HOUR);
    assert!(!play.team.wakes(&name("api"), &question) && play.unread("lead").is_empty());
    refused(play.claim("api", "src"), "paused by the human chief. The reason: \"audit\"");

    play.attempt("chief", pause(false, &[])).unwrap();
    let kinds = ["lead", "web"].map(|agent| play.reads(agent, &["no longer paused"])[0].kind);
    assert_eq!(kinds, [Kind::Lateral, Kind::Upstream]);
}

#[test]
fn thanks_wakes_only_one_who_waits_for_an_answer() {
    let mut play = Play::new();
    for (draft, wakes) in [(draft(Verb::Tell, "api"), false), (ask("api"), true)] {
        let id = play.send("web", draft).unwrap().id;
        assert_eq!(play.send("api", Draft::reply(id, "Thanks!")).unwrap().wakes(&name("web")), wakes);
    }
}
