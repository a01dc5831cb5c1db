use super::{tasks::task, *};

/// `api` takes tasks from both outside agents, and `web` from neither.
fn open_team() -> String {
    let outsiders = "agents:\n  - {name: acme, outside: true, supervisor: lead}\n  - {name: zenith, outside: true}";
    TEAM.replace("agents:", outsiders).replace("owners: [pat]", "owners: [pat]\n    card: [acme, Zenith]")
}

fn from_outside(assignee: &str) -> NewTask {
    NewTask { a2a_context: Some("talk".into()), ..task("translate", Some(assignee), &[]) }
}

impl Play {
    fn word_on(&self, id: Seq) -> Option<&str> {
        self.team.word_on(self.team.task(None, id).unwrap()).map(|word| word.text.as_str())
    }
}

#[test]
fn a_card_grants_tasks_for_its_member_and_nothing_else() {
    let mut play = Play::with(&open_team());
    let id = play.add("acme", from_outside("api")).unwrap();
    let order = play.reads("api", &["translate"]);
    assert_eq!((order[0].kind, order[0].event_type.as_deref()), (Kind::Upstream, Some("a2a")));
    assert!(play.team.card_task(&name("acme"), &name("api"), id).is_some());
    assert!(play.team.card_task(&name("zenith"), &name("api"), id).is_none());
    refused(play.step("zenith", TaskStep::Cancel, id), "that you may see");
    refused(play.add("acme", from_outside("web")), "agent card");
    refused(play.send("acme", draft(Verb::Direct, "web")), "does not supervise");
    refused(play.add("acme", task("for the pool", None, &[])), "a2a_context");
    refused(play.add("lead", from_outside("api")), "a2a_context");
    refused(play.add("acme", NewTask { a2a_context: Some("x".repeat(257)), ..from_outside("api") }), "256 bytes");
    assert_eq!(play.send("api", Draft::new(Verb::Report, "busy")).unwrap().to, [name("lead")]);
    assert_eq!(play.send("lead", draft(Verb::Direct, "api")).unwrap().event_type, None);
}

#[test]
fn an_outside_agent_is_given_no_work_and_no_mail() {
    let mut play = Play::with(&open_team());
    refused(play.add("lead", task("mine", Some("acme"), &[])), "takes no tasks");
    refused(play.send("web", draft(Verb::Tell, "acme")), "outside agent");
    play.add("lead", task("for the pool", None, &[])).unwrap();
    play.reads("acme", &[]);
    play.reads("api", &["is in the pool"]);
}

#[test]
fn a_result_is_accepted_at_once_and_a_lost_task_ends_instead_of_going_to_a_pool() {
    let mut play = Play::with(&open_team());
    let [done, dropped, lost] = [(); 3].map(|()| play.add("acme", from_outside("api")).unwrap());
    play.step("api", TaskStep::Done, done).unwrap();
    play.step("api", TaskStep::Drop, dropped).unwrap();
    let reassign = TaskChange { assignee: Some(String::new()), ..TaskChange::new(TaskStep::Set, lost) };
    refused(play.attempt("lead", Action::ChangeTask(reassign)), "stays with it");
    play.step("api", TaskStep::Take, lost).unwrap();
    play.sight("api", Presence::Offline, false);
    play.wait(3 * MINUTE);
    assert_eq!([done, dropped, lost].map(|id| play.stands(id)), ["accepted api", "cancelled api", "cancelled"]);
    assert_eq!(play.team.task(None, lost).unwrap().note, "api went offline");
    play.reads("acme", &[]);
}

#[test]
fn open_tasks_end_with_the_grant_or_with_their_caller() {
    let mut play = Play::with(&open_team());
    let [of_acme, of_zenith] = ["acme", "zenith"].map(|caller| play.add(caller, from_outside("api")).unwrap());
    let without_acme = open_team().replace("\n  - {name: acme, outside: true, supervisor: lead}", "");
    play.apply(&without_acme.replace("[acme, Zenith]", "[zenith]")).unwrap();
    assert_eq!([play.stands(of_acme), play.stands(of_zenith)], ["cancelled api", "assigned api"]);
    let without_card = without_acme.replace("[acme, Zenith]", "[]");
    play.apply(&without_card).unwrap();
    assert_eq!(play.stands(of_zenith), "cancelled");
    refused(play.apply(&without_card.replace("outside: true", "outside: false")), "cannot change");
}

