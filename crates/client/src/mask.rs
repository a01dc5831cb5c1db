//! Taking credentials out of activity before it leaves the agent's host.

use std::sync::LazyLock;

use leakguard::{Kind, Mask, Redactor};
use protocol::{Step, text::clip};
use regex::Regex;

const MASK: &str = "[masked]";
/// A status is made from the start of each text, so the rest need not travel.
const KEPT_CHARS: usize = 2000;

/// Credentials known by their own shape.
static SHAPES: LazyLock<Redactor> = LazyLock::new(|| {
    use Kind::*;
    let kinds = [
        AwsAccessKey,
        AzureConnectionString,
        DiscordToken,
        GitHubToken,
        GoogleApiKey,
        Jwt,
        OpenAiKey,
        PrivateKey,
        SlackToken,
        StripeKey,
        TelegramToken,
        UrlCredentials,
    ];
    Redactor::only(&kinds).mask(Mask::fixed(MASK))
});

/// Credentials known by what stands before them, which is the first group and is kept.
static CONTEXTS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    const NAME: &str = r"(?:password|passwd|passphrase|pwd|secret|token|credentials?|user\.info|(?:api|access|secret|private)[_-]?key)";
    const VALUE: &str = r#"(?:"[^"\n]*"|'[^'\n]*'|[^\s"']+)"#;
    [
        format!(r#"(?i)({NAME}["']?[ \t]*[=:][ \t]*){VALUE}"#),
        format!(r"(?i)(--[a-z-]*{NAME}[ \t]+){VALUE}"),
        r"(?i)(\b(?:password|passphrase)[ \t]+is[ \t]+)\S*[0-9_!@#$%^&*]\S*".into(),
        r"(?i)(\bbearer[ \t]+|\bauthorization:[ \t]*(?:basic|token)[ \t]+)[\w.~+/=-]{12,}".into(),
        r#"((?:\s-u|--user)[ \t]+["']?[^\s:"']+:)[^\s"']+"#.into(),
        r"()\b(?:sb[ahx]_[a-z0-9_-]{40,}|(?:sk-|hf_|npm_|glpat-|pypi-)[\w-]{20,})".into(),
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*".into(),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the patterns are valid"))
});

fn mask(text: &str) -> String {
    let replacement = format!("${{1}}{MASK}");
    CONTEXTS.iter().fold(SHAPES.clean(text), |text, context| context.replace_all(&text, &replacement).into_owned())
}

pub fn masked(mut step: Step) -> Step {
    let texts: Vec<&mut String> = match &mut step {
        Step::Status(status) => {
            let lists = [&mut status.blockers, &mut status.key_findings].into_iter().flatten().flatten();
            let lines =
                [&mut status.current_goal, &mut status.progress, &mut status.current_action, &mut status.next_intent];
            lines.into_iter().flatten().chain(lists).collect()
        }
        Step::Prompt(prompt) => vec![&mut prompt.prompt],
        Step::Thought(thought) => vec![&mut thought.thought],
        Step::ToolCall(call) => vec![&mut call.tool, &mut call.target],
        Step::ToolResult(result) => vec![&mut result.output],
        Step::Todos(list) => list.todos.iter_mut().map(|todo| &mut todo.text).collect(),
    };
    // Masked first: a credential cut in half would no longer be recognised.
    texts.into_iter().for_each(|text| *text = clip(&mask(text), KEPT_CHARS));
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        let secret = "Zq81hT0pLm4vXw92KcRb7NsYe5UaJd36GfOi";
        for text in [
            format!("export DB_PASSWORD={secret}"),
            format!(r#"{{"api_key": "a b {secret}"}}"#),
            format!("deploy --auth-token {secret} --now"),
            format!("the password is {secret}"),
            format!("curl -H 'Authorization: Bearer {secret}'"),
            format!("curl -u admin:{secret} localhost"),
            format!("psql postgres://app:{secret}@db/shop"),
            format!("push with ghp_{secret}"),
            format!("use sk-ant-api03-{secret}"),
            format!("-----BEGIN RSA PRIVATE KEY-----\n{secret}"),
        ] {
            let masked = mask(&text);
            assert!(!masked.contains(secret) && masked.contains(MASK), "{masked}");
        }
        assert_eq!(mask(&format!("I am sba_shop_12_{}.", "ab".repeat(24))), "I am [masked].");
    }

    #[test]
    fn talk_about_credentials_is_left_alone() {
        for text in
            ["Add password reset and token refresh", "the password is wrong", "max_tokens: 500", "commit 9fafceb7ae33"]
        {
            assert_eq!(mask(text), text);
        }
    }
}
