//! Texts as rows of tokens, none longer than the model takes.

use anyhow::{Context, Result, anyhow, ensure};
use protocol::text::is_unspaced;
use tokenizers::{EncodeOptions, Override, Tokenizer};

use super::{Role, recipe::Recipe};

/// Common Chinese words, to learn whether the tokenizer has the script.
const UNSPACED_PROBE: &str = "启用缓存";
/// A character that no vocabulary has.
const UNKNOWN_PROBE: &str = "\u{10000}";

pub struct Chunker {
    tokenizer: Tokenizer,
    lowercase: bool,
    /// What comes before a query's tokens and before a text's, and what comes after either.
    query_head: Vec<u32>,
    text_head: Vec<u32>,
    tail: Vec<u32>,
    most_tokens: usize,
    unknown: Option<u32>,
    reads_unspaced: bool,
}

impl Chunker {
    pub fn load(Recipe { tokenizer: file, usage, .. }: &Recipe) -> Result<Self> {
        let tokenizer =
            tokenizers::from_file(file).map_err(|error| anyhow!("cannot load {}: {error}", file.display()))?;
        let bare = |text| tokens(&tokenizer, text, false);
        let (word, marked) = (bare("word")?, tokens(&tokenizer, "word", true)?);
        let start = marked
            .windows(word.len().max(1))
            .position(|part| part == word)
            .context("the tokenizer cannot read English")?;
        let head = |prefix| anyhow::Ok([&marked[..start], &bare(prefix)?].concat());
        // A tokenizer that falls back on bytes gives two such characters different endings.
        let unknown =
            bare(UNKNOWN_PROBE)?.pop().filter(|last| bare("\u{10001}").is_ok_and(|other| other.last() == Some(last)));
        let (query_head, text_head) = (head(usage.query_prefix.trim_end())?, head(usage.text_prefix.trim_end())?);
        ensure!(
            query_head.len().max(text_head.len()) * 2 < usage.chunk_tokens,
            "a prefix takes half of the model's tokens"
        );
        let reads_unspaced = bare(UNSPACED_PROBE)?.into_iter().all(|token| Some(token) != unknown);
        let (tail, lowercase, most_tokens) = (marked[start + word.len()..].into(), usage.lowercase, usage.chunk_tokens);
        Ok(Self { tokenizer, lowercase, query_head, text_head, tail, most_tokens, unknown, reads_unspaced })
    }

    /// Overlapping rows that cover all that the model can read of a text. If that is less than half there are none,
    /// since all such texts would get much the same vector.
    pub fn rows(&self, text: &str, role: Role) -> Result<Vec<Vec<u32>>> {
        let is_unread = |character: char| !self.reads_unspaced && is_unspaced(character);
        let readable = text.replace(is_unread, " ");
        let mut body =
            tokens(&self.tokenizer, &if self.lowercase { readable.to_lowercase() } else { readable }, false)?;
        let all = body.len() + text.matches(is_unread).count();
        body.retain(|token| Some(*token) != self.unknown);
        if body.is_empty() || body.len() * 2 < all {
            return Ok(Vec::new());
        }
        let head = if role == Role::Query { &self.query_head } else { &self.text_head };
        let room = self.most_tokens - head.len() - self.tail.len();
        // A sentence on the border is whole in one of the two.
        let overlap = room / 8;
        let starts = (0..body.len().saturating_sub(overlap).max(1)).step_by(room - overlap);
        Ok(starts.map(|start| [head, &body[start..body.len().min(start + room)], &self.tail].concat()).collect())
    }
}

fn tokens(tokenizer: &Tokenizer, text: &str, add_special_tokens: bool) -> Result<Vec<u32>> {
    // A tokenizer's own file often pads and cuts.
    let mut options = EncodeOptions::default().with_padding(Override::Off).with_truncation(Override::Off);
    (options.add_special_tokens, options.encode_special_tokens) = (add_special_tokens, true);
    Ok(tokenizer.encode(text, &options).wait().map_err(|error| anyhow!("{error}"))?[0].ids().into())
}