#[test]
fn a_workers_replies_belong_to_their_task_and_go_with_it() {
    let mut play = Play::with(&open_team());
    let [first, second, others] = ["acme", "acme", "zenith"].map(|by| play.add(by, from_outside("api")).unwrap());
    let question = play.send("api", Draft { expects: Expects::Reply, ..Draft::reply(second, "Which?") }).unwrap();
    play.send("api", Draft::reply(second, "Begun")).unwrap();
    assert_eq!([first, second, others].map(|id| play.word_on(id)), [None, Some("Which?"), None]);

    let answer = play.send("acme", Draft::reply(question.id, "French")).unwrap();
    assert_eq!((answer.kind, play.word_on(second)), (Kind::Upstream, Some("Begun")));
    play.send("api", Draft { expects: Expects::Reply, ..Draft::reply(answer.id, "Formal?") }).unwrap();
    let further = play.send("acme", Draft::reply(first, "Keep it short")).unwrap();
    assert_eq!((further.kind, further.task), (Kind::Upstream, Some(first)));
    refused(play.send("zenith", Draft::reply(first, "Not mine")), "not among");
    play.send("api", Draft::reply(further.id, "Bonjour")).unwrap();
    assert_eq!([first, second, others].map(|id| play.word_on(id)), [Some("Bonjour"), Some("Formal?"), None]);
    play.step("api", TaskStep::Done, first).unwrap();
    assert_eq!(play.team.task(None, first).unwrap().note, "Bonjour");

    play.step("acme", TaskStep::Cancel, second).unwrap();
    assert_eq!((play.unread("acme").len(), play.team.mail().open_asks(&name("acme")).count()), (0, 0));
}

#[test]
fn the_last_reply_is_the_result_with_its_payload_even_past_an_open_question() {
    let mut play = Play::with(&open_team());
    let id = play.add("acme", from_outside("api")).unwrap();
    play.send("api", Draft { expects: Expects::Reply, ..Draft::reply(id, "Which?") }).unwrap();
    let payload = Some(protocol::Payload(r#"{"words":1}"#.into()));
    play.send("api", Draft { payload: payload.clone(), ..Draft::reply(id, "Bonjour") }).unwrap();
    play.step("api", TaskStep::Done, id).unwrap();
    let task = play.team.task(None, id).unwrap();
    assert_eq!((task.note.as_str(), &task.output), ("Bonjour", &payload));
}

#[test]
fn nothing_waits_for_an_outside_agent_that_it_could_not_read() {
    let mut play = Play::with(&open_team());
    let id = play.add("acme", from_outside("api")).unwrap();
    play.send("api", Draft { expects: Expects::Reply, ..Draft::reply(id, "Which?") }).unwrap();
    assert_eq!(play.team.cannot_be_woken(&name("acme")), None);
    play.wait(60 * MINUTE);
    play.step("acme", TaskStep::Cancel, id).unwrap();
    refused(play.send("api", Draft::reply(id, "A correction")), "still open");
    refused(play.send("api", draft(Verb::Alert, "acme")), "outside agent");
    assert_eq!(play.unread("acme").len(), 0);
}

#[test]
fn an_outside_agent_fires_no_trigger_fills_only_its_own_quota_and_is_silent_while_paused() {
    let trigger = "triggers:\n  - {name: onward, on: task_accepted, as: lead, to: web, task: Publish it}\n";
    let mut play = Play::with(&(open_team() + trigger));
    let done = play.add("acme", from_outside("api")).unwrap();
    play.step("api", TaskStep::Done, done).unwrap();
    play.reads("web", &[]);

    let open = Vec::from_iter((0..100).map(|_| play.add("acme", from_outside("api")).unwrap()));
    refused(play.add("acme", from_outside("api")), "at most 100 open tasks");
    play.add("zenith", from_outside("api")).unwrap();

    let pause = PauseRequest { agents: vec!["acme".into()], paused: true, reason: "Their invoice is late".into() };
    play.attempt("chief", Action::Pause(pause)).unwrap();
    let refusal = play.send("acme", Draft::reply(open[0], "Hurry")).unwrap_err();
    assert_eq!(refusal.message, "the team takes nothing from acme for now");
}

#[test]
fn a_file_that_lets_an_outside_agent_in_is_refused() {
    for (right, wrong, cause) in [
        ("[acme, Zenith]", "[web]", "only agents with `outside: true`"),
        ("[acme, Zenith]", "[acne]", "did you mean acme?"),
        ("supervisor: chief", "supervisor: zenith", "supervises nobody"),
        ("zenith, outside: true", "zenith, outside: true, capabilities: [x]", "no `capabilities`"),
        ("zenith, outside: true", "zenith, outside: true, kafka_principal: z", "no `kafka_principal`"),
        ("subscribes: [lead, api]", "subscribes: [acme]", "no `channels`"),
        ("[chief, pat]", "[chief, {name: pat, outside: true}]", "only an agent"),
    ] {
        let problem = crate::file::parse(&open_team().replace(right, wrong), &Limits::default()).unwrap_err();
        assert!(problem.to_string().contains(cause), "{problem}");
    }
}
