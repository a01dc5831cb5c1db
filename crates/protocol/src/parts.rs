use sha2::{Digest, Sha256};

use crate::{Draft, Expects, Part};

/// A part fits one delivery of a hook.
const PART_BYTES: usize = 3000;

/// A long text as numbered parts, and last `summary` as the message that closes them. The same text always gives the same
/// series and parts, so one can be sent again alone.
pub fn in_parts(text: &str, summary: Draft) -> Vec<Draft> {
    let (mut texts, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let most = rest.floor_char_boundary(PART_BYTES);
        let end =
            rest[..most].rfind('\n').filter(|end| most < rest.len() && *end >= most / 2).map_or(most, |end| end + 1);
        texts.push(&rest[..end]);
        rest = &rest[end..];
    }
    let series: String = Sha256::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    let part = |number| Some(Part { series: series.clone(), number, total: texts.len() as i32 });
    let plain = Draft { expects: Expects::Nothing, payload: None, within_seconds: None, ..summary.clone() };
    let parts = (1..).zip(&texts).map(|(number, text)| Draft {
        text: text.to_string(),
        part: part(Some(number)),
        ..plain.clone()
    });
    parts.chain([Draft { part: part(None).filter(|_| !text.is_empty()), ..summary }]).collect()
}
