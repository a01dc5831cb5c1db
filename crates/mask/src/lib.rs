//! Takes credentials out of activity. Clients do so before it leaves the agent's host, and gateways again for clients
//! that did not.
//!
//! The rules are those of gitleaks, and a few of our own for commands and prose. Each is compiled only once a text has
//! one of its keywords, so that a short-lived hook pays for two or three.

mod pairs;

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use protocol::{Step, api::MaskRule as Rule};
use regex::bytes::{Regex, RegexBuilder};

use crate::pairs::Pairs;

const MASK: &str = "[masked]";
/// A status is made from the start of each text, so the rest need not travel.
const KEPT_BYTES: usize = 4000;
/// How far past what is kept the search goes: a credential cut in half would not be recognised.
const OVERLAP_BYTES: usize = 4000;

const GITLEAKS: &[Rule] = include!(concat!(env!("OUT_DIR"), "/gitleaks.rs"));

macro_rules! rule {
    ($keywords:expr, $($part:expr),+) => {
        Rule { pattern: concat!($($part),+), keywords: &$keywords, needs_digit: false }
    };
}
macro_rules! name {
    () => {
        r"(?:passw(?:or)?d|passphrase|[_-]pass|pwd|secret|token|credentials?|user\.info|(?:api|access|account|secret|private)[_ -]?key)"
    };
}
macro_rules! value {
    () => {
        r#"("[^"\n]*"|'[^'\n]*'|\\"[^"\n]*"|["']?[^\s"']+)"#
    };
}
const NAMES: [&str; 7] = ["pass", "pwd", "secret", "token", "credential", "user.info", "key"];

