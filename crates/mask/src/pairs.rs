//! Rules out most of some hundred keywords without a search for each. An automaton would too, but a hook would have to build it.

/// Which bytes follow which in a text, by their low six bits.
pub struct Pairs([u64; 64]);

impl Pairs {
    pub fn of(text: &str) -> Self {
        let mut followers = [0; 64];
        places(text).for_each(|(first, second)| followers[first] |= second);
        Self(followers)
    }

    /// False only if the text lacks `word`.
    pub fn allow(&self, word: &str) -> bool {
        places(word).all(|(first, second)| self.0[first] & second != 0)
    }
}

fn places(text: &str) -> impl Iterator<Item = (usize, u64)> {
    text.as_bytes().windows(2).map(|pair| (usize::from(pair[0] % 64), 1 << (pair[1] % 64)))
}
