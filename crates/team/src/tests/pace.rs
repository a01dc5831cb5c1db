use super::*;
use crate::Floods;

/// Plays `count` keyless commands of `api` over `time`, as a router does. Gives how many were journalled and summed.
fn flood(play: &mut Play, count: i64, time: Millis, draft: &Draft) -> (i64, i64) {
    let (mut floods, start, mut counts) = (Floods::default(), play.now, (0, 0));
    for offset in 0..=count {
        play.now = start + offset * time / count + if offset == count { SECOND } else { 0 };
        let context =
            Context { limits: &Limits::default(), epoch: 0, now: play.now, steady_since: 0, status: &|_| None };
        while let Some(sum) = floods.next_due(&play.team, &context) {
            counts.1 +=
                sum.verdict.refusal.as_ref().unwrap().message.split(' ').next().unwrap().parse::<i64>().unwrap();
            play.team.apply(&sum);
        }
        let request = Request::Member(name("api"), Action::Send(draft.clone()));
        let entry = decide(&play.team, Input { offset, stored_at: play.now, key: String::new(), request }, &context);
        if offset < count && !floods.absorbs(&play.team, &entry) {
            play.team.apply(&entry);
            counts.0 += 1;
        }
    }
    assert_eq!(play.team.position(Some(&name("api"))).next_offset, count);
    counts
}

#[test]
fn a_flood_gets_its_burst_and_its_rate_and_the_rest_is_counted() {
    let limited = format!("{TEAM}limits: {{commands_per_second: 10, command_burst: 50}}");
    for (draft, most) in [(draft(Verb::Tell, "web"), 50 + 10 * 10), (draft(Verb::Direct, "web"), 100 + 20 * 10)] {
        let mut play = Play::with(&limited);
        let (journalled, summed) = flood(&mut play, 5000, 10 * SECOND, &draft);
        assert!((most - 12..=most).contains(&journalled) && journalled + summed == 5000, "{journalled} and {summed}");
        assert!(play.team.seq() <= most + 12 && play.team.restraint(&name("web"), play.now).is_none());
    }
}

#[test]
fn a_member_within_its_rate_is_never_held_back() {
    let mut play = Play::with(&format!("{TEAM}limits: {{commands_per_second: 10, command_burst: 2}}"));
    assert_eq!(flood(&mut play, 1000, 100 * SECOND, &draft(Verb::Tell, "web")), (1000, 0));
    (0..2).for_each(|_| drop(play.send("api", draft(Verb::Tell, "web")).unwrap()));
    let (wait, refusal) = play.team.restraint(&name("api"), play.now).unwrap();
    assert_eq!((wait, refusal.code), (100, Cause::RateLimited));
    assert!(play.team.restraint(&name("api"), play.now + wait).is_none());
}

#[test]
fn a_report_cannot_give_anyone_access() {
    let mut play = Play::new();
    let entry = play.input("", Request::Report(Order::Issue(crate::orders::token_for(&name("chief"), "h".into()))));
    assert!(entry.verdict.refusal.is_some() && play.team.credential("h").is_none());
    assert!(crate::copies(&entry, &Topics::new(&name("sideband"), &name("shop"))).is_empty());
}

#[test]
fn a_copy_that_outlasts_its_key_is_dropped_and_a_fresh_retry_is_not() {
    let (mut play, api, send) = (Play::new(), name("api"), || Action::Send(draft(Verb::Tell, "web")));
    let queued_at = play.team.seq();
    play.act("api", "first", send());
    assert!(play.team.check_timely(&api, "first", queued_at).is_ok());
    play.now += 2 * HOUR;
    play.act("api", "second", send());
    let late = play.team.check_timely(&api, "first", queued_at).unwrap_err();
    assert!(play.team.check_timely(&api, "third", play.team.seq() - 1).is_ok());
    play.input("first", Request::Unusable(Some(api.clone()), late));
    assert!(!play.team.knows_key(&api, "first"));
}
