use super::*;

const MEMBERS: [&str; 5] = ["chief", "pat", "lead", "api", "web"];

/// Every allowed cell, as `from>to`, written out from the design rather than computed.
const ALLOWED: [(Verb, Kind, &str); 5] = [
    (Verb::Direct, Kind::Upstream, "chief>lead chief>api chief>web lead>api lead>web"),
    (Verb::Report, Kind::Downstream, "lead>chief api>lead web>lead"),
    (Verb::Pair, Kind::Lateral, "chief>lead pat>api"),
    (Verb::Consult, Kind::Lateral, "lead>chief api>pat"),
    (Verb::Tell, Kind::Peer, "api>web web>api pat>chief chief>pat pat>lead lead>pat pat>api api>pat pat>web web>pat"),
];

fn allows(cells: &str, from: &str, to: &str) -> bool {
    cells.split(' ').any(|cell| cell == format!("{from}>{to}"))
}

#[test]
fn every_cell_of_the_table() {
    let mut play = Play::new();
    for (verb, kind, cells) in ALLOWED {
        for (from, to) in MEMBERS.into_iter().flat_map(|from| MEMBERS.map(|to| (from, to))) {
            let outcome = play.send(from, draft(verb, to));
            assert_eq!(outcome.is_ok(), allows(cells, from, to), "{from} {verb} {to}: {outcome:?}");
            match outcome {
                Ok(message) => assert_eq!((message.kind, &message.to), (kind, &vec![name(to)])),
                Err(refusal) => {
                    assert_eq!(refusal.code, Cause::Forbidden);
                    let advice = refusal.message.split_once("; use ").map_or("", |(_, advice)| advice);
                    for (working, ..) in ALLOWED.iter().filter(|(.., cells)| allows(cells, from, to)) {
                        assert!(advice.contains(working.as_str()), "{refusal} does not offer {working}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_reply_goes_back_on_the_mirror() {
    let mut play = Play::new();
    for (from, verb, to, mirror) in [
        ("chief", Verb::Direct, "api", Kind::Downstream),
        ("api", Verb::Report, "lead", Kind::Upstream),
        ("pat", Verb::Pair, "api", Kind::Lateral),
        ("api", Verb::Consult, "pat", Kind::Lateral),
        ("api", Verb::Tell, "web", Kind::Peer),
    ] {
        let original = play.send(from, draft(verb, to)).unwrap();
        let reply = play.send(to, Draft::reply(original.id, "yes")).unwrap();
        assert_eq!((reply.kind, &reply.to), (mirror, &vec![name(from)]));
        assert_eq!(play.send(from, Draft::reply(reply.id, "good")).unwrap().kind, original.kind);
    }
}

#[test]
fn only_a_recipient_replies_and_never_to_an_alert() {
    let mut play = Play::new();
    let report = play.send("api", Draft::new(Verb::Report, "done")).unwrap();
    assert_eq!(play.send("web", Draft::reply(report.id, "redo it")).unwrap_err().code, Cause::NotFound);
    let alert = play.send("api", Draft::new(Verb::Alert, "disk full")).unwrap();
    assert_eq!((alert.kind, &alert.to), (Kind::Alert, &vec![name("lead")]));
    assert!(play.send("lead", Draft::reply(alert.id, "ok")).unwrap_err().message.contains("`ack"));
}

#[test]
fn a_former_supervisor_cannot_direct_by_replying() {
    let mut play = Play::new();
    let report = play.send("api", Draft::new(Verb::Report, "done")).unwrap();
    play.apply(&TEAM.replace("supervisor: lead", "supervisor: chief")).unwrap();
    let refusal = play.send("lead", Draft::reply(report.id, "redo it")).unwrap_err();
    assert!(refusal.message.ends_with("lead does not supervise api; use `tell`"), "{refusal}");
}

#[test]
fn a_post_reaches_subscribers_and_targets_but_not_its_author() {
    let mut play = Play::new();
    assert_eq!(play.send("lead", Draft::post("design", "v2")).unwrap().to, [name("api")]);
    let targeted = play.send("lead", Draft::post("Design", "v3").to("web")).unwrap();
    assert_eq!(targeted.to, [name("api"), name("web")]);
    let reply = play.send("web", Draft::reply(targeted.id, "seen")).unwrap();
    assert_eq!((reply.kind, &reply.target_agents), (Kind::Channel, &vec![name("lead")]));
}

#[test]
fn a_channel_refuses_outsiders_and_other_event_types() {
    let mut play = Play::new();
    let typed = |event: &str| Draft { event_type: Some(event.into()), ..Draft::post("review", "ok") };
    assert!(play.send("api", typed("approve")).is_ok());
    for (from, draft, cause) in [
        ("web", typed("approve"), "web is not a member"),
        ("api", typed("approve").to("web"), "web is not a member"),
        ("api", typed("merge"), "only the event types approve"),
        ("api", Draft::post("review", "ok"), "only the event types approve"),
        ("api", Draft::post("reveiw", "ok"), "did you mean review?"),
        ("api", draft(Verb::Tell, "wbe"), "web"),
        ("web", Draft::new(Verb::Consult, "?"), "no human owner"),
        ("chief", Draft::new(Verb::Report, "?"), "no supervisor"),
    ] {
        let refusal = play.send(from, draft).unwrap_err();
        assert!(refusal.message.contains(cause), "{refusal}");
    }
}

#[test]
fn a_name_is_never_reused_and_its_credentials_end_with_it() {
    let mut play = Play::new();
    let credential = crate::orders::token_for(&name("web"), "h".into());
    play.input("", Request::Control(Order::Issue(credential)));
    assert!(play.team.credential("h").is_some());
    play.apply(&TEAM.replace("name: web", "name: site")).unwrap();
    assert!(play.team.credential("h").is_none());
    assert!(play.send("web", draft(Verb::Tell, "api")).unwrap_err().message.contains("has left"));
    assert!(play.apply(TEAM).unwrap_err().message.contains("never reused"));
}
