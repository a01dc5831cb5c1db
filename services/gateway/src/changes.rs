//! What has changed between two JSON objects, down to the items of the maps in them.

use std::collections::BTreeMap;

use serde_json::{
    Result,
    value::{RawValue, to_raw_value},
};

/// Values stay as text, since a payload may hold numbers that no parser keeps.
fn fields(object: &RawValue) -> Result<BTreeMap<String, &RawValue>> {
    serde_json::from_str(object.get())
}

/// The fields of `after` that differ. One that is an object has only its changed items, and null for each that is gone.
pub fn changes(before: &RawValue, after: &RawValue) -> Result<Box<RawValue>> {
    let (before, mut changed) = (fields(before)?, BTreeMap::new());
    for (name, new) in fields(after)? {
        let change = match before.get(&name) {
            Some(old) if old.get() == new.get() => continue,
            Some(old) if new.get().starts_with('{') => {
                let (mut old, mut items) = (fields(old)?, fields(new)?);
                items.retain(|key, item| old.remove(key).is_none_or(|old| old.get() != item.get()));
                items.extend(old.into_keys().map(|key| (key, RawValue::NULL)));
                to_raw_value(&items)?
            }
            _ => new.to_owned(),
        };
        changed.insert(name, change);
    }
    to_raw_value(&changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_items_are_sent_each_whole() {
        let json = |text: &'static str| serde_json::from_str::<&RawValue>(text).unwrap();
        let before = json(r#"{"at":1,"me":"pat","tasks":{"1":{"a":1,"b":2},"2":{},"3":{"n":1e999}},"waits":[1]}"#);
        let after = json(r#"{"at":2,"me":"pat","tasks":{"1":{"a":1,"b":3},"3":{"n":1e999},"4":{}},"waits":[]}"#);
        let expected = r#"{"at":2,"tasks":{"1":{"a":1,"b":3},"2":null,"4":{}},"waits":[]}"#;
        assert_eq!(changes(before, after).unwrap().get(), expected);
    }
}
