use super::*;

pub fn task(goal: &str, assignee: Option<&str>, after: &[Seq]) -> NewTask {
    NewTask { goal: goal.into(), assignee: assignee.map(Into::into), after: after.into(), ..NewTask::default() }
}

impl Play {
    pub(super) fn add(&mut self, member: &str, task: NewTask) -> Result<Seq, Refusal> {
        self.attempt(member, Action::AddTask(task))
    }

    pub(super) fn step(&mut self, member: &str, step: TaskStep, id: Seq) -> Result<Seq, Refusal> {
        self.attempt(member, Action::ChangeTask(TaskChange::new(step, id)))
    }

    pub(super) fn stands(&self, id: Seq) -> String {
        let task = self.team.task(None, id).unwrap();
        format!("{} {}", task.state, task.assignee.as_deref().unwrap_or_default()).trim().into()
    }
}

#[test]
fn a_task_is_released_when_those_before_it_are_accepted() {
    let mut play = Play::new();
    let schema = play.add("lead", task("schema", Some("api"), &[])).unwrap();
    let page = play.add("lead", task("page", Some("web"), &[schema])).unwrap();
    let order = play.reads("api", &["schema"]);
    assert_eq!((order[0].id, order[0].kind, order[0].task), (schema, Kind::Upstream, Some(schema)));
    refused(play.step("web", TaskStep::Take, page), &format!("waits until these are accepted: {schema}"));
    let cycle = TaskChange { after: Some(vec![page]), ..TaskChange::new(TaskStep::Set, schema) };
    refused(play.attempt("lead", Action::ChangeTask(cycle)), "cycle");

    play.step("api", TaskStep::Done, schema).unwrap();
    play.step("lead", TaskStep::Reject, schema).unwrap();
    play.reads("api", &["not accepted yet"]);
    play.step("api", TaskStep::Done, schema).unwrap();
    play.reads("web", &[]);
    play.step("chief", TaskStep::Accept, schema).unwrap();
    play.reads("web", &["page"]);
    assert!(!play.reads("api", &["is accepted"])[0].wakes(&name("api")));
    assert_eq!(play.team.mail().open_asks(&name("lead")).count(), 0);
}

#[test]
fn a_peer_cannot_assign_reprioritise_accept_or_approve() {
    let mut play = Play::new();
    let id = play.add("lead", task("schema", Some("api"), &[])).unwrap();
    play.step("api", TaskStep::Done, id).unwrap();
    refused(play.add("web", task("mine", Some("api"), &[])), "web does not supervise it");
    refused(play.add("web", task("mine", None, &[])), "supervises nobody");
    refused(
        play.attempt("web", Action::ChangeTask(TaskChange { priority: Some(9), ..TaskChange::new(TaskStep::Set, id) })),
        "only lead",
    );
    refused(play.step("api", TaskStep::Accept, id), "only lead");

    let gate = play.add("web", NewTask { gate: true, ..task("deploy?", None, &[]) }).unwrap();
    play.reads("chief", &["needs a human's approval"]);
    for member in ["api", "lead", "pat", "web"] {
        refused(play.step(member, TaskStep::Approve, gate), "only a human in charge");
    }
    refused(play.step("lead", TaskStep::Accept, gate), "waits for a human's approval");
    play.step("chief", TaskStep::Approve, gate).unwrap();
    let seen = play.team.task_or_gate(play.team.member("api").ok(), gate).unwrap();
    assert_eq!((&seen.approved_by, &*seen.goal), (&Some(name("chief")), ""));
    play.reads("web", &["chief has approved"]);
}

#[test]
fn a_denied_gate_cancels_all_that_comes_after_it() {
    let mut play = Play::new();
    let mut ids = vec![play.add("lead", NewTask { gate: true, ..task("migrate", Some("api"), &[]) }).unwrap()];
    for _ in 0..40 {
        ids.push(play.add("lead", task("next", Some("web"), &ids[ids.len() - 1..])).unwrap());
    }
    play.step("chief", TaskStep::Deny, ids[0]).unwrap();
    assert!(ids.iter().all(|id| play.stands(*id).starts_with("cancelled")) && play.unread("api").is_empty());
}

#[test]
fn a_pool_wakes_one_free_agent_for_each_task_and_gives_the_most_urgent_first() {
    let mut play = Play::new();
    let ids = [0, 5, 1].map(|priority| play.add("lead", NewTask { priority, ..task("job", None, &[]) }).unwrap());
    assert_eq!([play.unread("api").len(), play.unread("web").len()], [1, 1]);
    let mut take = |member| play.attempt(member, Action::ChangeTask(TaskChange::new(TaskStep::Take, None)));
    assert_eq!([take("api"), take("api"), take("web")], [ids[1], ids[2], ids[0]].map(Ok));
    refused(take("web"), "no task is ready");
    refused(play.step("web", TaskStep::Take, ids[1]), "is taken by api");
    assert!(play.unread("api").is_empty() && play.unread("web").is_empty(), "stale offers are taken back");

    play.step("web", TaskStep::Drop, ids[0]).unwrap();
    for id in [ids[1], ids[2]] {
        play.step("lead", TaskStep::Cancel, id).unwrap();
    }
    play.wait(HOUR);
    play.reads("lead", &["I give back", "nobody takes it"]);
}

