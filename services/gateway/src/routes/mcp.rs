//! The tools over MCP's Streamable HTTP, and over plain HTTP for `sideband mcp` and the SDKs.

use std::sync::{Arc, OnceLock};

use axum::{
    Json,
    body::Body as HttpBody,
    extract::{Request, State},
    response::Response,
};
use protocol::{
    Refusal, Seq,
    api::{Heard, Tool},
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::{Map, Value};

use crate::{
    Shared,
    auth::Session,
    error::ApiResult,
    extract::{Body, Key, Path},
};

/// The tools that my position allows.
#[utoipa::path(get, path = "/v1/tools", responses((status = OK, body = Vec<Tool>)))]
pub async fn list(session: Session) -> ApiResult<Json<Vec<Tool>>> {
    session.tools().map(Json)
}

/// Calls a tool. Give the model the text, then mark the ids as shown.
#[utoipa::path(post, path = "/v1/tools/{name}", params(("name" = String, Path)), request_body = Object, responses((status = OK, body = Heard)))]
pub async fn call(
    session: Session,
    Path(name): Path<String>,
    Body(arguments): Body<Map<String, Value>>,
) -> ApiResult<Json<Heard>> {
    session.call_tool(&name, arguments).await.map(Json)
}

/// Serves one MCP request. There are no sessions, so any gateway can serve the next.
pub async fn serve(State(gateway): State<Shared>, session: Session, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(gateway.settings.bus.limits.command_bytes)
        // Host names guard against pages that borrow a browser's access, and a page has no token to send.
        .disable_allowed_hosts()
        .enforce_origin_validation();
    let tools = OneRequest { session: session.clone(), shown: Arc::default() };
    let (shown, server) = (tools.shown.clone(), move || Ok(mcp::Server(tools.clone())));
    let response =
        StreamableHttpService::new(server, Arc::new(NeverSessionManager::default()), config).handle(request).await;
    // Only now: had the client hung up, this would not be reached, and its mail would stay unread.
    if let Some(ids) = shown.get().filter(|ids| !ids.is_empty()) {
        drop(session.mark_shown(Key(Key::fresh()), ids.clone()));
    }
    response.map(HttpBody::new)
}

#[derive(Clone)]
struct OneRequest {
    session: Session,
    shown: Arc<OnceLock<Vec<Seq>>>,
}

impl mcp::Tools for OneRequest {
    async fn list(&self) -> Result<Vec<Tool>, Refusal> {
        self.session.tools().map_err(|error| error.0)
    }

    async fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<String, Refusal> {
        let Heard { text, ids, .. } = self.session.call_tool(name, arguments).await.map_err(|error| error.0)?;
        self.shown.get_or_init(|| ids);
        Ok(text)
    }
}
