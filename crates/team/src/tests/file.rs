use super::*;
use crate::file::parse;

fn problem(yaml: &str) -> String {
    parse(yaml, &Limits::default()).unwrap_err().to_string()
}

#[test]
fn a_file_as_people_save_it_loads_like_the_clean_one() {
    let clean = TEAM.replace("  - name: web", "  - name: web\n    role: |\n      前端\n      界面");
    for variant in [
        format!("\u{feff}{}", clean.trim_start()),
        clean.replace('\n', "\r\n"),
        format!("# 团队文件\n---{clean}"),
        clean.replace("name: lead", "name: LEAD").replace("[pat]", "[Pat]").replace("name: design", "name: Design"),
        clean.replace("channels: [design]", "channels: [design, design]\n    watches:\n    owners: []"),
    ] {
        assert_eq!(roster(&variant), roster(&clean), "{variant}");
    }
    assert_eq!(roster(&clean).member("web").unwrap().role, "前端\n界面\n");
}

#[test]
fn bare_agents_are_peers_under_owner() {
    let yaml =
        "agents:\n- {name: Backend_Main, role: API, channels: [api]}\n- {name: no, channels: [api]}\nchannels: [api]";
    let mut play = Play::default();
    play.apply(yaml).unwrap();
    assert_eq!(play.send("no", draft(Verb::Tell, "backend-main")).unwrap().kind, Kind::Peer);
    assert_eq!(play.send("owner", draft(Verb::Direct, "no")).unwrap().kind, Kind::Upstream);
    assert_eq!(play.send("owner", draft(Verb::Pair, "no")).unwrap().kind, Kind::Lateral);
    assert_eq!(play.send("no", Draft::post("api", "v2")).unwrap().to, [name("backend-main")]);
}

#[test]
fn a_mistake_is_refused_with_its_place() {
    for (right, wrong, line, cause) in [
        ("supervisor: chief", "superviser: chief", 6, "superviser"),
        ("team: shop", "teams: shop", 2, "teams"),
        ("supervisor: chief", "supervisor: cheif", 6, "did you mean chief?"),
        ("supervisor: chief", "supervisor: web", 6, "cycle: lead -> web -> lead"),
        ("supervisor: chief", "supervisor: lead", 6, "cycle: lead -> lead"),
        ("owners: [pat]", "owners: [lead]", 11, "only a human"),
        ("name: web", "name: API", 13, "already a member named api"),
        ("name: web", "name: 前端", 13, "not a valid name"),
        ("channels: [design]", "channels: [desing]", 15, "did you mean design?"),
        ("[chief, pat]", "[chief, pat, a.b]", 3, "not a valid name"),
    ] {
        let problem = problem(&TEAM.replace(right, wrong));
        assert!(problem.contains(&format!("line {line}")) && problem.contains(cause), "{problem}");
    }
    assert!(problem("# nothing\n").contains("no members"));
}

#[test]
fn the_member_limit_counts_the_default_owner() {
    let agents = |count| (0..count).fold("agents:\n".to_owned(), |yaml, index| yaml + &format!("- name: a{index}\n"));
    assert_eq!(roster(&agents(999)).members.len(), 1000);
    assert!(problem(&agents(1000)).contains("max-members (1000)"));
}
