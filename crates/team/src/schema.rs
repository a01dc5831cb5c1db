//! JSON Schemas for payloads, and for tasks' inputs and outputs. Members bring their own, and the router runs them.

use std::sync::Arc;

use jsonschema::{PatternOptions, Validator};
use protocol::{Cause, Payload, text::line};
use serde_json::Value;

use crate::{compiled::Compiled, decision::Outcome};

const LARGEST: usize = 16 << 10;
const MOST_PARTS: usize = 10_000;
const DEEPEST: usize = 64;

static VALIDATORS: Compiled<Validator> = Compiled::new();

pub(crate) fn compile(Payload(schema): &Payload) -> Result<Arc<Validator>, String> {
    VALIDATORS.get(schema, |text| {
        if text.len() > LARGEST {
            return Err(format!("a schema holds at most {LARGEST} bytes"));
        }
        let schema = serde_json::from_str(text).map_err(|error| format!("the schema is not JSON: {error}"))?;
        count_parts(&schema, &schema, 0, &mut 0)?;
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        options.build(&schema).map_err(|error| format!("it is not a JSON Schema: {}", line(&error.to_string(), 300)))
    })
}

/// Checks the value that `what` names. One that is absent is checked as an empty object.
pub(crate) fn check(schema: Option<&Payload>, value: Option<&Payload>, what: impl Fn() -> String) -> Outcome {
    let Some(schema) = schema else { return Ok(()) };
    let misfit =
        |why: String| Cause::Invalid.because(format!("{} does not fit its schema: {}", what(), line(&why, 300)));
    let parsed = value.map_or(Ok(Value::Object(Default::default())), |Payload(json)| serde_json::from_str(json));
    let parsed = parsed.map_err(|error| misfit(error.to_string()))?;
    compile(schema).map_err(misfit)?.validate(&parsed).map_err(|error| match error.instance_path().as_str() {
        _ if value.is_none() => misfit("there is none".into()),
        "" => misfit(error.to_string()),
        place => misfit(format!("at {place}, {error}")),
    })
}

/// Follows references, since through them a small schema could take for ever to check.
fn count_parts(root: &Value, part: &Value, depth: usize, parts: &mut usize) -> Result<(), String> {
    *parts += 1;
    if depth > DEEPEST || *parts > MOST_PARTS {
        return Err(format!(
            "a schema cannot contain itself, nest deeper than {DEEPEST} or have over {MOST_PARTS} parts"
        ));
    }
    let has = |key| part.get(key).is_some_and(Value::is_string);
    let referred = part["$ref"]
        .as_str()
        .map(|path| path.strip_prefix('#').filter(|path| !path.contains('%')).and_then(|path| root.pointer(path)));
    if referred == Some(None)
        || has("$dynamicRef")
        || has("$recursiveRef")
        || (depth > 0
            && (has("$id") || (has("id") && root["$schema"].as_str().is_some_and(|draft| draft.contains("draft-04")))))
    {
        return Err("a schema can only refer to its own parts, as in #/$defs/name".into());
    }
    let inner =
        part.as_object().into_iter().flat_map(|fields| fields.values()).chain(part.as_array().into_iter().flatten());
    inner.chain(referred.flatten()).try_for_each(|inner| count_parts(root, inner, depth + 1, parts))
}
