//! The part of the Confluent Schema Registry API that clients use, for Avro, stored in Postgres.

mod access;
mod error;

use apache_avro::{
    Schema,
    schema_compatibility::{Compatibility, SchemaCompatibility},
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    http::{HeaderValue, header::CONTENT_TYPE},
    middleware::map_response,
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use store::SchemaVersion;

use self::{access::User, error::Error};
use crate::Shared;

/// Where a gateway serves it.
pub const PATH: &str = "/registry";
/// The only level there is: a new version must be able to read all that earlier ones wrote.
const LEVEL: &str = "BACKWARD";
const LARGEST_REQUEST: usize = 256 << 10;
const MOST_VERSIONS: usize = 200;

type Reply = Result<Json<Value>, Error>;

pub fn router() -> Router<Shared> {
    Router::new()
        .route("/subjects/{subject}", post(look_up))
        .route("/subjects/{subject}/versions", get(list_versions).post(register))
        .route("/subjects/{subject}/versions/{version}", get(version))
        .route("/schemas/ids/{id}", get(schema))
        .route("/schemas/guids/{guid}", get(schema))
        .route("/config/{subject}", get(level).put(set_level))
        // Clients ask for associations first, and on a 404 name subjects after topics.
        .fallback(async || Error::new(40400, "this registry has no such resource"))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(map_response(async |mut response: Response| {
            response
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/vnd.schemaregistry.v1+json"));
            response
        }))
}

/// A schema from a request, in one spelling, so that spacing and the order of keys make no new version.
struct Submitted {
    definition: String,
    schema: Schema,
}

impl Submitted {
    fn parse(body: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Request {
            schema: String,
            schema_type: Option<String>,
        }
        let parse = || {
            let request: Request = serde_json::from_slice(body)?;
            anyhow::ensure!(request.schema_type.is_none_or(|kind| kind == "AVRO"), "only Avro is supported");
            let mut json: Value = serde_json::from_str(&request.schema)?;
            json.sort_all_objects();
            Ok(Self { schema: bus::parse_schema(&request.schema)?, definition: json.to_string() })
        };
        parse().map_err(|error: anyhow::Error| Error::new(42201, format!("invalid schema: {error:#}")))
    }

    fn among<'a>(&self, versions: &'a [SchemaVersion]) -> Option<&'a SchemaVersion> {
        versions.iter().find(|version| version.definition == self.definition)
    }
}

/// Fails unless `reader` can read everything that `writer` can write.
fn check_readable(writer: &Schema, reader: &Schema, what: &str) -> Result<(), Error> {
    let cause = match SchemaCompatibility::can_read(writer, reader) {
        Ok(Compatibility::Full) => return Ok(()),
        Ok(Compatibility::Partial) => "some enum symbols or union branches could not be read".into(),
        Err(error) => format!("{:#}", anyhow::Error::from(error)),
    };
    Err(Error::new(40901, format!("the schema is incompatible with {what}: {cause}")))
}

async fn register(State(gateway): State<Shared>, user: User, Path(subject): Path<String>, body: Bytes) -> Reply {
    let submitted = Submitted::parse(&body)?;
    // Of two writers that race for a version's number one wins, and the other is checked again against it.
    loop {
        let versions = if user.sees(&subject) { gateway.store.versions(&subject).await? } else { Vec::new() };
        if let Some(known) = submitted.among(&versions) {
            return Ok(describe(&subject, known));
        }
        for earlier in &versions {
            let what = format!("version {}", earlier.version);
            check_readable(&bus::parse_schema(&earlier.definition)?, &submitted.schema, &what)?;
        }
        if let Some((record, reader)) = user.reader_behind(&subject)? {
            check_readable(&submitted.schema, &bus::parse_schema(reader)?, record)?;
        }
        if versions.len() >= MOST_VERSIONS {
            return Err(Error::new(42202, format!("a subject has at most {MOST_VERSIONS} versions")));
        }
        gateway.store.add_version(&subject, versions.len() as i32 + 1, &submitted.definition).await?;
    }
}

async fn look_up(State(gateway): State<Shared>, user: User, Path(subject): Path<String>, body: Bytes) -> Reply {
    let versions = versions(&gateway, &user, &subject).await?;
    let known = Submitted::parse(&body)?.among(&versions).ok_or_else(|| Error::new(40403, "schema not found"))?;
    Ok(describe(&subject, known))
}

async fn list_versions(State(gateway): State<Shared>, user: User, Path(subject): Path<String>) -> Reply {
    Ok(Json(versions(&gateway, &user, &subject).await?.iter().map(|known| known.version).collect()))
}

async fn version(State(gateway): State<Shared>, user: User, Path((subject, wanted)): Path<(String, String)>) -> Reply {
    let versions = versions(&gateway, &user, &subject).await?;
    let known = match (&*wanted, wanted.parse::<i32>()) {
        ("latest" | "-1", _) => versions.last(),
        (_, Ok(number @ 1..)) => versions.iter().find(|known| known.version == number),
        _ => return Err(Error::new(42202, "a version is a positive number or \"latest\"")),
    };
    Ok(describe(&subject, known.ok_or_else(|| Error::new(40402, "version not found"))?))
}

async fn schema(State(gateway): State<Shared>, _: User, Path(id_or_guid): Path<String>) -> Reply {
    let definition = gateway.store.schema(&id_or_guid).await?.ok_or_else(|| Error::new(40403, "schema not found"))?;
    Ok(Json(json!({ "schema": definition })))
}

async fn level(_: User) -> Json<Value> {
    Json(json!({ "compatibilityLevel": LEVEL }))
}

async fn set_level(_: User, body: Bytes) -> Reply {
    match serde_json::from_slice::<Value>(&body) {
        Ok(config) if config["compatibility"] == LEVEL => Ok(Json(json!({ "compatibility": LEVEL }))),
        _ => Err(Error::new(42203, format!("the compatibility level is always {LEVEL}"))),
    }
}

async fn versions(gateway: &Shared, user: &User, subject: &str) -> Result<Vec<SchemaVersion>, Error> {
    let versions = gateway.store.versions(subject).await?;
    if versions.is_empty() || !user.sees(subject) { Err(Error::new(40401, "subject not found")) } else { Ok(versions) }
}

fn describe(subject: &str, known: &SchemaVersion) -> Json<Value> {
    let SchemaVersion { id, guid, version, definition } = known;
    Json(json!({ "subject": subject, "id": id, "guid": guid, "version": version, "schema": definition }))
}
