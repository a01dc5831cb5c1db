//! A browser's credential: a token, cut in two.
//!
//! A cookie is also sent to every other port of its host, such as an agent's development server. So the HttpOnly cookie
//! has only the token's start. Its end is the page's key, which only the page's own origin can read.

use axum::http::{
    HeaderMap,
    header::{COOKIE, HOST, ORIGIN, SEC_WEBSOCKET_PROTOCOL},
};
use protocol::{Cause, Millis, api::PAGE_KEY_HEADER};

use crate::{Gateway, error::ApiResult, webhooks::header};

/// The WebSocket protocol that a page asks for, before its key.
pub const PROTOCOL: &str = "sideband";

/// Has the port in it, so that two stacks on one host do not sign each other out.
fn cookie_name(headers: &HeaderMap) -> String {
    let origin = header(headers, HOST.as_str()).and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    origin.map_or("sideband".into(), |port| format!("sideband-{port}"))
}

pub fn set_cookie(headers: &HeaderMap, value: &str, lasts: Millis) -> String {
    let is_secure = header(headers, ORIGIN.as_str()).is_some_and(|origin| origin.starts_with("https:"));
    let (name, secure) = (cookie_name(headers), if is_secure { "; Secure" } else { "" });
    format!("{name}={value}; Max-Age={}; Path=/v1; HttpOnly; SameSite=Strict{secure}", lasts / 1000)
}

impl Gateway {
    /// Refuses a request that another site's page made.
    pub fn check_origin(&self, headers: &HeaderMap) -> ApiResult<()> {
        let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().unwrap_or_default();
        let is_host = origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, HOST.as_str()));
        if is_host || origin.eq_ignore_ascii_case(&self.settings.public_url) {
            return Ok(());
        }
        let cause = "the request comes from another origin; behind a proxy, set --public-url to the page's address";
        Err(Cause::Forbidden.because(cause).into())
    }

    pub fn browsers_token(&self, headers: &HeaderMap) -> ApiResult<Option<String>> {
        let name = cookie_name(headers) + "=";
        // Another program's cookie on this host may be any bytes.
        let cookies = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut own = cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().strip_prefix(&name));
        let Some(start) = own.next() else { return Ok(None) };
        self.check_origin(headers)?;
        let of_socket = || header(headers, SEC_WEBSOCKET_PROTOCOL.as_str())?.split(',').nth(1);
        Ok(header(headers, PAGE_KEY_HEADER).or_else(of_socket).map(|key| [start, key.trim()].concat()))
    }
}
