use super::*;

impl Play {
    fn spawn(&mut self, by: &str, worker: &str) -> Result<Seq, Refusal> {
        self.attempt(
            by,
            Action::Spawn(Spawn { name: worker.into(), role: "helps".into(), hash: format!("{worker:0>64}") }),
        )
    }

    fn retire(&mut self, by: &str, worker: &str) -> Result<Seq, Refusal> {
        self.attempt(by, Action::Retire(Retire { name: worker.into() }))
    }

    fn supervisor(&self, member: &str) -> &str {
        self.team.member(member).unwrap().supervisor.as_ref().unwrap()
    }
}

#[test]
fn a_spawned_agent_outlasts_the_file_and_its_supervisor() {
    let mut play = Play::new();
    play.spawn("web", "w1").unwrap();
    play.spawn("w1", "w2").unwrap();
    play.apply(TEAM).unwrap();
    assert_eq!(play.send("w1", Draft::new(Verb::Report, "done")).unwrap().to, [name("web")]);
    assert!(
        play.send("w2", Draft::post("design", "hi")).is_ok() && play.send("w2", Draft::post("review", "hi")).is_err()
    );

    play.apply(&TEAM.replace("name: web", "name: site")).unwrap();
    assert_eq!([play.supervisor("w1"), play.supervisor("w2")], ["lead", "w1"]);
    play.retire("chief", "w1").unwrap();
    assert_eq!(play.supervisor("w2"), "lead");
    assert!(play.team.credential(&format!("{:0>64}", "w1")).is_none());
}

#[test]
fn spawning_and_retiring_stay_within_authority_and_quota() {
    let mut play = Play::new();
    play.apply(&format!("{}limits: {{spawned: 1}}", TEAM.replace("name: api", "name: api\n    groups: [auditors]")))
        .unwrap();
    play.spawn("web", "w1").unwrap();
    for (refused, cause) in [
        (play.spawn("web", "w2"), "limits.spawned (1)"),
        (play.retire("api", "w1"), "does not supervise"),
        (play.retire("lead", "web"), "in the team file"),
        (play.retire("web", "w1").and_then(|_| play.spawn("web", "w1")), "never reused"),
        (play.spawn("web", "Chief"), "is taken"),
        (play.spawn("web", "auditors"), "is taken"),
    ] {
        assert!(refused.as_ref().unwrap_err().message.contains(cause), "{refused:?}");
    }
}

#[test]
fn an_invitation_works_once_until_it_expires_or_is_revoked() {
    let mut play = Play { now: 0, ..Play::new() };
    for hash in ["used", "late", "revoked"] {
        let member = name(if hash == "revoked" { "web" } else { "api" });
        play.order(Order::Invite(Invitation {
            member,
            hash: hash.into(),
            expires_at: 1000,
            signs_in: false,
            read_only: false,
        }));
    }
    play.order(Order::Revoke(Revocation { member: name("web"), only: None, except: None }));
    let mut redeems = |invitation: &str, now| {
        play.now = now;
        let redemption = Redemption { invitation: invitation.into(), credential: "token".into() };
        play.order(Order::Redeem(redemption)).verdict.refusal.is_none()
    };
    assert_eq!(
        [redeems("used", 0), redeems("used", 0), redeems("revoked", 0), redeems("late", 1000)],
        [true, false, false, false]
    );
    assert_eq!(play.team.credential("token").unwrap().member, name("api"));
}

#[test]
fn a_team_restored_under_another_prefix_grants_nothing_to_the_originals_users() {
    let ([original, copy], mut play) =
        (["live", "copy"].map(|prefix| Topics::new(&name(prefix), &name("shop"))), Play::new());
    let kafka_user = Some(original.kafka_user(&name("api"), "1"));
    play.order(Order::Issue(Credential { kafka_user, ..crate::orders::token_for(&name("api"), "0".repeat(64)) }));
    assert!(!crate::Plan::of_team(&play.team, &original).grants.is_empty());
    assert!(crate::Plan::of_team(&play.team, &copy).grants.is_empty());
}
