//! MCP around any source of [`Tools`]: the gateway's own on Streamable HTTP, and a gateway's from afar on stdio.

use protocol::{Refusal, api::Tool};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Map, Value, json};

/// A member's position, and so its list, can change.
const LIST_LASTS_MS: u64 = 30_000;

pub trait Tools: Send + Sync + 'static {
    /// Whether its server tells the client when the list changes.
    const ANNOUNCES_CHANGES: bool = false;

    fn list(&self) -> impl Future<Output = Result<Vec<Tool>, Refusal>> + Send;

    fn call(&self, name: &str, arguments: Map<String, Value>) -> impl Future<Output = Result<String, Refusal>> + Send;
}

pub struct Server<T>(pub T);

impl<T: Tools> ServerHandler for Server<T> {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let capabilities = if T::ANNOUNCES_CHANGES { tools.enable_tool_list_changed().build() } else { tools.build() };
        ServerConfig::new(capabilities).with_server_info(Implementation::new("sideband", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let internal = |cause: &dyn ToString| ErrorData::internal_error(cause.to_string(), None);
        let tools = self.0.list().await.map_err(|refusal| internal(&refusal))?;
        let tools = serde_json::from_value(json!(tools)).map_err(|error| internal(&error))?;
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(LIST_LASTS_MS).with_cache_scope(CacheScope::Private))
    }

    /// A refusal is a result, so that the model reads its cause and can try the verb that would work.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match self.0.call(&call.name, call.arguments.unwrap_or_default()).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal.message)]),
        }
        .into())
    }
}
