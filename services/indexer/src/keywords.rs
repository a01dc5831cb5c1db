//! Texts as BM25 terms. Qdrant stems them and drops stop words; here they are first cut into words.

use std::sync::LazyLock;

use protocol::text::is_unspaced;
use qdrant_edge::{
    SparseVector,
    bm25_embed::{EdgeBm25, EdgeBm25Config},
};
use unicode_normalization::UnicodeNormalization;

/// A long text is scored by its best passage, so that its length does not bury it.
const PASSAGE_WORDS: usize = 160;
const OVERLAP_WORDS: usize = 20;
const USUAL_TERMS: u16 = 32;

static BM25: LazyLock<EdgeBm25> = LazyLock::new(|| {
    let config = EdgeBm25Config { avg_len: USUAL_TERMS.into(), ascii_folding: Some(true), ..EdgeBm25Config::default() };
    EdgeBm25::new(config).expect("the settings are valid")
});

pub type Terms = Vec<(u32, f32)>;

pub fn of_query(query: &str) -> Terms {
    terms(BM25.embed_query(&words(query, false).join(" ")))
}

/// One for each passage, and at least one.
pub fn of_text(text: &str) -> Vec<Terms> {
    let words = words(text, true);
    let starts = (0..words.len().saturating_sub(OVERLAP_WORDS).max(1)).step_by(PASSAGE_WORDS - OVERLAP_WORDS);
    starts
        .map(|start| terms(BM25.embed_document(&words[start..words.len().min(start + PASSAGE_WORDS)].join(" "))))
        .collect()
}

fn terms(SparseVector { indices, values }: SparseVector) -> Terms {
    indices.into_iter().zip(values).collect()
}

/// An identifier counts as its parts and as a whole. Text without spaces counts as each pair of characters, which needs
/// no dictionary; single characters are only looked for when they stand alone.
fn words(text: &str, is_stored: bool) -> Vec<String> {
    let (characters, mut words) = (Vec::from_iter(text.nfkc()), Vec::new());
    let class = |character: &char| (is_unspaced(*character), character.is_alphanumeric() || "_-.".contains(*character));
    for run in characters.chunk_by(|a, b| class(a) == class(b)) {
        if is_unspaced(run[0]) {
            for at in 0..run.len() {
                words.extend(run.get(at..at + 2).map(String::from_iter));
                words.extend((is_stored || run.len() == 1).then(|| run[at].to_string()));
            }
            continue;
        }
        let pieces = run.split(|character| !character.is_alphanumeric());
        let parts = pieces.flat_map(|piece| piece.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())));
        let parts = Vec::from_iter(parts.map(String::from_iter));
        words.extend((parts.len() > 1).then(|| parts.concat()));
        words.extend(parts);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share_found(query: &str, text: &str) -> f32 {
        let (query, text) = (of_query(query), of_text(text).concat());
        query.iter().filter(|(term, _)| text.iter().any(|(other, _)| other == term)).count() as f32 / query.len() as f32
    }

    #[test]
    fn words_are_found_however_they_are_joined() {
        for (query, text) in [
            ("订单服务", "明天发布订单服务。"),
            ("猫", "我的猫很可爱"),
            ("キャッシュ", "ｷｬｯｼｭを無効にする"),
            ("parseHttpHeader", "see `parse_http_header()`."),
            ("deploying cafes", "Deployed to the café"),
        ] {
            assert_eq!(share_found(query, text), 1.0, "{query}");
        }
        assert!(share_found("parse_http_header", "parse the http header") < 1.0);
        assert_eq!(share_found("zebra", &format!("{} zebra", "word ".repeat(1000))), 1.0);
    }
}
