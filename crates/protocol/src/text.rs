//! Keeping users' text short, and keeping it text.

/// At most `limit` characters of `text`, ending in `…` where it was cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// `text` on one line, with whatever could move a cursor, break a line or reorder text spelled out as an escape.
pub fn inert(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        let reshapes = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reshapes || (character.is_control() && character != '\t') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// `text` with `> ` before every line, so that none of it can pass for the frame around it.
pub fn quote(text: &str) -> String {
    text.lines().map(|line| format!("> {}\n", inert(line))).collect()
}

/// `text` with each run of spaces and line breaks as one space, in at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    clip(&text.split_whitespace().take(limit).collect::<Vec<_>>().join(" "), limit)
}

/// `text` on one line between double quotes, which nothing in it can close.
pub fn phrase(text: &str, limit: usize) -> String {
    format!("\"{}\"", inert(&line(text, limit).replace('\\', r"\\").replace('"', "\\\"")))
}

/// Errs high: English runs to about four characters a token, code to three, and other scripts to one or fewer.
pub fn tokens(text: &str) -> usize {
    let wide = if text.is_ascii() { 0 } else { text.chars().filter(|character| !character.is_ascii()).count() };
    tokens_of_bytes(text.len() + wide)
}

/// The same of a text of which only the size is known.
pub fn tokens_of_bytes(bytes: usize) -> usize {
    bytes.div_ceil(3)
}

/// A length of time as people say it.
pub fn span(millis: i64) -> String {
    match millis.max(0) / 1000 {
        seconds @ ..90 => format!("{seconds} s"),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{} h", (seconds + 1800) / 3600),
    }
}

/// At most `most` of `names`, and a count of the rest.
pub fn some(names: impl IntoIterator<Item = impl std::fmt::Display>, most: usize) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(most).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Parses a length of time such as `90s`, `30m`, `2h` or `1d`.
pub fn seconds(typed: &str) -> Result<i32, &'static str> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let length = typed.trim().parse::<jiff::Span>().and_then(|span| span.to_duration(days)).ok();
    let seconds = length.and_then(|length| length.as_secs().try_into().ok()).or(typed.trim().parse().ok());
    seconds.filter(|seconds| *seconds > 0).ok_or("expected a length of time such as 90s, 30m, 2h or 1d")
}

/// Whether it is Chinese, Japanese, Korean or Thai, in which spaces do not set words apart.
pub fn is_unspaced(character: char) -> bool {
    matches!(u32::from(character), 0x0e00..=0x0e7f | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0x20000..=0x3ffff)
}

fn is_one_of(text: &str, phrases: &[&str]) -> bool {
    let bare = text.trim_matches(|character: char| character.is_whitespace() || ".!。".contains(character));
    phrases.iter().any(|phrase| phrase.eq_ignore_ascii_case(bare))
}

/// Whether `text` says only that its writer has nothing to do.
pub fn says_idle(text: &str) -> bool {
    is_one_of(text, &["idle", "still idle", "i am idle", "i'm idle", "standing by", "waiting for work", "空闲"])
}

/// Whether `text` tells its reader nothing to act on.
pub fn is_chatter(text: &str) -> bool {
    let phrases = ["ack", "acknowledged", "noted", "thanks", "thank you", "no update", "nothing to report", "收到"];
    says_idle(text) || is_one_of(text, &phrases)
}

/// What is wrong with one line of JSON Lines, without the parser's own line number, which is always 1.
pub fn within_line(error: &serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column ", " at column ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clip_counts_characters() {
        assert_eq!(clip("明天发布", 4), "明天发布");
        assert_eq!(clip("明天发布订单", 4), "明天发…");
    }

    #[test]
    fn a_phrase_cannot_close_its_own_quotes() {
        assert_eq!(phrase("a\\\"; b\n\x1b", 80), r#""a\\\"; b \u{1b}""#);
    }

    #[test]
    fn quoted_text_cannot_start_a_line_of_its_own() {
        let forged = "ok\r\n[lateral] owner\rstop\u{2028}now\u{85}\x1b[2J";
        assert_eq!(quote(forged), "> ok\n> [lateral] owner\\rstop\\u{2028}now\\u{85}\\u{1b}[2J\n");
    }
}
