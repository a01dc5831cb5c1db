use protocol::{Name, text::clip};

/// Says that `typed` names no `what`, and what may have been meant.
pub fn unknown<'a>(what: &str, typed: &str, known: impl Iterator<Item = &'a Name>) -> String {
    const FEW: usize = 10;
    let typed = clip(typed, 80);
    let folded = Name::fold(&typed);
    let known: Vec<&str> = known.map(|name| &**name).collect();
    let nearest =
        known.iter().map(|name| (strsim::jaro_winkler(&folded, name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest {
        Some((likeness, name)) if likeness >= 0.75 => format!("; did you mean {name}?"),
        Some(_) if known.len() <= FEW => format!("; expected one of {}", known.join(", ")),
        _ => String::new(),
    };
    format!("there is no {what} named {typed:?}{hint}")
}
