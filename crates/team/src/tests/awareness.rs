use super::*;
use crate::{Plan, Resource};

impl Play {
    /// Lets time pass, and gives those who were told something.
    fn pass(&mut self, minutes: Millis) -> Vec<String> {
        let start = self.journal.len();
        self.wait(minutes * MINUTE);
        let events = self.journal[start..].iter().flat_map(|entry| &entry.events);
        let notices =
            events.filter_map(|event| if let Event::Noticed(notice) = event { Some(&notice.to) } else { None });
        notices.flatten().map(Name::to_string).collect()
    }

    fn watched(&self, watcher: &str) -> String {
        let watched = self.team.watched_by(self.team.member(watcher).unwrap());
        watched.map(|(member, tier)| format!("{}:{tier}", member.name)).collect::<Vec<_>>().join(" ")
    }

    fn watch(&mut self, watcher: &str, target: &str, tier: Option<Tier>) -> Result<Seq, Refusal> {
        self.attempt(watcher, Action::Watch(Subscribe { target: target.into(), tier }))
    }
}

#[test]
fn senders_and_the_owner_are_told_once_of_an_agent_that_never_reads() {
    let mut play = Play::new();
    play.sight("api", Presence::Working, false);
    let id = play.send("web", draft(Verb::Tell, "api")).unwrap().id;
    assert!(play.pass(4).is_empty());
    assert_eq!(play.pass(60), ["pat", "web"]);
    play.send("web", draft(Verb::Tell, "api")).unwrap();
    play.send("lead", draft(Verb::Direct, "api")).unwrap();
    assert_eq!(play.pass(60), ["lead"]);
    assert!(play.team.progress(&name("web"), id, play.now)[0].notice.as_ref().unwrap().contains("has not read"));

    let ids = play.unread("api");
    play.attempt("api", Action::MarkShown(MarkShown { ids })).unwrap();
    assert_eq!((play.team.notices_for(Some(&name("pat")), play.now).count(), play.pass(60).len()), (0, 0));
}

#[test]
fn time_spent_stopped_and_mail_that_can_wait_make_nobody_deaf() {
    let mut play = Play::new();
    play.sight("api", Presence::Idle, false);
    play.send("lead", Draft::post("design", "v2")).unwrap();
    play.send("web", Draft::new(Verb::Tell, "Thanks!").to("api")).unwrap();
    assert!(play.pass(60).is_empty());
    play.sight("api", Presence::Offline, false);
    play.send("web", draft(Verb::Tell, "api")).unwrap();
    assert!(play.pass(24 * 60).is_empty());
    play.sight("api", Presence::Working, false);
    assert!(play.pass(4).is_empty());
    assert_eq!(play.unread("api").len(), 3);
}

#[test]
fn a_sender_is_told_when_nothing_can_wake_its_recipient() {
    let mut play = Play::new();
    for (presence, wakeable, told) in [
        (Presence::Working, false, false),
        (Presence::Idle, true, false),
        (Presence::Idle, false, true),
        (Presence::Offline, false, true),
    ] {
        play.sight("api", presence, wakeable);
        let notice = play.act("web", "", Action::Send(ask("api"))).verdict.notice;
        assert_eq!(notice.is_some_and(|notice| notice.contains("cannot be woken")), told, "{presence} {wakeable}");
    }
    let late = Sighting {
        waits: false,
        member: name("api"),
        presence: Presence::Working,
        wakeable: false,
        position: Position::default(),
    };
    assert!(play.order(Order::Sight(late)).events.is_empty());
}

#[test]
fn an_owner_hears_of_an_overflow_once_a_day() {
    let mut play = Play::new();
    let mut warned = |hours: Millis| {
        play.now += hours * 60 * MINUTE;
        play.order(Order::Warn(Warning { about: name("api"), trouble: Trouble::Overflow })).events.len()
    };
    assert_eq!([warned(0), warned(23), warned(2)], [1, 0, 1]);
}

#[test]
fn the_narrowest_choice_of_tier_wins() {
    let mut play = Play::new();
    let grouped = TEAM.replace("    supervisor: lead", "    supervisor: lead\n    groups: [builders]");
    play.apply(&grouped.replace("name: web", "name: web\n    watches: [{name: Builders, tier: blocker}]")).unwrap();
    assert_eq!([play.watched("lead"), play.watched("web")], ["api:milestone web:milestone", "api:blocker"]);
    play.watch("lead", "builders", Some(Tier::Heartbeat)).unwrap();
    play.watch("lead", "web", None).unwrap();
    play.watch("lead", "all", Some(Tier::Blocker)).unwrap();
    assert_eq!(play.watched("lead"), "api:heartbeat chief:blocker pat:blocker");
    assert!(play.watch("lead", "bilders", None).unwrap_err().message.contains("did you mean builders?"));
}

#[test]
fn a_hidden_status_reaches_only_those_allowed_on_kafka_too() {
    let mut play = Play::new();
    play.watch("web", "api", Some(Tier::Milestone)).unwrap();
    play.apply(&TEAM.replace("name: api", "name: api\n    groups: [builders]\n    visible_to:")).unwrap();
    assert_eq!([play.watched("web"), play.watched("lead")], ["", "api:milestone web:milestone"]);
    assert_eq!(play.watch("web", "api", Some(Tier::Blocker)).unwrap_err().code, Cause::Forbidden);

    let topics = Topics::new(&name("sideband"), &name("shop"));
    let reads = |viewer: &str, topic: &String| {
        let mut plan = Plan::default();
        plan.grant("user", play.team.member(viewer).unwrap(), &play.team, true, &topics);
        plan.grants.iter().any(|grant| match &grant.resource {
            Resource::TopicPrefix(prefix) => topic.starts_with(prefix),
            resource => *resource == Resource::Topic(topic.clone()),
        })
    };
    let (api, builders) = (topics.agent_status(&name("api")), topics.group_status(&name("builders")));
    for topic in [api, builders, topics.all_status(), topics.board(), topics.heartbeats()] {
        assert!(!reads("web", &topic) && reads("pat", &topic) && reads("chief", &topic), "{topic}");
    }
    assert!(reads("web", &topics.agent_status(&name("lead"))) && !reads("chief", &topics.summaries()));
}

#[test]
fn a_message_for_another_version_of_its_recipient_is_refused() {
    let mut play = Play::new();
    play.statuses.insert(name("api"), Status { version: 7, ..Status::blank(name("api")) });
    let at = |version| Draft { if_version: Some(version), ..draft(Verb::Direct, "api") };
    assert!(play.send("lead", at(7)).is_ok());
    assert_eq!([6, 8].map(|version| play.send("lead", at(version)).unwrap_err().code), [Cause::Conflict; 2]);
}

#[test]
fn a_member_becomes_a_bottleneck_by_its_own_usual_pace() {
    let mut play = Play::new();
    let id = play.send("web", ask("api")).unwrap().id;
    play.now += 2 * MINUTE;
    play.send("api", Draft::reply(id, "yes")).unwrap();
    play.send("web", ask("api")).unwrap();
    let working = |agent| Status { version: 1, presence: Presence::Working, ..Status::blank(name(agent)) };
    let api = Status { resources_held: vec!["db".into()], ..working("api") };
    let statuses = [api, Status { resources_awaited: vec!["db".into()], ..working("lead") }];

    let after = |minutes| play.team.outlooks(&statuses, play.now + minutes * MINUTE).remove(0);
    assert_eq!((after(3).awaited_by, after(3).bottleneck), (vec![name("lead"), name("web")], None));
    assert_eq!(after(5).bottleneck.unwrap(), "an ask has waited 5 min; it usually answers in 2 min");
}
