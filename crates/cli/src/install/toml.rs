//! Codex's `config.toml`.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, table, value};

use super::{SERVER, SERVER_ARGUMENTS};
use crate::connect::PROFILE;

const SECTION: &str = "mcp_servers";

pub fn with_server(text: &str, program: Option<&str>) -> Result<String> {
    let mut config: DocumentMut = text.parse()?;
    let before = config.to_string();
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = config.entry(SECTION).or_insert(Item::Table(unwritten));
    let servers = servers.as_table_like_mut().context("mcp_servers is not a table")?;
    // An entry that its user has pointed at a gateway's own /mcp.
    if servers.get(SERVER).is_some_and(|server| server.get("url").is_some()) {
        return Ok(text.into());
    }
    if let Some(program) = program {
        if !servers.contains_key(SERVER) {
            servers.insert(SERVER, table());
        }
        let server = servers.get_mut(SERVER).and_then(Item::as_table_like_mut);
        let server = server.context("mcp_servers.sideband is not a table")?;
        server.insert("command", value(program));
        server.insert("args", value(Array::from_iter(SERVER_ARGUMENTS)));
        // Codex gives a server only the variables that are named.
        server.insert("env_vars", value(Array::from_iter([PROFILE, "SIDEBAND_URL", "SIDEBAND_TOKEN"])));
    } else {
        servers.remove(SERVER);
    }
    let after = config.to_string();
    Ok(match after == before {
        true => text.into(),
        false if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => after,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_goes_in_once_and_leaves_no_trace() {
        for users in [
            "",
            "# Mine.\nmodel = 'o5'\n\n[mcp_servers.db]\ncommand = 'db'\n",
            "model = 'o5'\r\n",
            "mcp_servers.db.command = 'db'\n",
        ] {
            let installed = with_server(users, Some(r#"/a "b"/sideband"#)).unwrap();
            let config: DocumentMut = installed.parse().unwrap();
            assert_eq!(config[SECTION][SERVER]["command"].as_str(), Some(r#"/a "b"/sideband"#));
            assert_eq!(with_server(&installed, Some(r#"/a "b"/sideband"#)).unwrap(), installed);
            assert_eq!(with_server(&installed, None).unwrap(), users);
        }
    }
}
