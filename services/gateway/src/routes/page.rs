//! The dashboard's files, which are part of the binary.

use std::{collections::HashMap, io::Write, sync::LazyLock};

use axum::{
    body::Bytes,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use parking_lot::Mutex;
use rust_embed::Embed;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; \
    connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(Embed)]
#[folder = "../../dashboard/dist"]
struct Files;

pub fn file(path: &str, request: &HeaderMap) -> Option<Response> {
    let name = Some(path.strip_prefix('/')?).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let file = Files::get(name)?;
    let kind = file.metadata.mimetype();
    let kind = if kind.starts_with("text/") { format!("{kind}; charset=utf-8") } else { kind.into() };
    // The names of these have their content's hash.
    let caching = if name.starts_with("assets/") { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = [
        (header::CONTENT_TYPE, &*kind),
        (header::CACHE_CONTROL, caching),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::VARY, "accept-encoding"),
    ];
    if !crate::webhooks::header(request, "accept-encoding").is_some_and(|accepted| accepted.contains("gzip")) {
        return Some((headers, file.data).into_response());
    }
    static PACKED: LazyLock<Mutex<HashMap<[u8; 32], Bytes>>> = LazyLock::new(Mutex::default);
    let packed = PACKED.lock().entry(file.metadata.sha256_hash()).or_insert_with(|| gzip(&file.data)).clone();
    Some((headers, [(header::CONTENT_ENCODING, "gzip")], packed).into_response())
}

fn gzip(data: &[u8]) -> Bytes {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(data).and_then(|()| packer.finish()).expect("it writes to memory").into()
}
