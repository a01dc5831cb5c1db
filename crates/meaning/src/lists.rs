//! The closed lists of words in `words/lists.txt`, which says what each is for.

use std::{collections::HashSet, sync::LazyLock};

/// The lines under `[name]` in a data file, without comments.
pub fn section(file: &'static str, name: &str) -> impl Iterator<Item = &'static str> {
    let heading = format!("[{name}]");
    let lines = file.lines().skip_while(move |line| *line != heading).skip(1);
    lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

macro_rules! lists {
    ($($name:ident),+) => {
        pub struct Lists {
            $(pub $name: HashSet<&'static str>),+
        }

        pub static LISTS: LazyLock<Lists> = LazyLock::new(|| {
            let words = |name| section(include_str!("../words/lists.txt"), name).flat_map(str::split_whitespace);
            Lists { $($name: words(stringify!($name)).collect()),+ }
        });
    };
}

lists! {
    units, commands, homographs, case_sensitive, about_names, speech, openers, before_objects, negations, foreign, about_words,
    defining, quoting, setters, named, callables, clipped, after_subjects, determiners, grammar, scoping,
    before_verbs, needs_article, properties, descriptive, products
}
