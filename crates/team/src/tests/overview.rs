use protocol::api::{NeedKind, Overview};

use super::{tasks::task, *};
use crate::Viewpoint;

impl Play {
    fn overview(&self, viewer: &str) -> Overview {
        let (team, viewer, now) = (&self.team, self.team.member(viewer).unwrap(), self.now);
        let board = team.board(team, Some(viewer), |_| None, now);
        Viewpoint { team, present: team, viewer, now, may_act: true }.overview(name("shop"), board)
    }

    fn needs(&self, viewer: &str) -> Vec<NeedKind> {
        let mut kinds = Vec::from_iter(self.overview(viewer).needs.values().map(|need| need.kind));
        kinds.sort();
        kinds
    }
}

#[test]
fn each_need_reaches_whoever_can_meet_it_once_and_goes_when_it_is_met() {
    use NeedKind::*;
    let mut play = Play::new();
    let gate = play.add("lead", NewTask { gate: true, ..task("deploy", None, &[]) }).unwrap();
    let result = play.add("chief", task("plan", Some("lead"), &[])).unwrap();
    play.step("lead", TaskStep::Done, result).unwrap();
    let question =
        play.send("api", Draft { expects: Expects::Reply, ..Draft::new(Verb::Consult, "which?") }).unwrap().id;
    let alert =
        play.send("lead", Draft { severity: Some(Severity::Critical), ..Draft::new(Verb::Alert, "red") }).unwrap().id;
    play.sight("web", Presence::Stuck, false);
    assert_eq!((play.needs("chief"), play.needs("pat")), (vec![Alert, Approval, Result, Stuck], vec![Question]));
    assert!(play.overview("chief").unread.is_empty(), "their messages are not listed again");

    play.step("chief", TaskStep::Approve, gate).unwrap();
    play.step("chief", TaskStep::Accept, result).unwrap();
    play.ack("chief", alert);
    play.sight("web", Presence::Working, false);
    play.send("pat", Draft::reply(question, "that one")).unwrap();
    assert_eq!((play.needs("chief"), play.needs("pat")), (vec![], vec![]));

    play.sight("api", Presence::Working, false);
    play.wait(6 * MINUTE);
    assert_eq!(play.needs("pat"), [Deaf]);
    play.read("api");
    assert_eq!(play.needs("pat"), []);
}

#[test]
fn a_deadlock_shows_only_the_waits_that_touch_the_viewers_charge() {
    let mut play = Play::with(
        &TEAM.replace("channels:\n  - name: design", "  - {name: qa, supervisor: lead}\nchannels:\n  - name: design"),
    );
    for (from, to) in [("api", "web"), ("web", "qa"), ("qa", "api")] {
        play.send(from, ask(to)).unwrap();
        play.read(to);
        play.sight(from, Presence::Idle, false);
    }
    play.wait(3 * SECOND);
    let waits = |viewer| Vec::from_iter(play.overview(viewer).deadlocks.values().map(|deadlock| deadlock.waits.len()));
    assert_eq!((waits("chief"), waits("pat")), (vec![3], vec![2]));
    assert_eq!(play.needs("chief"), [NeedKind::Deadlock]);
}

#[test]
fn what_is_offered_is_exactly_what_is_accepted() {
    let mut play = Play::new();
    play.add("lead", NewTask { gate: true, ..task("gated", None, &[]) }).unwrap();
    play.add("lead", task("assigned", Some("web"), &[])).unwrap();
    let done = play.add("lead", task("done", Some("api"), &[])).unwrap();
    play.step("api", TaskStep::Done, done).unwrap();
    play.send("api", Draft::new(Verb::Alert, "amber")).unwrap();
    play.send("api", Draft { severity: Some(Severity::Critical), ..draft(Verb::Alert, "chief") }).unwrap();

    for viewer in ["chief", "pat", "lead"] {
        let overview = play.overview(viewer);
        let check = |is_offered: bool, action: Action| {
            let mut copy = Play { team: play.team.clone(), now: play.now, ..Play::default() };
            assert_eq!(copy.attempt(viewer, action.clone()).is_ok(), is_offered, "{viewer}: {action:?}");
        };
        for (member, seat) in &overview.members {
            for verb in [Verb::Direct, Verb::Report, Verb::Pair, Verb::Consult, Verb::Tell] {
                check(seat.verbs.contains(&verb), Action::Send(draft(verb, member)));
            }
            check(
                seat.may_pause,
                Action::Pause(PauseRequest { paused: true, agents: vec![member.to_string()], reason: String::new() }),
            );
        }
        for (id, card) in &overview.tasks {
            for step in [TaskStep::Approve, TaskStep::Deny, TaskStep::Accept, TaskStep::Reject, TaskStep::Cancel] {
                check(card.steps.contains(&step), Action::ChangeTask(TaskChange::new(step, *id)));
            }
        }
        for (id, card) in &overview.alerts {
            check(card.may_acknowledge, Action::Acknowledge(Acknowledge { id: *id }));
            check(card.may_resolve, Action::ChangeAlert(AlertChange { alert: *id, step: AlertStep::Resolve }));
            check(card.may_escalate, Action::ChangeAlert(AlertChange { alert: *id, step: AlertStep::Escalate }));
        }
    }
}

#[test]
fn a_browsers_credential_ends_after_a_week_and_is_then_dropped() {
    let mut play = Play::new();
    let sign_in = |play: &mut Play, hash: &str| {
        let (member, expires_at) = (name("pat"), play.now + HOUR);
        play.order(Order::Invite(Invitation {
            member,
            hash: "link".into(),
            expires_at,
            signs_in: true,
            read_only: true,
        }));
        play.order(Order::Redeem(Redemption { invitation: "link".into(), credential: hash.into() }));
    };
    sign_in(&mut play, "first");
    let first = play.team.credential("first").unwrap().clone();
    assert!(first.read_only && first.holds_at(play.now + 167 * HOUR) && !first.holds_at(play.now + 168 * HOUR));
    play.now += 168 * HOUR;
    sign_in(&mut play, "second");
    assert!(play.team.credential("first").is_none());
}
