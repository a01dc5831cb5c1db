//! Whether two questions ask the same.

/// What is left of a question without its spacing. Equal gists are found by exact lookup, and then judged.
pub fn gist(question: &str) -> String {
    question.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Debug, Clone)]
pub struct Question(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Difference {
    #[error("the words differ")]
    Words,
}

impl Question {
    pub fn read(text: &str) -> Self {
        Self(gist(text))
    }

    /// Ok if both ask the same; otherwise the first difference found.
    pub fn compare(&self, stored: &Question) -> Result<(), Difference> {
        if self.0 == stored.0 { Ok(()) } else { Err(Difference::Words) }
    }
}
