use serde::{Deserialize, Deserializer, Serialize, Serializer, de::IgnoredAny, ser::Error};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{Cause, Refusal};

/// Any JSON, kept exactly as it was written: a value in JSON, a string in Avro.
#[derive(Clone, Debug, PartialEq, ToSchema)]
#[schema(value_type = Value)]
pub struct Payload(pub String);

impl Payload {
    pub fn check(&self, deepest: usize) -> Result<(), Refusal> {
        let json = &self.0;
        // Skipping a value checks its syntax without recursion, so any depth is safe to measure afterwards.
        serde_json::from_str::<IgnoredAny>(json)
            .map_err(|error| Cause::Invalid.because(format!("the payload is not JSON: {error}")))?;
        let (mut depth, mut in_string, mut bytes) = (0, false, json.bytes());
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'"' => in_string = !in_string,
                b'[' | b'{' if !in_string => depth += 1,
                b']' | b'}' if !in_string => depth -= 1,
                _ => {}
            }
            if depth > deepest {
                return Err(
                    Cause::TooLarge.because(format!("the payload nests deeper than max-json-depth ({deepest})"))
                );
            }
        }
        Ok(())
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return serializer.serialize_str(&self.0);
        }
        // A line break in JSON is only ever spacing, and would split a line of JSON Lines.
        let json = RawValue::from_string(self.0.replace(['\n', '\r'], " "));
        json.map_err(|error| S::Error::custom(format!("the payload is not JSON: {error}")))?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Box::<RawValue>::deserialize(deserializer).map(|json| Self(json.get().to_owned()))
        } else {
            String::deserialize(deserializer).map(Self)
        }
    }
}