/// gitleaks looks for random strings in source code. People also type short passwords into commands and sentences.
const OWN: &[Rule] = &[
    rule!(NAMES, "(?i)", name!(), r#"[\\"'`\]*]*[ \t]*(?:=>|:=|[=:])\**[ \t]*"#, value!()),
    rule!(["pass"], r"(?:\bPASS|\bpass)=", value!()),
    rule!(["--"], "(?i)--[a-z-]*", name!(), r"[ \t]+", value!()),
    rule!(
        NAMES,
        "(?i)",
        name!(),
        r#"[ \t]+(?:(?:(?:for|of|on|to)(?:[ \t]+\S+){1,3}?[ \t]+)?(?:is:?|to)[ \t]+)?(["'`][^\s"'`]+["'`]|\S{3,}[0-9!@#$%^&*]\S*|[0-9]\S{5,})"#
    ),
    rule!(["identified by"], r"(?i)identified by[ \t]+", value!()),
    rule!(NAMES, "(?i)", name!(), r#"["']?\s+value:[ \t]*"#, value!()),
    rule!(
        ["密码", "密钥", "口令", "パスワード", "비밀번호", "passwort", "contraseña", "mot de passe", "senha", "ароль"],
        r"(?i)(?:密码|密钥|口令|パスワード|비밀번호|passwort|contraseña|mot de passe|senha|ароль)",
        r" *(?:是|为|は|는|：|[:=]|ist |es |est |é )+ *([!-~]{4,})"
    ),
    rule!(["密码", "密钥", "口令"], r"(?:密码|密钥|口令) +([!-~]{4,})"),
    rule!(["cookie"], r#"(?i)\bcookie\\?["']?:[ \t]*\\?["']?([^\s"'=]+=[^\n"']+)"#),
    rule!(["sig=", "signature="], r"(?i)[?&](?:sig|[\w-]*signature)=([^\s&]+)"),
    rule!(["auth=("], r"auth=\([^,\n]*,[ \t]*", value!()),
    rule!(["@tcp(", "sqlplus"], r"(?:\w:([^\s:]+)@tcp\(|sqlplus[^\n/]*/(\S+))"),
    rule!(
        ["stdin", "sudo -s", "passwd", "with-token"],
        r"\b(?:echo|printf)[ \t]+([^\n|]+)\|[^\n|]*(?:password-stdin|sudo -S|passwd|with-token)"
    ),
    rule!(["secret set"], r"secret set\b[^\n|;&]*\s(?:--body|--value|-b)[ \t=]+", value!()),
    rule!(
        ["pass"],
        r"(?:\s-\w*(?:store|key)pass[ \t]+|\spass:|\bhtpasswd[ \t]+-\w*b\w*[ \t]+\S+[ \t]+\S+[ \t]+)",
        value!()
    ),
    rule!(["sqlcmd", "zip", "ldap"], r"(?:(?:sqlcmd|zip)\b[^\n|;&]*?\s-P|\bldap\w+[^\n|;&]*?\s-w)[ \t]*", value!()),
    rule!(
        ["bearer", "authorization"],
        r#"(?i)(?:\bbearer|\bauthorization[\\"'\]]*[ \t]*[:=,][\\"' \t]*(?:basic|token))[ \t]+([\w.~+/=-]{12,})"#
    ),
    rule!([" -u", "--user"], r#"(?:\s-u|--user)[ \t=]*["']?[^\s:"']+:([^\s"']+)"#),
    rule!(["mysql", "mariadb"], r"\b(?:mysql|mariadb)\w*\b[^\n|;&]*\s-p", value!()),
    rule!(
        ["sshpass", "login", "mongo", "redis-cli"],
        r"(?:(?:sshpass|\blogin|\bmongo(?:sh|dump|restore)?)\b[^\n|;&]*?\s-p|redis-cli\b[^\n|;&]*?\s-a)[ \t]*",
        value!()
    ),
    rule!(["://"], r"://[^\s:/@]*:([^\s/]+|[0-9]*[^\s/0-9]\S*)@"),
    rule!(["sba_", "sbh_", "sbi_", "sbw_", "sbx_"], r"\bsb[ahiwx]_[a-z0-9_-]{40,}"),
    rule!(
        ["sk-", "hf_", "npm_", "glpat-", "pypi-", "ghp_", "gsk_", "whsec_", "hvs.", "xai-"],
        r"\b(?:sk-|hf_|npm_|glpat-|pypi-|ghp_|gsk_|whsec_|hvs\.|xai-)[\w-]{20,}"
    ),
    rule!(["private key"], r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:END [A-Z ]*-----|$)"),
];

static COMPILED: [OnceLock<Regex>; OWN.len() + GITLEAKS.len()] = [const { OnceLock::new() }; _];

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    OWN.iter().chain(GITLEAKS)
}

/// Masks every text in a step, and cuts it to what a status can use.
pub fn step(mut step: Step) -> Step {
    step.texts_mut().into_iter().for_each(|own| *own = text(own));
    step
}

/// The start of `text`, with its credentials masked.
pub fn text(text: &str) -> String {
    // Colours would stand between a name and its value.
    static COLOUR: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new("\x1b\\[[0-9;]*m").expect("it is valid"));
    let text = &*if text.contains('\x1b') { COLOUR.replace_all(text, "") } else { text.into() };
    let kept = text.floor_char_boundary(KEPT_BYTES);
    let mut secrets = find(&text[..text.floor_char_boundary(KEPT_BYTES + OVERLAP_BYTES)]);
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut done) = (String::new(), 0);
    for secret in secrets.into_iter().take_while(|secret| secret.start < kept) {
        if secret.start > done || masked.is_empty() {
            masked.extend([&text[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    masked += &text[done.min(kept)..kept];
    if done.max(kept) < text.len() { masked + "…" } else { masked }
}

fn find(text: &str) -> Vec<Range<usize>> {
    let (lowercase, mut secrets) = (text.to_ascii_lowercase(), Vec::new());
    let pairs = Pairs::of(&lowercase);
    for (rule, compiled) in rules().zip(&COMPILED) {
        if !rule.keywords.iter().any(|keyword| pairs.allow(keyword) && lowercase.contains(keyword)) {
            continue;
        }
        for found in compiled.get_or_init(|| compile(rule)).captures_iter(text.as_bytes()) {
            let groups = found.iter().skip(1).flatten().map(|group| group.range());
            let span = groups.reduce(|all, group| all.start.min(group.start)..all.end.max(group.end));
            let span = span.unwrap_or(found.get_match().range());
            let secret = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
            let has_digit = text[secret.clone()].contains(|character: char| character.is_ascii_digit());
            let is_masked =
                text[secret.clone()].strip_prefix(MASK).is_some_and(|rest| !rest.contains(char::is_alphanumeric));
            if (has_digit || !rule.needs_digit) && !is_masked {
                secrets.push(secret);
            }
        }
    }
    secrets
}

/// Without Unicode classes, as the rules were written, which also compiles many times faster.
fn compile(rule: &Rule) -> Regex {
    RegexBuilder::new(rule.pattern).unicode(false).build().expect("a test compiles every rule")
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOM: &str = "Zq81hT0pLm4vXw92KcRb7NsYe5UaJd36GfOi";

    #[track_caller]
    fn assert_masks(secret: &str, around: &str) {
        let masked = text(&around.replace("{}", secret));
        let start = &secret[secret.len().saturating_sub(12)..];
        assert!(!masked.contains(start) && masked.contains(MASK), "{masked}");
        assert_eq!(text(&masked), masked, "a gateway masks it a second time");
    }

    #[test]
    fn every_rule_compiles() {
        assert!(rules().map(compile).count() > 200);
    }

    #[test]
    fn a_password_is_known_by_what_stands_before_it() {
        for around in [
            "export DB_PASSWORD={}",
            r#"{"api_key": "a b {}"}"#,
            r#"curl -d "{\"password\": \"{}\"}""#,
            "deploy --auth-token {} --now",
            "the password is {}, I think",
            "log in with password {}",
            "数据库密码是{}，别外传",
            "curl -u admin:{} localhost",
            "mysql -uroot -p{} shop",
            "docker login -u ci -p {} registry",
            "psql postgres://app:{}@db/shop",
            "redis://:{}@cache",
            "the password is: {}",
            "the password for the staging database is {}",
            "os.environ['DB_PASSWORD'] = '{}'",
            "PASS={} make deploy",
            "**Password:** {}",
            "'password' => '{}'",
            "password := \"{}\"",
            "postgres://app:ab/{}@db/shop",
            "- name: DB_PASSWORD\n  value: {}",
            "\x1b[32mpassword\x1b[0m=\x1b[33m{}\x1b[0m",
            "echo '{}' | docker login --password-stdin",
            "gh secret set DEPLOY_KEY --body {}",
            "curl -H 'Cookie: session={}'",
            "root:{}@tcp(db:3306)/shop",
            "keytool -list -storepass {}",
            "Das Passwort ist {}",
            "CREATE USER app IDENTIFIED BY '{}'",
        ] {
            assert_masks("hunter2!", around);
        }
    }

    #[test]
    fn a_key_is_known_by_its_shape_wherever_it_stands() {
        for secret in [
            format!("ghp_{RANDOM}"),
            format!("sk-ant-api03-{RANDOM}"),
            format!("AIza{}", &RANDOM[..35]),
            format!("xox{}-1234567890-1234567890123-{}", "b", &RANDOM[..24]),
            format!("sk_{}_{}", "live", &RANDOM[..24]),
            format!("AKIA{}", "Q7LM4VXW2KCRB5NS"),
            format!("ey{RANDOM}.ey{RANDOM}.{RANDOM}"),
            format!("sba_shop_12_{}", "ab".repeat(24)),
            format!("-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}"),
        ] {
            for around in ["{}", "use {}, then push", "(用 {}）"] {
                assert_masks(&secret, around);
            }
        }
        assert_masks(RANDOM, "{'Authorization': 'Basic {}'}");
        assert_masks(RANDOM, "curl -H 'Authorization: Bearer {}'");
        assert_masks(&format!("{RANDOM}+/{RANDOM}=="), "AccountName=shop;AccountKey={};");
    }

    #[test]
    fn a_key_across_the_cut_is_masked_and_the_rest_is_dropped() {
        let masked = text(&format!("{} ghp_{RANDOM} {}", "x".repeat(KEPT_BYTES - 15), "长".repeat(100_000)));
        assert!(masked.ends_with("x [masked]…"), "{}", &masked[KEPT_BYTES - 30..]);
    }

    #[test]
    fn talk_about_credentials_is_left_alone() {
        for plain in [
            "Add password reset and token refresh",
            "the password is wrong",
            "max_tokens: 500",
            "http://localhost:3000/@scope/package",
            "--- PASS: TestOrders",
            "commit 9fafceb7ae33",
            "src/auth/api_keys.rs",
            "mkdir -p src/login && cargo test -p auth",
            "auth: refresh-tokens-everywhere",
        ] {
            assert_eq!(text(plain), plain);
        }
    }
}
