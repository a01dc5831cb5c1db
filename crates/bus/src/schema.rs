//! Which Avro schemas are safe to decode with. Members register their own.

use anyhow::{Result, bail, ensure};
use apache_avro::{
    Schema,
    schema::{InnerDecimalSchema, NamesRef, ResolvedSchema},
};

const DEEPEST: usize = 32;
const MOST_PARTS: usize = 10_000;

/// Parses a schema, refusing one with which a small record could overflow the stack or take for ever to read.
pub fn parse_schema(text: &str) -> Result<Schema> {
    let schema = Schema::parse_str(text)?;
    Walk { names: ResolvedSchema::try_from(&schema)?.get_names(), parts: 0 }.check(&schema, 0, true)?;
    Ok(schema)
}

struct Walk<'a> {
    names: &'a NamesRef<'a>,
    parts: usize,
}

impl Walk<'_> {
    /// Every value must cost a byte, which a union's branch does by its number, so that work is bounded by size.
    fn check(&mut self, schema: &Schema, depth: usize, may_be_empty: bool) -> Result<()> {
        self.parts += 1;
        ensure!(depth <= DEEPEST, "it contains itself, or nests deeper than {DEEPEST}");
        ensure!(self.parts <= MOST_PARTS, "it has more than {MOST_PARTS} parts");
        let below = depth + 1;
        let is_empty = match schema {
            Schema::Ref { name } => return self.check(self.names[name], depth, may_be_empty),
            Schema::Array(array) => return self.check(&array.items, below, false),
            Schema::Map(map) => return self.check(&map.types, below, true),
            Schema::Union(union) => {
                return union.variants().iter().try_for_each(|branch| self.check(branch, below, true));
            }
            Schema::Record(record) => {
                record.fields.iter().try_for_each(|field| self.check(&field.schema, below, false))?;
                record.fields.is_empty()
            }
            Schema::Null => true,
            Schema::Fixed(fixed) => fixed.size == 0,
            Schema::Decimal(decimal) => matches!(&decimal.inner, InnerDecimalSchema::Fixed(fixed) if fixed.size == 0),
            _ => false,
        };
        if is_empty && !may_be_empty {
            bail!("a field or an array's item can hold nothing");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(types: Vec<Value>) -> String {
        let fields: Vec<_> =
            (0..).zip(types).map(|(at, kind)| json!({"name": format!("f{at}"), "type": kind})).collect();
        parse_schema(&json!({"type": "record", "name": "Top", "fields": fields}).to_string()).unwrap_err().to_string()
    }

    /// Records that each hold the one before it `copies` times.
    fn ladder(steps: usize, copies: usize) -> Vec<Value> {
        let step = |at: usize| {
            let inner = if at == 0 { "int".into() } else { format!("R{}", at - 1) };
            let fields: Vec<_> = (0..copies).map(|copy| json!({"name": format!("c{copy}"), "type": inner})).collect();
            json!({"type": "record", "name": format!("R{at}"), "fields": fields})
        };
        (0..steps).map(step).collect()
    }

    #[test]
    fn a_schema_that_makes_small_records_costly_is_refused() {
        assert!(refusal(vec![json!({"type": "array", "items": "null"})]).contains("can hold nothing"));
        assert!(refusal(vec![json!(["null", "Top"])]).contains("contains itself"));
        assert!(refusal(ladder(100, 1)).contains("nests deeper"));
        assert!(refusal(ladder(25, 2)).contains("parts"));
    }

    #[test]
    fn every_record_of_our_own_is_accepted() {
        protocol::SCHEMAS.iter().for_each(|(_, text)| drop(parse_schema(text).unwrap()));
    }
}
