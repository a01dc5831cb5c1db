//! Turns the gitleaks rules that `secrets_scanner` carries into a table. Parsing and compiling them all at run time
//! would take a hundred times as long as a hook may.

use std::{env, fmt::Write, fs, path::Path};

use toml_edit::DocumentMut;

/// gitleaks wants a quote or a space after a secret. In prose a comma or a bracket is as likely.
const TERMINATOR: &str = r#"(?:[\x60'"\s;]|\\[nr]|$)"#;
const REST_OF_WORD: &str = r"([\w+/=-]*)";
/// Only widens the match, which is not what gets masked, and is slow to compile.
const LEAD_IN: &str = r"[\w.-]{0,50}?";

fn main() {
    let bundle: DocumentMut = secrets_scanner::rules::BUNDLED_RULES.parse().expect("the bundle is TOML");
    let mut table = String::from("&[\n");
    for rule in bundle["rules"].as_array_of_tables().expect("the bundle has rules") {
        let id = rule["id"].as_str().expect("a rule has an id");
        // Kingfisher's rules also match hosts and user names, and those with a path are about files.
        if id.starts_with("kingfisher.") || rule.contains_key("path") {
            continue;
        }
        let mut pattern = rule["regex"].as_str().expect("a rule has a pattern").replace(LEAD_IN, "");
        if let Some(secret) = pattern.strip_suffix(TERMINATOR) {
            pattern = [secret, REST_OF_WORD].concat();
        }
        let keywords = rule["keywords"].as_array().expect("a rule has keywords");
        let keywords: Vec<_> = keywords.iter().filter_map(|word| word.as_str()).map(str::to_lowercase).collect();
        let needs_digit = id.starts_with("generic");
        writeln!(table, "Rule {{ pattern: {pattern:?}, keywords: &{keywords:?}, needs_digit: {needs_digit} }},")
            .unwrap();
    }
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("gitleaks.rs"), table + "]").unwrap();
    println!("cargo:rerun-if-changed=build.rs");
}
