use harness::{Run, Stack};
use serde_json::json;

use crate::{TEAM, column, team};

#[test]
fn a_file_saved_on_windows_loads_like_the_clean_one() {
    let team = team();
    let clean = TEAM.replace("  - name: web\n", "  - name: web\n    role: 负责前端界面\n");
    let typed = format!("\u{feff}# 团队\n{clean}").replace("name: web", "name: Web").replace("[pat]", "[PAT]");
    let applied = team.apply(&typed.replace('\n', "\r\n")).json();
    assert_eq!(applied["roster"]["members"][4]["role"], "负责前端界面");
    assert_eq!(applied, team.apply(&clean).json());
}

#[test]
fn bare_agents_are_peers_under_owner() {
    let stack = Stack::shared();
    let bare = "agents:\n  - {name: Backend_Main, role: API, channels: [api]}\n  - {name: qa, role: Tests, channels: [api]}\n\
                channels:\n  - name: api\n";
    assert_eq!(stack.admin(&["team", "apply", &stack.write("bare.yaml", bare)]).json()["team"], "default");

    let team = stack.team(bare);
    team.cli("backend-main", &["post", "api", "v2"]).ok();
    team.cli("Backend_Main", &["tell", "qa", "ready"]).ok();
    team.cli("owner", &["direct", "qa", "test it"]).ok();
    team.cli("owner", &["pair", "qa", "gently"]).ok();
    assert_eq!(column(&team.cli("qa", &["inbox"]).json(), "kind"), ["lateral", "upstream", "peer", "channel"]);
}

#[test]
fn a_bad_file_is_refused_with_its_place_and_changes_nothing() {
    let team = team();
    let before = team.admin(&["log"]).json();
    team.apply(&TEAM.replace("owners: [pat]", "ownres: [pat]")).refused("line 9");
    team.apply(&TEAM.replace("owners: [pat]", "owners: [patt]")).refused("line 9, column 14: there is no member named");
    team.apply(&TEAM.replace("supervisor: chief", "supervisor: api"))
        .refused("line 4, column 17: supervisors form a cycle");
    assert_eq!(team.apply(&TEAM.replace("name: web", "name: wbe")).arg("--dry-run").json()["retired"], json!(["web"]));
    assert_eq!(team.admin(&["log"]).json(), before);
}

#[test]
fn a_new_member_can_be_used_on_return_and_a_retired_one_loses_its_access() {
    let team = team();
    team.cli("web", &["tell", "api", "goodbye"]).ok();
    let applied = team.apply(&TEAM.replace("name: web", "name: site")).json();
    assert_eq!((&applied["added"], &applied["retired"]), (&json!(["site"]), &json!(["web"])));

    team.cli("site", &["tell", "api", "hello"]).ok();
    team.cli("api", &["tell", "site", "welcome"]).ok();
    assert_eq!(column(&team.cli("site", &["inbox"]).json(), "text"), ["welcome"]);
    assert_eq!(column(&team.cli("api", &["inbox"]).json(), "text"), ["goodbye", "hello"]);
    team.cli("web", &["inbox"]).refused("revoked");
    team.apply(TEAM).refused("names are never reused");
    assert_eq!(column(&team.admin(&["log", "--agent", "web", "--kind", "peer"]).json(), "text"), ["goodbye"]);
}
