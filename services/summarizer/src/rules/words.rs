//! Picking the words that matter out of what an agent and its user write.

use protocol::text::line;

use super::LINE_CHARS;

/// A prompt made only of these words lets the agent go on, and is no new goal.
const GO_AHEAD: &[&str] = &[
    "ahead", "and", "carry", "continue", "do", "go", "good", "great", "it", "keep", "going", "lgtm", "looks", "ok",
    "okay", "on", "please", "proceed", "sounds", "sure", "thank", "thanks", "y", "yeah", "yep", "yes", "you", "好",
    "好的", "继续",
];

/// A sentence with one of these says what was found out.
const DISCOVERY: &[&str] = &[
    "root cause",
    "caused by",
    "the cause is",
    "the bug is",
    "the issue is",
    "the problem is",
    "turns out",
    "found that",
    "discovered that",
    "fails because",
    "原因是",
    "发现",
];

/// Of a failed command's output, the line with one of these says the most.
const TROUBLE: &[&str] = &["error", "panicked", "exception", "fatal", "fail", "denied", "not found"];

pub fn is_go_ahead(prompt: &str) -> bool {
    // Nor is a harness's command by itself, such as `/compact`.
    if prompt.trim().strip_prefix('/').is_some_and(|word| word.chars().all(char::is_alphanumeric)) {
        return true;
    }
    let mut words = prompt.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| GO_AHEAD.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

fn has_any(text: &str, cues: &[&str]) -> bool {
    let text = text.to_lowercase();
    cues.iter().any(|cue| text.contains(cue))
}

/// Sentences without Markdown's emphasis and bullets.
fn sentences(text: &str) -> impl Iterator<Item = String> {
    let sentences = text.lines().flat_map(|line| line.split(". ")).flat_map(|part| part.split("! "));
    let bare = |sentence: &str| {
        line(sentence.replace("**", "").trim_matches([' ', '\t', '#', '-', '*', ':', '.']), LINE_CHARS)
    };
    sentences.flat_map(|part| part.split('。')).map(bare).filter(|sentence| !sentence.is_empty())
}

/// The first sentence that is more than an exclamation or a heading, if there is one; otherwise the first.
pub fn opening(text: &str) -> Option<String> {
    const SHORTEST_BYTES: usize = 20;
    sentences(text).take(3).find(|sentence| sentence.len() >= SHORTEST_BYTES).or_else(|| sentences(text).next())
}

pub fn finding(text: &str) -> Option<String> {
    has_any(text, DISCOVERY).then(|| sentences(text).find(|sentence| has_any(sentence, DISCOVERY)))?
}

pub fn cause(output: &str) -> String {
    line(output.lines().find(|line| has_any(line, TROUBLE)).unwrap_or(output), LINE_CHARS)
}

pub fn link(text: &str) -> Option<&str> {
    const LONGEST: usize = 500;
    let mut words = text[text.find("https://")?..].split(|end: char| end.is_whitespace() || ")]>\"'`".contains(end));
    words.next().map(|link| link.trim_end_matches(['.', ',', ';', '*'])).filter(|link| link.len() <= LONGEST)
}
