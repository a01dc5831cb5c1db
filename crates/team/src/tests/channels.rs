use super::*;

const TYPED: &str = "
agents:
  - {name: api, groups: [builders], channels: [api, news]}
  - {name: web, channels: [api, news]}
channels:
  - {name: news, posters: [owner]}
  - name: api
    events:
      - note
      - name: changed
        posters: [builders]
        schema: {type: object, required: [path], properties: {path: {type: string, pattern: '^/'}}}
";

fn changed(payload: Option<&str>) -> Draft {
    Draft {
        event_type: Some("changed".into()),
        payload: payload.map(|json| Payload(json.into())),
        ..Draft::post("api", "v2")
    }
}

#[test]
fn a_post_is_held_to_its_channels_rules_and_numbered() {
    let mut play = Play::with(TYPED);
    refused(play.send("api", Draft::post("news", "hi")), "only owner may post");
    refused(play.send("web", changed(Some(r#"{"path": "/a"}"#))), "only builders may post changed");
    refused(play.send("api", changed(Some(r#"{"path": "a"}"#))), "at /path");
    refused(play.send("api", changed(None)), "there is none");
    let sequence = |play: &mut Play| play.send("api", changed(Some(r#"{"path": "/a"}"#))).unwrap().sequence;
    assert_eq!(
        [sequence(&mut play), play.send("owner", Draft::post("news", "hi")).unwrap().sequence, sequence(&mut play)],
        [1, 1, 2].map(Some)
    );
}

#[test]
fn a_summary_closes_only_a_whole_series_and_only_it_wakes() {
    let mut play = Play::new();
    let mut send = |number| {
        play.send(
            "api",
            Draft { part: Some(Part { series: "log".into(), number, total: 3 }), ..Draft::new(Verb::Report, "text") },
        )
    };
    assert!(!send(Some(1)).unwrap().wakes(&name("lead")));
    send(Some(3)).unwrap();
    refused(send(None), "lacks the parts 2 of 3");
    refused(send(Some(4)), "numbered from 1");
    send(Some(2)).unwrap();
    assert!(send(None).unwrap().wakes(&name("lead")));
    send(Some(2)).unwrap();
}

#[test]
fn a_schema_that_could_hold_up_the_router_is_refused() {
    let ladder: Vec<_> = (1..30)
        .map(|at| {
            format!(r##""d{at}": {{"allOf": [{{"$ref": "#/$defs/d{0}"}}, {{"$ref": "#/$defs/d{0}"}}]}}"##, at - 1)
        })
        .collect();
    let ladder = format!(r##"{{"$defs": {{"d0": {{}}, {}}}, "$ref": "#/$defs/d29"}}"##, ladder.join(", "));
    for schema in [
        &*ladder,
        r##"{"$ref": "#"}"##,
        r##"{"$defs": {"a": {}, "%61": {}}, "$ref": "#/$defs/%61"}"##,
        r#"{"$ref": "http://example.com/schema"}"#,
        r#"{"type": "thing"}"#,
    ] {
        assert!(crate::schema::compile(&Payload(schema.into())).is_err(), "{schema}");
    }
    assert!(
        crate::schema::compile(&Payload(
            r##"{"$defs": {"a": {"type": "string"}}, "items": {"$ref": "#/$defs/a"}}"##.into()
        ))
        .is_ok()
    );
}
