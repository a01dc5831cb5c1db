//! Random commands, time and restarts. After each, the journal and the state are held against a model that knows the
//! rules in its own, slower way.

mod model;

use proptest::{
    collection::vec,
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

use self::model::{Model, PATHS};
use super::{tasks::task, *};

const RUNS: usize = 280;
const STEPS: usize = 500;

const TEAM: &str = "
humans: [chief, pat]
agents:
  - {name: lead, supervisor: chief, owners: [chief], channels: [all]}
  - {name: a, supervisor: lead, owners: [pat], channels: [all], capabilities: [x]}
  - {name: b, supervisor: lead, channels: [all], capabilities: [x]}
  - {name: c, supervisor: lead}
  - {name: d, supervisor: c}
channels: [all]
limits: {ask_seconds: 60, grace_seconds: 20}
triggers: [{name: next, on: task_accepted, when: priority == 2, as: lead, task: More}]
";
const MEMBERS: [&str; 7] = ["a", "b", "c", "d", "lead", "chief", "pat"];

/// What to do, and numbers from which to choose who does it and to what.
type Dice = (u8, [u16; 4]);

fn pick<T: Clone>(items: &[T], die: u16) -> Option<T> {
    items.get(usize::from(die) % items.len().max(1)).cloned()
}

/// Commands mostly fit the state, so that the team gets somewhere, and often do not.
fn roll(play: &mut Play, (kind, [who, whom, which, how]): Dice) {
    let (mut member, other) = (pick(&MEMBERS, who).unwrap().to_owned(), pick(&MEMBERS, whom).unwrap());
    let tasks: Vec<_> = play.team.tasks(None, false).into_iter().cloned().collect();
    let chosen = pick(&tasks, which);
    let mut asks: Vec<_> = play.team.mail().all_asks().map(|(debtor, ask)| (ask.id, debtor.to_string())).collect();
    asks.sort();
    let action = match kind {
        0..=15 => {
            let (verb, expects) = (
                pick(
                    &[
                        Verb::Tell,
                        Verb::Tell,
                        Verb::Direct,
                        Verb::Report,
                        Verb::Pair,
                        Verb::Consult,
                        Verb::Alert,
                        Verb::Post,
                    ],
                    which,
                )
                .unwrap(),
                pick(Expects::ALL, how).unwrap(),
            );
            let channel = (verb == Verb::Post).then(|| "all".into());
            Action::Send(Draft { expects, channel, ..Draft::new(verb, format!("text {}", how % 5)).to(other) })
        }
        16..=27 => {
            let (id, debtor) = pick(&asks, which).unwrap_or((which.into(), member));
            member = debtor;
            if how % 2 == 0 {
                Action::Send(Draft::reply(id, "answer"))
            } else {
                Action::Acknowledge(Acknowledge { id })
            }
        }
        28..=33 => Action::MarkShown(MarkShown { ids: play.unread(&member) }),
        34..=43 => {
            let (paths, seconds) = (vec![pick(PATHS, which).unwrap().0.into()], (how % 3 == 0).then_some(30));
            Action::Claim(ClaimRequest {
                paths,
                seconds,
                shared: how % 4 == 0,
                queue: how % 5 > 0,
                ..ClaimRequest::default()
            })
        }
        44..=48 => Action::Release(Release::default()),
        49..=55 => {
            member = if how % 4 == 0 { member } else { "lead".into() };
            let new = task(
                "goal",
                (how % 3 > 0).then_some(other),
                &Vec::from_iter(chosen.map(|task| task.id).filter(|_| who % 2 == 0)),
            );
            Action::AddTask(NewTask {
                gate: how % 11 == 0,
                capability: (how % 7 == 0).then(|| "x".into()),
                priority: (which % 3).into(),
                ..new
            })
        }
        56..=71 => {
            let Some(task) = chosen else { return };
            let (step, actor) = match task.state {
                _ if how % 4 == 0 => (pick(TaskStep::ALL, whom).unwrap(), None),
                TaskState::Gated => (TaskStep::Approve, Some(name("chief"))),
                TaskState::Done => (TaskStep::Accept, Some(task.supervisor.clone())),
                TaskState::Taken => (TaskStep::Done, task.assignee.clone()),
                TaskState::Waiting => (TaskStep::Set, Some(task.supervisor.clone())),
                _ => (TaskStep::Take, task.assignee.clone()),
            };
            member = actor.map_or(member, |actor| actor.to_string());
            let is_set = |wanted: bool| step == TaskStep::Set && wanted;
            let (assignee, after) = (
                is_set(who % 2 == 0).then(|| other.into()),
                is_set(who % 2 == 1).then(|| vec![pick(&tasks, whom).unwrap().id]),
            );
            Action::ChangeTask(TaskChange { assignee, after, ..TaskChange::new(step, task.id) })
        }
        72..=74 => {
            let own = play.team.claims().filter(|claim| *claim.holder == *member).map(|claim| claim.id);
            let ids: Vec<_> = own.chain(asks.iter().map(|(id, _)| *id)).chain(chosen.map(|task| task.id)).collect();
            Action::Block(Block { awaits: pick(&ids, which).or(Some(1)), seconds: 10 })
        }
        75 => Action::Pause(PauseRequest {
            paused: how % 3 == 0,
            agents: Vec::from_iter((how % 3 == 0).then(|| other.into())),
            reason: String::new(),
        }),
        76 => Action::ChangeAlert(AlertChange {
            alert: play.team.alerts(None).last().map_or(0, |alert| alert.id),
            step: pick(AlertStep::ALL, how).unwrap(),
        }),
        77..=94 => {
            return play.sight(
                pick(&MEMBERS[..5], who).unwrap(),
                pick(&[Presence::Idle, Presence::Idle, Presence::Working, Presence::Working, Presence::Offline], how)
                    .unwrap(),
                false,
            );
        }
        95..=96 => return play.now += Millis::from(how),
        97 => {
            return play
                .apply(&TEAM.replace("supervisor: c}", ["supervisor: c}", "supervisor: chief}"][usize::from(how % 2)]))
                .unwrap();
        }
        _ => return play.restart(Millis::from(how)),
    };
    play.act(&member, &format!("{}", u32::from(which) * 7 % 4000), action);
}

#[test]
fn the_invariants_hold_over_a_hundred_thousand_random_commands() {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(5), ..Config::default() });
    let (mut commands, mut deadlocks, mut kinds) = (0, 0, std::collections::BTreeSet::new());
    for run in 0..RUNS {
        let (mut play, mut model) = (Play::with(TEAM), Model::default());
        for (step, dice) in
            vec((0..100_u8, any::<[u16; 4]>()), STEPS).new_tree(&mut runner).unwrap().current().into_iter().enumerate()
        {
            let place = format!("run {run}, step {step}");
            roll(&mut play, dice);
            model.follow(&play, &place);
            // So that the next command meets a router that has just looked, or one that has not yet.
            for _ in 0..if dice.1[3] % 2 == 0 { 4 } else { 0 } {
                play.wait(Upkeep::INTERVAL);
                model.follow(&play, &place);
                model.check_all_reported(&play, &place);
            }
        }
        let mut replayed = Team::default();
        play.journal.iter().for_each(|entry| replayed.apply(entry));
        assert!(replayed == play.team, "replaying run {run} gives another state");
        commands += play.journal.iter().filter(|entry| entry.member.is_some()).count();
        deadlocks += model.reported.len();
        kinds.extend(model.reported.iter().flatten().map(|wait| wait.kind));
    }
    assert!(
        commands >= 100_000 && deadlocks >= 500 && kinds.len() == WaitKind::ALL.len(),
        "{commands} {deadlocks} {kinds:?}"
    );
}
