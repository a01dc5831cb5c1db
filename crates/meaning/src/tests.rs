use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;

const NEAR_MISSES: &str = include_str!("../cases/near-misses.tsv");
const SAME: &str = include_str!("../cases/same.tsv");

fn pairs(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    rows.map(|row| row.split_once('\t').unwrap_or_else(|| panic!("no tab in {row}")))
}

#[track_caller]
fn compare(asked: &str, stored: &str) -> Result<(), Difference> {
    let (asked, stored) = (Question::read(asked), Question::read(stored));
    assert_eq!(asked.compare(&stored), stored.compare(&asked), "it does not matter which came first");
    asked.compare(&stored)
}

#[test]
fn near_misses_miss() {
    let hits: Vec<_> = pairs(NEAR_MISSES).filter(|(asked, stored)| compare(asked, stored).is_ok()).collect();
    assert!(hits.is_empty(), "{hits:#?}");
}

#[test]
fn paraphrases_hit() {
    let misses: Vec<_> = pairs(SAME).filter(|(asked, stored)| compare(asked, stored).is_err()).collect();
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn a_miss_says_what_differs() {
    for (asked, stored, difference) in [
        ("keep 3 backups", "keep 30 backups", Difference::Numbers),
        ("it is safe", "it is not safe", Difference::Negation),
        ("is a < b", "is a > b", Difference::Symbols),
        ("copy from staging to production", "copy from production to staging", Difference::Order),
        ("启用缓存", "禁用缓存", Difference::Words),
        ("what does ls -r do", "what does ls -R do", Difference::Case),
        ("rm -rf / tmp", "rm -rf /tmp", Difference::Spacing),
    ] {
        assert_eq!(compare(asked, stored), Err(difference), "{asked}");
    }
}

#[test]
fn indentation_counts_but_not_its_width() {
    let nested = "Fix this\nfor row in rows:\n  save(row)\n  commit()";
    assert_eq!(compare(nested, &nested.replace("  ", "    ").replace('\n', "\r\n")), Ok(()));
    assert_eq!(compare(nested, &nested.replace("  commit", "commit")), Err(Difference::Spacing));
}

#[test]
fn long_questions_that_differ_in_the_last_line_miss() {
    let long = "If the job fails, you can restart the worker by using the console.\n".repeat(1000);
    assert_eq!(compare(&format!("{long}Delete the logs."), &format!("{long}Remove the logs.")), Ok(()));
    assert_eq!(compare(&format!("{long}Delete the logs."), &format!("{long}Keep the logs.")), Err(Difference::Words));
}

#[test]
fn politeness_alone_is_kept() {
    assert!(compare("please", "thanks").is_err());
    assert!(compare("hello!", "").is_err());
}

#[test]
fn synonyms_do_not_chain() {
    assert_eq!(compare("How do I build a parser?", "How do I construct a parser?"), Ok(()));
    assert_eq!(compare("How do I create a parser?", "How do I construct a parser?"), Ok(()));
    assert!(compare("How do I build a parser?", "How do I create a parser?").is_err());
}

fn questions() -> impl Strategy<Value = &'static str> {
    select(vec![
        "How do I rotate the API key for `billing.Client`?",
        "Is 512 MB enough for Postgres 16.2, or do we need more?",
        "Why doesn't the \"Deploy\" job run on Mondays?",
        "Wie groß ist die Tabelle, und wem gehört sie?",
        "Почему сборка падает?",
        "如何在 Kafka 中启用压缩？",
        "キャッシュを削除する方法",
    ])
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_the_same_as_itself(text in r#"(\PC|[ \n`"'.,:!?()-]|please |the |of |'s |git |请){0,40}"#) {
        prop_assert_eq!(compare(&text, &text), Ok(()));
        prop_assert!(compare(&text, &format!("7 {text}")).is_err(), "a number was ignored");
    }

    #[test]
    fn a_repeat_hits_and_has_the_same_gist(
        question in questions(),
        recase in select(vec![str::to_owned as fn(&str) -> String, str::to_lowercase, str::to_uppercase]),
        space in select(vec![" ", "  ", "\u{a0}", "\r\n", "\u{3000}"]),
        opening in select(vec!["", "Please ", "Hi, could you please ", "kindly ", "请问，"]),
        closing in select(vec!["", " ?", "!", ", please.", " Thanks!", " 谢谢。"]),
    ) {
        let repeat = recase(&format!("{opening}{question}{closing}")).replace(' ', space);
        prop_assert_eq!(compare(&repeat, question), Ok(()), "{}", repeat);
        prop_assert_eq!(gist(&repeat), gist(question));
    }

    #[test]
    fn no_word_of_content_goes_unmatched(
        (asked, stored) in select(pairs(SAME).collect::<Vec<_>>()),
        extra in select(vec!["not", "only", "all", "staging", "2", "never", "again"]),
        place in any::<prop::sample::Index>(),
    ) {
        let mut words: Vec<_> = asked.split(' ').collect();
        words.insert(place.index(words.len() + 1), extra);
        prop_assert!(compare(&words.join(" "), stored).is_err(), "{:?}", words);
    }
}