#[test]
fn a_dead_workers_task_and_claim_are_freed_and_its_late_result_is_refused() {
    let mut play = Play::new();
    play.sight("api", Presence::Working, false);
    let id = play.add("lead", task("job", None, &[])).unwrap();
    play.step("api", TaskStep::Take, id).unwrap();
    play.claim("api", "src").unwrap();
    play.sight("api", Presence::Offline, false);
    play.wait(3 * MINUTE);
    play.reads("lead", &["back in the pool: api went offline"]);
    play.step("web", TaskStep::Take, id).unwrap();
    play.claim("web", "src").unwrap();

    play.sight("api", Presence::Working, false);
    refused(play.step("api", TaskStep::Done, id), "is taken by web");
    play.release("api");
    assert_eq!((play.stands(id), play.holders()), ("taken web".into(), vec!["web"]));
    play.reads("api", &["Your claim", "back in the pool"]);
}

#[test]
fn a_task_for_a_stopped_agent_waits_and_a_leavers_tasks_pass_on() {
    let mut play = Play::new();
    play.sight("api", Presence::Offline, false);
    play.wait(SECOND);
    let ids = ["api", "web"].map(|agent| play.add("lead", task("job", Some(agent), &[])).unwrap());
    play.wait(HOUR);
    assert_eq!(play.stands(ids[0]), "assigned api");
    play.read("chief");
    play.step("api", TaskStep::Done, ids[0]).unwrap();
    play.apply("humans: [chief, pat]\nagents: [{name: api, supervisor: chief}]").unwrap();
    assert_eq!(ids.map(|id| play.stands(id)), ["done api", "ready"]);
    play.reads("chief", &["is done", "back in the pool"]);
    play.step("chief", TaskStep::Accept, ids[0]).unwrap();
}

#[test]
fn dispatch_checks_the_input_and_goes_by_blockers_load_and_cost() {
    let mut play = Play::new();
    let schema = || Some(Payload(r#"{"type": "object", "required": ["text"]}"#.into()));
    for (agent, cost) in [("api", 2.0), ("web", 1.0)] {
        let offered =
            Capability { cost, input_schema: schema(), output_schema: schema(), ..Capability::named("translate") };
        play.attempt(agent, Action::Announce(Announce { capabilities: vec![offered], withdrawn: Vec::new() })).unwrap();
    }
    let job = |name: &str, input: &str| NewTask {
        capability: Some(name.into()),
        input: Some(Payload(input.into())),
        ..task("job", None, &[])
    };
    refused(play.add("lead", job("translate", "{}")), "\"text\" is a required property");
    refused(play.add("lead", job("paint", "{}")), "they offer \"translate\"");
    refused(play.add("api", job("translate", "{}")), "no agent below api");
    let dispatch = |play: &mut Play| play.add("lead", job("Translate", r#"{"text": "hi"}"#)).unwrap();
    let first = [dispatch(&mut play), dispatch(&mut play)];
    assert_eq!(first.map(|id| play.stands(id)), ["assigned web", "assigned api"]);
    refused(play.step("web", TaskStep::Done, first[0]), "the output does not fit");

    play.sight("web", Presence::Blocked, false);
    let id = dispatch(&mut play);
    assert_eq!(play.stands(id), "assigned api");
    ["api", "web"].into_iter().for_each(|agent| play.sight(agent, Presence::Offline, false));
    let id = dispatch(&mut play);
    assert_eq!(play.stands(id), "ready");
    play.sight("api", Presence::Idle, true);
    assert_eq!(play.stands(id), "assigned api");
}

#[test]
fn a_breakdown_is_ordered_and_its_cycles_are_named() {
    let parse = crate::breakdown::parse;
    let plan = parse("- {name: c, goal: x, after: [b]}\n- {name: a, goal: x}\n- {name: b, goal: x, after: [a]}\n- {name: 4, goal: x}").unwrap();
    assert_eq!(plan.iter().map(|planned| &*planned.name).collect::<Vec<_>>(), ["a", "b", "c", "4"]);
    for (text, cause) in [
        ("- {name: a, goal: x, after: [b]}\n- {name: b, goal: x, after: [a]}", "cycle"),
        ("- {name: a, goal: x, after: [z]}", "not in the file"),
        ("- {name: a, goal: x, too: api}", "too"),
    ] {
        assert!(parse(text).err().unwrap().contains(cause), "{text}");
    }
}

#[test]
fn an_offer_passes_on_when_its_reader_is_no_longer_free() {
    let mut play = Play::new();
    play.add("lead", task("job", None, &[])).unwrap();
    play.reads("api", &["in the pool"]);
    play.reads("web", &[]);
    play.add("lead", task("other", Some("api"), &[])).unwrap();
    play.reads("web", &["in the pool"]);
}
