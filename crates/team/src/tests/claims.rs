use super::*;
use crate::paths::{alike_at_the_start, clash, normalize, overlap};

pub fn request(path: &str) -> ClaimRequest {
    ClaimRequest { paths: vec![path.into()], reason: "refactoring".into(), ..ClaimRequest::default() }
}

impl Play {
    pub(super) fn claim(&mut self, member: &str, path: &str) -> Result<Seq, Refusal> {
        self.attempt(member, Action::Claim(request(path)))
    }

    pub(super) fn queue(&mut self, member: &str, path: &str) -> Seq {
        self.attempt(member, Action::Claim(ClaimRequest { queue: true, ..request(path) })).unwrap()
    }

    pub(super) fn release(&mut self, member: &str) {
        self.attempt(member, Action::Release(Release::default())).unwrap();
    }

    pub(super) fn holders(&self) -> Vec<&str> {
        self.team.claims().filter(|claim| claim.since.is_some()).map(|claim| &*claim.holder).collect()
    }
}

#[test]
fn paths_overlap_only_if_some_file_is_in_both() {
    for (one, other, expected) in [
        ("src/auth/**", "./src/x/../auth/login.ts", true),
        ("src/auth", "src\\auth\\login.ts", true),
        ("src/auth/", "src/**/*.ts", true),
        ("src/*.{rs,ts}", "src/a?.ts", true),
        ("**/test_*", "src/**/*_auth.py", true),
        (".", "Makefile", true),
        ("src/auth", "src/authors.ts", false),
        ("src/*.rs", "src/**/*.ts", false),
        ("src/*", "src/auth/login.ts", false),
        ("app/[id].tsx", "app/i.tsx", false),
        ("**", "db:staging", false),
    ] {
        let [ones, others] = [one, other].map(|typed| normalize(&[typed.into()]).unwrap());
        let any =
            |ones: &[String], others: &[String]| ones.iter().any(|one| others.iter().any(|other| overlap(one, other)));
        assert_eq!([any(&ones, &others), any(&others, &ones)], [expected; 2], "{one} {other}");
    }
    assert!(clash("src/auth", "**/*.ts") && !clash("src/auth.rs", "**/*.ts"));
    for (typed, cause) in
        [("../x", "outside"), ("/etc/x", "relative"), (" ", "not a path"), (&"{a,b}".repeat(50), "at most 256")]
    {
        refused(normalize(&[typed.into()]), cause);
    }
}

#[test]
fn comparing_paths_that_start_alike_misses_no_clash() {
    let names = ["a", "ab", "a.b", "db:a", "*", "**", "a*", "?b", "*.b"];
    let two_deep = names.iter().flat_map(|first| names.map(|second| format!("{first}/{second}")));
    let mut all = Vec::from_iter(two_deep.chain(names.map(String::from)).chain(["a/a/a".into(), "a/**/a".into()]));
    all.sort();
    for path in &all {
        let only = std::slice::from_ref(path);
        let compared = Vec::from_iter(alike_at_the_start(only, &all).flat_map(|(a, b)| [(a, b), (b, a)]));
        for other in all.iter().filter(|other| clash(path, other)) {
            assert!(compared.contains(&(path, other)), "{path} {other}");
        }
    }
    assert_eq!(alike_at_the_start(&["b/a".into()], &["a/*".into(), "b/b".into()]).count(), 0);
}

#[test]
fn a_queue_is_served_in_order_and_sharers_do_not_overtake_it() {
    let mut play = Play::new();
    let shared = || Action::Claim(ClaimRequest { shared: true, ..request("src") });
    play.attempt("api", shared()).unwrap();
    play.attempt("chief", shared()).unwrap();
    refused(play.claim("web", "src/a.rs"), "api shares \"src\" (claim 2): \"refactoring\"");
    assert_eq!(play.queue("web", "src/a.rs"), play.queue("web", "src/a.rs"));
    play.queue("lead", "src/**");
    refused(play.attempt("pat", shared()), "lead is queued");
    play.attempt("api", shared()).expect("a holder can renew");
    play.release("api");
    play.release("chief");
    assert_eq!(play.holders(), ["web"]);
    play.reads("web", &["You now hold"]);
    refused(
        play.attempt("api", Action::Release(Release { holder: Some("web".into()), ..Release::default() })),
        "only web",
    );
    play.attempt("lead", Action::Release(Release { holder: Some("web".into()), ..Release::default() })).unwrap();
    assert_eq!(play.holders(), ["lead"]);
    play.reads("web", &["lead has released your claim"]);
}

#[test]
fn a_three_hour_claim_outlasts_a_restart_and_its_holder_is_told_of_its_end() {
    let mut play = Play::new();
    play.attempt("api", Action::Claim(ClaimRequest { seconds: Some(3 * 3600), ..request("src") })).unwrap();
    play.claim("api", "src").unwrap();
    play.sight("api", Presence::Offline, false);
    play.wait(30 * MINUTE);
    play.restart(10 * MINUTE);
    play.wait(2 * HOUR + 19 * MINUTE);
    refused(play.claim("web", "src"), "api holds \"src\" for another 60 s");
    play.wait(MINUTE);
    play.reads("api", &["has expired"]);
    play.claim("web", "src").unwrap();
}

#[test]
fn an_outage_frees_no_claim_and_death_does() {
    let mut play = Play::new();
    play.claim("api", "src").unwrap();
    play.sight("api", Presence::Offline, false);
    play.restart(HOUR);
    play.wait(MINUTE);
    play.sight("api", Presence::Working, false);
    play.wait(10 * HOUR);
    play.sight("api", Presence::Offline, false);
    play.wait(119 * SECOND);
    assert_eq!(play.holders(), ["api"]);
    play.wait(SECOND);
    assert!(play.holders().is_empty());
}

#[test]
fn repositories_are_apart_and_the_next_editor_learns_the_last_commit() {
    let mut play = Play::new();
    let in_repository =
        |repository: &str| Action::Claim(ClaimRequest { repository: repository.into(), ..request("src/") });
    play.attempt("api", in_repository("shop")).unwrap();
    play.attempt("web", in_repository("site")).unwrap();
    refused(play.claim("lead", "src/a.rs"), "api holds");
    let release = |path: &str| {
        Action::Release(Release { released: vec![path.into()], commit: "abc1234".into(), ..Release::default() })
    };
    refused(play.attempt("api", release("src/a.rs")), "has claimed only \"src/**\"");
    play.attempt("api", release("src")).unwrap();
    play.attempt("chief", in_repository("shop")).unwrap();
    play.attempt("chief", Action::Release(Release { commit: "0000000".into(), ..Release::default() })).unwrap();
    let behind = |editor, repository| play.team.behind(&name(editor), &["src/a.rs".into()], repository).len();
    assert_eq!([behind("lead", "shop"), behind("lead", "site"), behind("api", "shop")], [2, 0, 1]);
}
