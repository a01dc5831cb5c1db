//! Fails when a Rust type and its schema drift apart.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    path::Path,
};

use apache_avro::{
    Reader, Schema, Writer,
    reader::datum::GenericDatumReader,
    schema::{NamesRef, ResolvedSchema},
    types::Value,
    writer::datum::GenericDatumWriter,
};
use serde_json::{Value as Json, json};

use super::{Record, SCHEMAS, check_every_record, read_every_frozen_record};

#[test]
fn types_match_their_schemas() {
    check_every_record();
}

pub fn check<T: Record>() {
    if let Err(drift) = compare::<T>(T::SCHEMA) {
        panic!("{} has drifted from its schema: {drift}", T::NAME);
    }
}

/// `frozen/` has a folder for each format that has been stored, with records that use all of each schema. Never change one.
/// After a change to a schema that has been released, `FREEZE_AS=N` adds the next.
#[test]
fn records_of_every_stored_format_are_still_read() {
    read_every_frozen_record();
}

pub fn read_frozen<T: Record>() {
    let (frozen, file) = (Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/frozen")), format!("{}.avro", T::NAME));
    if let Ok(format) = std::env::var("FREEZE_AS") {
        let schema = Schema::parse_str(T::SCHEMA).unwrap();
        fs::create_dir_all(frozen.join(&format)).unwrap();
        let mut writer = Writer::new(&schema, File::create_new(frozen.join(format).join(&file)).unwrap()).unwrap();
        for sample in samples(&schema, ResolvedSchema::try_from(&schema).unwrap().get_names()) {
            writer.unvalidated_append_value(sample).unwrap();
        }
        writer.flush().unwrap();
    }
    let files =
        frozen.read_dir().unwrap().map(|format| format.unwrap().path().join(&file)).filter(|file| file.exists());
    let records = files.flat_map(|file| Reader::new(File::open(file).unwrap()).unwrap().into_deser_iter::<T>());
    let records: Result<Vec<_>, _> = records.collect();
    let records = records.unwrap_or_else(|error| panic!("a stored {} is not read: {error}", T::NAME));
    assert!(!records.is_empty(), "{} is in no stored format", T::NAME);
}

#[test]
fn each_kind_of_drift_is_caught() {
    use crate::Command;
    let edits: [fn(&mut Json); 5] = [
        |schema| push(&mut schema["fields"], json!({"name": "added", "type": "string", "default": ""})),
        |schema| drop(schema["fields"].as_array_mut().unwrap().remove(0)),
        |schema| schema["fields"][0] = json!({"name": "key", "type": "long"}),
        |schema| drop(schema["fields"][1]["type"].as_array_mut().unwrap().pop()),
        |schema| drop(schema["fields"][1]["type"][0]["fields"][0]["type"]["symbols"].as_array_mut().unwrap().pop()),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        let mut schema: Json = serde_json::from_str(Command::SCHEMA).unwrap();
        edit(&mut schema);
        assert!(compare::<Command>(&schema.to_string()).is_err(), "edit {index} went unnoticed");
    }
}

/// Each file stands alone, for stock clients, so a type that several use is written in each.
#[test]
fn a_type_in_several_files_is_the_same_in_each() {
    /// Leaves each definition as its name, having checked it against those seen before.
    fn reduce(json: &mut Json, seen: &mut HashMap<String, Json>, file: &str) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(|item| reduce(item, seen, file)),
            Json::Object(fields) => fields.values_mut().for_each(|field| reduce(field, seen, file)),
            _ => {}
        }
        if json["type"] == "record" || json["type"] == "enum" {
            let (name, shape) = (json["name"].clone(), json!([json["fields"], json["symbols"]]));
            assert_eq!(*seen.entry(name.to_string()).or_insert(shape.clone()), shape, "{name} in {file}");
            *json = name;
        }
    }
    let mut seen = HashMap::new();
    SCHEMAS.iter().for_each(|(file, text)| reduce(&mut serde_json::from_str(text).unwrap(), &mut seen, file));
}

#[test]
fn every_file_is_a_record() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../schemas")).unwrap();
    let files: BTreeSet<_> = folder.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(files, SCHEMAS.iter().map(|(name, _)| format!("{}.avsc", &name["sideband.".len()..])).collect());
}

