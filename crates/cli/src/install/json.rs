//! Settings in JSON, which users also write with comments and trailing commas.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode},
    json,
};

use super::{SERVER, SERVER_ARGUMENTS};
use crate::harness::Harness;

/// The hook gives up long before this by itself.
const TIMEOUT_SECONDS: u32 = 3;
const WAIT_SECONDS: u32 = 7 * 24 * 60 * 60;

/// `text` with the hooks that run `program`, and none of Sideband's besides.
pub fn with_hooks(text: &str, harness: Harness, program: Option<&str>) -> Result<String> {
    let command = program.map(|program| shlex::try_join([program, "hook", harness.word()])).transpose()?;
    edit_section(text, "hooks", command.is_some(), |hooks| {
        for event in harness.events() {
            let wanted = command.as_ref().map(|command| group(harness, event, command));
            if wanted.is_none() && hooks.get(event).is_none() {
                continue;
            }
            let groups = hooks.array_value_or_create(event).with_context(|| format!("hooks.{event} is not a list"))?;
            // Left in its place if it is right: Codex's trust goes by a hook's place.
            let is_wanted = |group: &CstNode| wanted.as_ref().is_some_and(|wanted| is_same(group, wanted));
            if groups.elements().iter().any(is_wanted) {
                continue;
            }
            let had_own = remove_own(&groups, harness, program);
            match wanted {
                Some(wanted) => drop(groups.append(wanted)),
                None if had_own && groups.elements().is_empty() => remove(hooks, event),
                None => {}
            }
        }
        Ok(())
    })
}

pub fn with_server(text: &str, program: Option<&str>) -> Result<String> {
    edit_section(text, "mcpServers", program.is_some(), |servers| {
        // An entry that its user has pointed at a gateway's own /mcp.
        if servers.object_value(SERVER).is_some_and(|server| server.get("url").or(server.get("httpUrl")).is_some()) {
            return Ok(());
        }
        let Some(program) = program else {
            remove(servers, SERVER);
            return Ok(());
        };
        // What its user has added to the entry stays.
        let server = servers.object_value_or_set(SERVER);
        for (key, value) in [("command", CstInputValue::from(program)), ("args", SERVER_ARGUMENTS.to_vec().into())] {
            match server.get(key) {
                Some(old) if old.value().is_some_and(|old| is_same(&old, &value)) => {}
                Some(old) => old.set_value(value),
                None => drop(server.append(key, value)),
            }
        }
        Ok(())
    })
}

/// The setting that turns all hooks off, if it does.
pub fn hooks_switch(text: &str) -> Option<&'static str> {
    let settings = CstRootNode::parse(text, &ParseOptions::default()).ok()?.to_serde_value()?;
    let switches = [
        ("disableAllHooks", settings["disableAllHooks"] == true),
        ("hooksConfig.enabled", settings["hooksConfig"]["enabled"] == false),
    ];
    switches.into_iter().find_map(|(name, is_off)| is_off.then_some(name))
}

/// Changes one object at the top of a file. What that leaves empty goes, down to the text itself.
fn edit_section(text: &str, key: &str, adds: bool, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &strict)?;
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    if !adds && settings.object_value(key).is_none_or(|section| section.properties().is_empty()) {
        return Ok(text.into());
    }
    let section = settings.object_value_or_create(key).with_context(|| format!("{key} is not an object"))?;
    change(&section)?;
    if section.properties().is_empty() {
        remove(&settings, key);
    }
    let text = root.to_string();
    Ok(if text.split_whitespace().collect::<String>() == "{}" { String::new() } else { text })
}

fn group(harness: Harness, event: &str, command: &str) -> CstInputValue {
    let timeout = if harness == Harness::Gemini { TIMEOUT_SECONDS * 1000 } else { TIMEOUT_SECONDS };
    let mut handlers = vec![json!({ "type": "command", "command": command, "timeout": timeout })];
    if harness == Harness::Claude && ["SessionStart", "Stop", "StopFailure", "Notification"].contains(&event) {
        let command = format!("{command} --wait");
        handlers.push(json!({ "type": "command", "command": command, "timeout": WAIT_SECONDS, "asyncRewake": true }));
    }
    json!({ "hooks": handlers })
}

/// Says whether there were any.
fn remove_own(groups: &CstArray, harness: Harness, program: Option<&str>) -> bool {
    let is_own = |handler: &CstNode| {
        let words = handler.to_serde_value().and_then(|handler| shlex::split(handler["command"].as_str()?));
        let Some([path, verb, word, ..]) = words.as_deref() else { return false };
        let is_named = Path::new(path).file_name().is_some_and(|name| name.to_string_lossy().starts_with(SERVER));
        (is_named || Some(&**path) == program) && verb == "hook" && word == harness.word()
    };
    let mut any = false;
    for group in groups.elements() {
        let handlers = group.as_object().and_then(|group| group.array_value("hooks"));
        let (own, others): (Vec<_>, Vec<_>) = handlers.iter().flat_map(CstArray::elements).partition(is_own);
        any |= !own.is_empty();
        if others.is_empty() && !own.is_empty() { group.remove() } else { own.into_iter().for_each(CstNode::remove) }
    }
    any
}

fn is_same(node: &CstNode, value: &CstInputValue) -> bool {
    let root = CstRootNode::parse("", &ParseOptions::default()).expect("nothing is a valid file");
    root.set_value(value.clone());
    root.to_serde_value() == node.to_serde_value()
}

fn remove(object: &CstObject, key: &str) {
    object.get(key).into_iter().for_each(|property| property.remove());
}

#[cfg(test)]
mod tests {
    use super::*;

    const USERS: &str = r#"{
  // Mine.
  "model": "opus",
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say done" }] }
    ]
  }
}
"#;

    #[test]
    fn hooks_go_in_once_follow_the_program_and_leave_no_trace() {
        let with = |text: &str, program| with_hooks(text, Harness::Claude, program).unwrap();
        let installed = with(USERS, Some("/my tools/sideband"));
        assert!(installed.contains("// Mine.") && installed.contains("'/my tools/sideband' hook claude --wait"));
        assert_eq!(with(&installed, Some("/my tools/sideband")), installed);
        assert_eq!(with(&installed, Some("/bin/sideband")), with(USERS, Some("/bin/sideband")));
        assert_eq!(with(&installed, None), USERS);
        assert_eq!(with(&with("", Some("/bin/sideband")), None), "");
    }

    #[test]
    fn a_users_own_http_entry_is_left_alone() {
        let own = r#"{"mcpServers": {"sideband": {"httpUrl": "http://gateway/mcp"}}}"#;
        assert_eq!([Some("sideband"), None].map(|program| with_server(own, program).unwrap()), [own, own]);
    }

    #[test]
    fn a_section_of_another_shape_is_never_overwritten() {
        for text in [r#"{"hooks": []}"#, r#"{"hooks": {"Stop": {}}}"#, "[]", r#"{"a": 1 "b": 2}"#] {
            assert!(with_hooks(text, Harness::Codex, Some("sideband")).is_err(), "{text}");
        }
    }
}
