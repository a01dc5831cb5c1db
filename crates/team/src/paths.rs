//! What a claim covers: a path relative to the repository, a glob, or a named resource such as `db:staging`.
//!
//! `*` and `?` stay within one name, and `**` stands for any number of names. Brackets are plain, as in `[id].tsx`.

use protocol::{Cause, Refusal, text::phrase};

const LONGEST: usize = 512;
/// From its first wildcard on. Comparing two takes the product of their lengths.
pub(crate) const LONGEST_GLOB: usize = 128;
pub(crate) const MOST_AT_ONCE: usize = 256;

/// Whether it names something that is not in a repository.
pub fn is_resource(path: &str) -> bool {
    path.split('/').next().is_some_and(|first| first.contains(':'))
}

pub(crate) fn is_literal(name: &str) -> bool {
    // Two searches for a byte are many times faster than one for either.
    !name.contains('*') && !name.contains('?')
}

/// The canonical spellings of what someone typed, sorted. `{a,b}` gives two.
pub fn normalize(typed: &[String]) -> Result<Vec<String>, Refusal> {
    let (mut rest, mut paths) = (typed.to_vec(), Vec::new());
    while let Some(path) = rest.pop() {
        if paths.len() + rest.len() >= MOST_AT_ONCE || path.len() > LONGEST {
            return Err(
                Cause::TooLarge.because(format!("a claim holds at most {MOST_AT_ONCE} paths of {LONGEST} bytes"))
            );
        }
        let braces = path.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after)));
        match braces.filter(|((_, choices), _)| choices.contains(',')) {
            Some(((before, choices), after)) => {
                rest.extend(choices.split(',').map(|choice| [before, choice, after].concat()))
            }
            None => paths.push(canonical(&path)?),
        }
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

pub fn canonical(typed: &str) -> Result<String, Refusal> {
    let invalid = |why: &str| Cause::Invalid.because(format!("{} {why}", phrase(typed, 120)));
    let (path, mut names) = (typed.trim().replace('\\', "/"), Vec::new());
    if path.is_empty() || path.contains(char::is_control) {
        return Err(invalid("is not a path"));
    }
    for name in path.split('/').filter(|name| !["", "."].contains(name)) {
        if name != ".." {
            names.push(name);
        } else if names.pop().is_none() {
            return Err(invalid("is outside the repository"));
        }
    }
    if path.find(['*', '?']).is_some_and(|start| path.len() - start > LONGEST_GLOB) {
        return Err(invalid(&format!("has over {LONGEST_GLOB} bytes after its first wildcard")));
    }
    if path.starts_with('/') {
        return Err(invalid("must be relative to the repository, so that hosts agree"));
    }
    names.extend((names.is_empty() || (path.ends_with('/') && names.last() != Some(&"**"))).then_some("**"));
    Ok(names.join("/"))
}

/// Whether some file is covered by both. A plain path also covers what is spelled out below it.
pub fn overlap(one: &str, other: &str) -> bool {
    if is_resource(one) != is_resource(other) {
        return false;
    }
    match one.split('/').zip(other.split('/')).find(|(a, b)| a != b || !is_literal(a)) {
        None => true,
        Some((a, b)) if is_literal(a) && is_literal(b) => false,
        Some(_) => {
            let (one, other): (Vec<_>, Vec<_>) = (one.split('/').collect(), other.split('/').collect());
            meet(&one, &other, |name| *name == "**", |a, b| names_meet(a, b))
        }
    }
}

/// Whether two claims could cover one file. A plain path with no extension may be a folder.
pub(crate) fn clash(one: &str, other: &str) -> bool {
    let may_be_folder = |path: &str| {
        is_literal(path) && path.rsplit('/').next().is_some_and(|name| !name.trim_start_matches('.').contains('.'))
    };
    let reaches_into =
        |glob: &str, path: &str| !is_literal(glob) && may_be_folder(path) && overlap(glob, &format!("{path}/**"));
    overlap(one, other) || reaches_into(one, other) || reaches_into(other, one)
}

/// Of two sorted lists, the pairs that agree up to a wildcard or the end of one. No others can clash.
pub(crate) fn alike_at_the_start<'a>(
    one: &'a [String],
    other: &'a [String],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let extensions = |stems: &'a [String], sorted: &'a [String]| {
        stems.iter().flat_map(move |path| {
            let stem = &path[..path.find('*').into_iter().chain(path.find('?')).min().unwrap_or(path.len())];
            let from_stem = &sorted[sorted.partition_point(|longer| longer.as_str() < stem)..];
            from_stem.iter().take_while(move |longer| longer.starts_with(stem)).map(move |longer| (&**path, &**longer))
        })
    };
    extensions(one, other).chain(extensions(other, one))
}

/// Whether releasing `around` gives up the claimed `path`.
pub(crate) fn is_within(path: &str, around: &str) -> bool {
    let rest = path.strip_prefix(around.trim_end_matches("/**"));
    let is_matched = || (is_literal(path) && !is_literal(around) || around == "**") && overlap(path, around);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) || is_matched()
}

/// Whether some text fits both, with `*` for any run of characters and `?` for any one.
pub(crate) fn names_meet(one: &str, other: &str) -> bool {
    if is_literal(one) && is_literal(other) {
        return one == other;
    }
    let (one, other): (Vec<_>, Vec<_>) = (one.chars().collect(), other.chars().collect());
    meet(&one, &other, |letter| *letter == '*', |a, b| a == b || *a == '?' || *b == '?')
}

/// Whether two patterns can be read to their ends together. A run takes up any number of the other's items.
fn meet<T>(one: &[T], other: &[T], is_run: impl Fn(&T) -> bool, fit: impl Fn(&T, &T) -> bool) -> bool {
    let width = other.len() + 1;
    let mut reached = vec![false; (one.len() + 1) * width];
    reached[0] = true;
    for at in 0..reached.len() {
        let (a, b) = (one.get(at / width), other.get(at % width));
        if !reached[at] {
            continue;
        }
        if a.is_some_and(&is_run) || b.is_some_and(&is_run) {
            for next in [a.map(|_| at + width), b.map(|_| at + 1)].into_iter().flatten() {
                reached[next] = true;
            }
        } else if a.zip(b).is_some_and(|(a, b)| fit(a, b)) {
            reached[at + width + 1] = true;
        }
    }
    reached[reached.len() - 1]
}