fn compare<T: Record>(text: &str) -> Result<(), String> {
    // All that the schema can say must survive the type, byte for byte.
    if let Some(failure) = round_trip_failures::<T>(text).into_iter().next() {
        return Err(failure);
    }
    // And the type must have no variant that the schema lacks. Asked for one too many, serde lists those it has.
    let schema: Json = serde_json::from_str(text).unwrap();
    for pointer in choices(&schema, "") {
        let mut extended = schema.clone();
        let choice = extended.pointer_mut(&pointer).unwrap();
        let known = choice.as_array().unwrap().clone();
        let expected = if pointer.ends_with("/symbols") {
            push(choice, json!("extra"));
            known.iter().map(|symbol| format!("`{}`", symbol.as_str().unwrap())).collect::<Vec<_>>().join(",")
        } else {
            push(choice, json!({"type": "record", "name": "Extra", "fields": []}));
            format!("0<=i<{}", known.len())
        };
        let failure = round_trip_failures::<T>(&extended.to_string()).pop().unwrap_or_default();
        if !failure.replace(" or ", ",").replace(' ', "").ends_with(&expected) {
            return Err(format!("{pointer} has {expected}, but: {failure}"));
        }
    }
    Ok(())
}

fn push(array: &mut Json, item: Json) {
    array.as_array_mut().unwrap().push(item);
}

/// JSON pointers to the symbols of each enum and the branches of each union of records.
fn choices(json: &Json, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Json)> = match json {
        Json::Object(object) => object.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Json::Array(array) => array.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let is_choice = pointer.ends_with("/symbols") || json[0]["type"] == "record";
    let below = children.into_iter().flat_map(|(key, child)| choices(child, &format!("{pointer}/{key}")));
    is_choice.then(|| pointer.to_owned()).into_iter().chain(below).collect()
}

fn round_trip_failures<T: Record>(text: &str) -> Vec<String> {
    let schema = Schema::parse_str(text).unwrap();
    let writer = GenericDatumWriter::builder(&schema).validate(false).build().unwrap();
    let reader = GenericDatumReader::builder(&schema).build().unwrap();
    let round_trip = |sample: Value| {
        let bytes = writer.write_value_to_vec(sample.clone()).unwrap();
        let record: T = reader.read_deser(&mut &bytes[..]).map_err(|error| error.to_string())?;
        let again = writer.write_ser_to_vec(&record).map_err(|error| error.to_string())?;
        if again == bytes { Ok(()) } else { Err(format!("{sample:?} came back changed")) }
    };
    let resolved = ResolvedSchema::try_from(&schema).unwrap();
    samples(&schema, resolved.get_names()).into_iter().filter_map(|sample| round_trip(sample).err()).collect()
}

/// Values that between them use every field, branch and symbol, with nothing at its default.
fn samples(schema: &Schema, names: &NamesRef) -> Vec<Value> {
    match schema {
        Schema::Null => vec![Value::Null],
        Schema::Boolean => vec![Value::Boolean(true)],
        Schema::Int => vec![Value::Int(7)],
        Schema::Long => vec![Value::Long(1 << 40)],
        Schema::Float => vec![Value::Float(0.5)],
        Schema::Double => vec![Value::Double(0.1)],
        Schema::Bytes => vec![Value::Bytes(vec![1, 2])],
        Schema::String => vec![Value::String("sample".into())],
        Schema::Ref { name } => samples(names[name], names),
        Schema::Array(array) => vec![Value::Array(samples(&array.items, names))],
        Schema::Enum(symbols) => (0..).zip(&symbols.symbols).map(|(at, word)| Value::Enum(at, word.clone())).collect(),
        Schema::Union(union) => (0..)
            .zip(union.variants())
            .flat_map(|(at, branch)| {
                samples(branch, names).into_iter().map(move |value| Value::Union(at, value.into()))
            })
            .collect(),
        Schema::Record(record) => {
            let fields: Vec<_> =
                record.fields.iter().map(|field| (&field.name, samples(&field.schema, names))).collect();
            let count = fields.iter().map(|(_, values)| values.len()).max().unwrap_or(1);
            let sample = |at: usize| {
                fields.iter().map(|(name, values)| (name.to_string(), values[at % values.len()].clone())).collect()
            };
            (0..count).map(sample).map(Value::Record).collect()
        }
        other => panic!("no sample for {other:?}"),
    }
}
