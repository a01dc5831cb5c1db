//! Avro with Confluent framing: a zero byte, the schema's id in the registry, and the datum.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use apache_avro::{Schema, reader::datum::GenericDatumReader, writer::datum::GenericDatumWriter};
use parking_lot::RwLock;
use protocol::{Record, SCHEMAS, text::clip};
use schema_registry_converter::{
    async_impl::schema_registry::{SrSettings, get_schema_by_id, post_schema},
    error::SRCError,
    schema_registry_common::{BytesResult, SchemaType, SuppliedSchema, get_bytes_result, get_payload},
};

use crate::parse_schema;

const RETRY: Duration = Duration::from_millis(500);
/// Caps what a length in a damaged record can make the decoder allocate.
const LARGEST_ALLOCATION: usize = 64 << 20;

#[derive(Clone)]
pub struct RegistrySettings {
    pub url: String,
    /// `user:password`.
    pub login: Option<String>,
}

pub struct Codec {
    registry: SrSettings,
    /// By record name: the schema's id and its writer.
    writers: HashMap<&'static str, (u32, GenericDatumWriter<'static>)>,
    readers: RwLock<HashMap<u32, Arc<GenericDatumReader<'static>>>>,
}

pub fn limit_allocations() {
    apache_avro::util::max_allocation_bytes(LARGEST_ALLOCATION);
}

impl Codec {
    /// Knows no schema, for a client that only administers.
    pub fn blank() -> Self {
        Self { registry: SrSettings::new(String::new()), writers: HashMap::new(), readers: RwLock::default() }
    }

    /// Registers every record's schema, waiting for a registry that is not up yet.
    pub async fn register(settings: &RegistrySettings) -> Result<Self> {
        limit_allocations();
        let mut builder = SrSettings::new_builder(settings.url.trim_end_matches('/').to_owned());
        if let Some(login) = &settings.login {
            let (user, password) = login.split_once(':').context("the registry's login must be user:password")?;
            builder.set_basic_authorization(user, Some(password));
        }
        if settings.url.starts_with("http:") {
            // A proxy would read the password.
            builder.no_proxy();
        }
        let registry = builder.set_timeout(Duration::from_secs(10)).build()?;

        let (mut writers, mut readers) = (HashMap::new(), HashMap::new());
        for &(name, text) in SCHEMAS {
            let id = loop {
                let supplied = SuppliedSchema::new(Some(name.into()), SchemaType::Avro, text.into());
                match post_schema(&registry, name.into(), supplied).await {
                    Ok(registered) => break registered.id,
                    Err(error) if has_status(&error, "4") => {
                        bail!("the registry at {} refused {name}: {error}", settings.url)
                    }
                    Err(error) => wait_out(&error).await,
                }
            };
            let schema = keep(text)?;
            writers.insert(name, (id, GenericDatumWriter::builder(schema).build()?));
            readers.insert(id, Arc::new(GenericDatumReader::builder(schema).build()?));
        }
        Ok(Self { registry, writers, readers: RwLock::new(readers) })
    }

    pub fn encode<T: Record>(&self, record: &T) -> Result<Vec<u8>> {
        let (id, writer) = &self.writers[T::NAME];
        Ok(get_payload(*id, writer.write_ser_to_vec(record)?))
    }

    /// The record, or why these bytes can never be one. While the registry is away this waits, since an outage says
    /// nothing about the record.
    ///
    /// Fields are matched by name against the writer's schema, so an older or newer one works too.
    pub async fn decode<T: Record>(&self, bytes: &[u8]) -> Result<T, String> {
        let BytesResult::Valid(id, mut datum) = get_bytes_result(Some(bytes)) else {
            return Err("the record is not Avro with Confluent framing (a zero byte, then the schema's id)".into());
        };
        let known = self.readers.read().get(&id).cloned();
        let reader = match known {
            Some(reader) => reader,
            None => self.fetch(id).await.map_err(|error| clip(&format!("{error:#}"), 300))?,
        };
        match reader.read_deser(&mut datum) {
            Ok(record) if datum.is_empty() => Ok(record),
            Ok(_) => Err(format!("the record has {} bytes left over after a {}", datum.len(), T::NAME)),
            Err(error) => Err(format!("the record is not a {}: {}", T::NAME, clip(&error.to_string(), 200))),
        }
    }

    async fn fetch(&self, id: u32) -> Result<Arc<GenericDatumReader<'static>>> {
        // Registries keep ids as positive 32-bit integers, and differ in how they answer for any other.
        ensure!(i32::try_from(id).is_ok(), "the registry has no schema with id {id}");
        let registered = loop {
            match get_schema_by_id(id, &self.registry).await {
                Ok(registered) => break registered,
                Err(error) if has_status(&error, "404") => bail!("the registry has no schema with id {id}"),
                Err(error) => wait_out(&error).await,
            }
        };
        let schema = keep(&registered.schema).with_context(|| format!("schema {id} is not usable"))?;
        let reader = Arc::new(GenericDatumReader::builder(schema).build()?);
        self.readers.write().insert(id, reader.clone());
        Ok(reader)
    }
}

/// The registry client gives the HTTP status only in its message.
fn has_status(error: &SRCError, start: &str) -> bool {
    error.error.contains(&format!("with status {start}"))
}

async fn wait_out(error: &SRCError) {
    tracing::warn!(error = error.error, cause = error.cause, "waiting for the schema registry");
    tokio::time::sleep(RETRY).await;
}

/// Parses a schema for the life of the process. Readers and writers borrow theirs, and an id never changes.
pub fn keep(text: &str) -> Result<&'static Schema> {
    Ok(Box::leak(Box::new(parse_schema(text)?)))
}
