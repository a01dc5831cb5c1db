use super::*;

fn alert(key: &str, severity: Severity) -> Draft {
    Draft { alert_key: Some(key.into()), severity: Some(severity), ..Draft::new(Verb::Alert, key) }
}

impl Play {
    fn raise(&mut self, member: &str, key: &str, severity: Severity) -> Seq {
        self.attempt(member, Action::Send(alert(key, severity))).unwrap()
    }

    fn change_alert(&mut self, member: &str, alert: Seq, step: AlertStep) -> Result<Seq, Refusal> {
        self.attempt(member, Action::ChangeAlert(AlertChange { alert, step }))
    }

    fn open_alerts(&self) -> usize {
        self.team.alerts(None).filter(|alert| !alert.resolved).count()
    }
}

#[test]
fn five_hundred_warnings_are_one_with_a_count_and_a_critical_one_comes_first() {
    let mut play = Play::new();
    let ids: Vec<_> = (0..500).map(|at| play.raise(["api", "web"][at % 2], "lint", Severity::Warning)).collect();
    assert!(ids.iter().all(|id| *id == ids[0]));
    play.raise("api", "deploy", Severity::Critical);
    let mail = play.reads("lead", &["deploy", "lint"]);
    assert_eq!(
        mail.iter().map(|it| (it.wakes(&name("lead")), it.alert.unwrap().count)).collect::<Vec<_>>(),
        [(true, 1), (false, 500)]
    );
    refused(
        play.send("lead", Draft::reply(ids[0], "ok")),
        &format!("`ack {0}`, `alert resolve {0}` or `alert escalate {0}`", ids[0]),
    );

    play.raise("api", "lint", Severity::Warning);
    play.reads("lead", &[]);
    assert_eq!(play.raise("api", "lint", Severity::Critical), ids[0]);
    play.reads("lead", &["lint"]);
    refused(play.change_alert("nobody", ids[0], AlertStep::Resolve), "no member");
    play.change_alert("lead", ids[0], AlertStep::Resolve).unwrap();
    assert_ne!(play.raise("api", "lint", Severity::Warning), ids[0]);
}

#[test]
fn escalating_goes_up_as_critical_and_one_ack_ends_the_chase() {
    let mut play = Play::new();
    let id = play.raise("web", "disk", Severity::Warning);
    refused(play.change_alert("api", id, AlertStep::Resolve), "not an alert that api");
    play.change_alert("lead", id, AlertStep::Escalate).unwrap();
    assert_eq!(play.reads("chief", &["Escalated by lead"])[0].severity, Some(Severity::Critical));
    refused(play.change_alert("lead", id, AlertStep::Escalate), "everyone further up");
    play.ack("chief", id);
    play.wait(HOUR);
    assert!(play.unread("chief").is_empty() && play.unread("lead").is_empty());
}

#[test]
fn routes_choose_readers_and_a_silence_only_delays() {
    let mut play = Play::with(&format!("{TEAM}routes:\n  - {{key: 'db:*', severity: warning, to: [web, pat]}}"));
    let silence = |keys: &str| Action::Silence(Hush { keys: keys.into(), seconds: 600 });
    play.attempt("lead", silence("db:*")).unwrap();
    play.raise("api", "db:slow", Severity::Warning);
    play.raise("api", "db:down", Severity::Critical);
    play.raise("api", "other", Severity::Warning);
    play.reads("pat", &["db:down", "db:slow"]);
    play.reads("lead", &["other"]);
    let down = play.reads("web", &["db:down"]);
    play.ack("web", down[0].id);
    play.wait(11 * MINUTE);
    play.reads("web", &["during a silence"]);
    play.reads("pat", &[]);
}

#[test]
fn a_delivery_that_was_overtaken_changes_nothing() {
    let mut play = Play::new();
    let mut open_after = |resolves, as_of| {
        let (source, key, text) = (name("ci"), "main".into(), "red".into());
        play.order(Order::Signal(Signal {
            source,
            key,
            severity: Severity::Critical,
            text,
            to: Vec::new(),
            resolves,
            as_of,
        }));
        play.open_alerts()
    };
    assert_eq!(
        [
            open_after(false, 20),
            open_after(true, 10),
            open_after(true, 30),
            open_after(false, 20),
            open_after(false, 40)
        ],
        [1, 1, 0, 0, 1]
    );
    let waking: Vec<_> = play.read("chief").iter().map(|alert| alert.wakes(&name("chief"))).collect();
    assert_eq!(waking, [false, true], "a resolved alert is kept, and wakes nobody");
}

#[test]
fn timers_and_budgets_raise_alerts_once_each_time() {
    let rules = "timers: [{name: standup, every: 1h, text: Report progress, to: [web]}]
budgets: [{name: daily, unit: usd, limit: 1, of: [api], per: 1d}]
routes: [{key: 'budget:*', to: [lead]}]";
    let mut play = Play::with(&format!("{TEAM}{rules}"));
    play.wait(59 * MINUTE);
    play.reads("web", &[]);
    play.restart(5 * HOUR);
    play.wait(MINUTE);
    assert!(play.reads("web", &["Report progress"])[0].wakes(&name("web")));

    let mut severities = Vec::new();
    for member in ["api", "web"].repeat(12) {
        play.attempt(member, Action::Spend(Spend { amount: 0.1, unit: "usd".into() })).unwrap();
        play.wait(SECOND);
        severities.extend(play.read("lead").iter().map(|alert| (alert.severity.unwrap(), alert.text.clone())));
    }
    let told = |severity, spent| (severity, format!("Budget daily: {spent} of 1 usd are spent."));
    assert_eq!(severities, [told(Severity::Warning, "0.8"), told(Severity::Critical, "1")]);
}
