use std::collections::HashSet;

use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;

const MEMBERS: &[&str] = &["chief", "pat", "lead", "api", "web"];

fn action() -> impl Strategy<Value = Action> {
    let id = || 0..60i64;
    let send = (select(Verb::ALL), option::of(select(MEMBERS)), id()).prop_map(|(verb, to, id)| {
        let draft = match verb {
            Verb::Reply => return Draft::reply(id, "text"),
            Verb::Post => Draft::post("design", "text"),
            _ => Draft::new(verb, "text"),
        };
        to.into_iter().fold(draft, Draft::to)
    });
    prop_oneof![
        6 => send.prop_map(Action::Send),
        1 => vec(id(), 0..20).prop_map(|ids| Action::MarkShown(MarkShown { ids })),
        1 => id().prop_map(|id| Action::Acknowledge(Acknowledge { id })),
    ]
}

fn played() -> impl Strategy<Value = Vec<Entry>> {
    vec((select(MEMBERS), "[a-z]?", action()), 0..120).prop_map(|commands| {
        let mut play = Play::new();
        for (member, key, action) in commands {
            play.act(member, &key, action);
        }
        play.journal
    })
}

fn replay(mut team: Team, entries: &[Entry]) -> Team {
    entries.iter().for_each(|entry| team.apply(entry));
    team
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_snapshot_and_the_rest_equal_the_whole(journal in played(), cut in any::<prop::sample::Index>()) {
        let (before, after) = journal.split_at(cut.index(journal.len()));
        let snapshot = serde_json::to_vec(&replay(Team::default(), before)).unwrap();
        prop_assert_eq!(replay(serde_json::from_slice(&snapshot).unwrap(), after), replay(Team::default(), &journal));
    }

    #[test]
    fn orders_come_only_from_above_and_an_agents_lateral_only_from_its_owner(journal in played()) {
        let team = replay(Team::default(), &journal);
        for event in journal.iter().flat_map(|entry| &entry.events) {
            let Event::Sent(message) = event else { continue };
            let from = team.member(&message.from).unwrap();
            for to in message.to.iter().map(|to| team.member(to).unwrap()) {
                prop_assert!(message.kind != Kind::Upstream || team.is_above(from, to));
                let agents_lateral = message.kind == Kind::Lateral && to.kind == MemberKind::Agent;
                prop_assert!(!agents_lateral || to.owners.contains(&from.name));
            }
        }
    }

    #[test]
    fn an_entry_puts_at_most_one_copy_on_a_topic(journal in played()) {
        let topics = Topics::new(&name("sideband"), &name("shop"));
        for entry in &journal {
            let copies = crate::copies(entry, &topics);
            prop_assert_eq!(copies.iter().map(|(topic, _)| topic).collect::<HashSet<_>>().len(), copies.len());
        }
    }
}
