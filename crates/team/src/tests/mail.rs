use super::*;
use crate::keys::{MOST_KEYS, WINDOW};

fn tell() -> Action {
    Action::Send(draft(Verb::Tell, "web"))
}

#[test]
fn a_retry_takes_effect_once_and_keys_are_each_senders_own() {
    let mut play = Play::new();
    let first = play.act("api", "k", tell());
    play.now += WINDOW;
    play.act("api", "later", tell());
    let retry = play.act("api", "k", tell());
    assert_eq!((&retry.verdict, retry.events.len()), (&first.verdict, 0));
    assert!(!play.act("pat", "k", tell()).is_retry());
}

#[test]
fn keys_are_forgotten_by_age_and_by_count() {
    let mut play = Play::new();
    play.act("api", "old", tell());
    play.now += WINDOW + 1;
    for key in 0..=MOST_KEYS {
        play.act("api", &key.to_string(), Action::MarkShown(MarkShown { ids: vec![] }));
    }
    assert!(play.act("api", "1", tell()).is_retry());
    assert!(!play.act("api", "0", tell()).is_retry());
    assert!(!play.act("api", "old", tell()).is_retry());
}

#[test]
fn an_owners_word_comes_before_routine_mail() {
    let mut play = Play::new();
    let routine: Vec<_> = (0..200).map(|_| play.send("web", draft(Verb::Tell, "api")).unwrap().id).collect();
    let order = play.send("lead", draft(Verb::Direct, "api")).unwrap().id;
    let stop = play.send("pat", draft(Verb::Pair, "api")).unwrap().id;
    assert_eq!(play.unread("api"), [vec![stop, order], routine].concat());
}

#[test]
fn stages_only_move_forward() {
    let mut play = Play::new();
    let id = play.send("api", draft(Verb::Tell, "web")).unwrap().id;
    let shown = Action::MarkShown(MarkShown { ids: vec![id] });
    for (member, action, stage) in [
        ("lead", shown.clone(), Stage::Stored),
        ("web", shown.clone(), Stage::Shown),
        ("web", Action::Acknowledge(Acknowledge { id }), Stage::Acknowledged),
        ("web", Action::Send(Draft::reply(id, "ok")), Stage::Answered),
        ("web", shown, Stage::Answered),
    ] {
        play.act(member, "", action);
        assert_eq!(play.team.progress(&name("api"), id, 0)[0].stage, stage);
        assert_eq!(play.unread("web").is_empty(), stage > Stage::Stored);
    }
    assert!(play.team.progress(&name("lead"), id, 0).is_empty());
}

#[test]
fn a_payload_must_be_json_within_the_depth_limit() {
    let mut play = Play::new();
    let mut refusal = |json: String| {
        let draft = Draft { payload: Some(Payload(json)), ..draft(Verb::Tell, "web") };
        play.send("api", draft).err().map(|refusal| refusal.code)
    };
    let nested = |depth| "[".repeat(depth) + r#""\"[[""# + &"]".repeat(depth);
    assert_eq!(refusal(nested(64)), None);
    assert_eq!(refusal(nested(65)), Some(Cause::TooLarge));
    assert_eq!(refusal(nested(400_000)), Some(Cause::TooLarge));
    assert_eq!(refusal("{oops".into()), Some(Cause::Invalid));
}

#[test]
fn a_post_is_held_once_and_only_while_someone_has_it_unread() {
    let mut play = Play::new();
    let id = play.send("lead", Draft::post("design", "the text").to("web")).unwrap().id;
    let held = |play: &Play| serde_json::to_string(&play.team).unwrap().matches("the text").count();
    assert_eq!(held(&play), 1);
    play.act("api", "", Action::Acknowledge(Acknowledge { id }));
    assert_eq!((held(&play), play.unread("web")), (1, vec![id]));
    play.apply(&TEAM.replace("name: web", "name: site")).unwrap();
    assert_eq!(held(&play), 0);
}
