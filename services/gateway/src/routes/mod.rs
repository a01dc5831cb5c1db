//! Every route, and the OpenAPI description made from them.

mod a2a;
mod admin;
mod awareness;
mod coordination;
mod events;
mod feed;
mod health;
mod inbox;
pub mod log;
mod mail;
mod mcp;
mod members;
mod memory;
mod objects;
mod overview;
mod page;
mod session;
mod status;
mod stream;
mod trail;
mod webhooks;

use axum::{
    Json, RequestExt, Router,
    extract::{DefaultBodyLimit, MatchedPath, Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header::CACHE_CONTROL},
    middleware::{self, Next},
    response::Response,
    routing::{any, get},
};
use bus::trace;
use protocol::{
    Cause, Command, Limits, Service, Trace,
    api::{Failure, LIMIT_HEADER, OBJECT_LIMIT_HEADER, ServerFrame},
};
use utoipa::{
    OpenApi,
    openapi::{
        self, Content, ObjectBuilder, Ref, ResponseBuilder, Type,
        schema::SchemaType,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{Shared, auth::Admin, error::ApiError, registry};

#[derive(OpenApi)]
#[openapi(
    info(title = "Sideband", description = "Messages, status and memory for teams of agents."),
    components(schemas(Failure, Command, ServerFrame, protocol::Kind, protocol::Name, protocol::Tier, protocol::api::Happening)),
    security(("token" = [])),
)]
struct Api;

fn described_routes() -> (Router<Shared>, openapi::OpenApi) {
    let (router, api) = OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(mail::me))
        .routes(routes!(mail::send))
        .routes(routes!(mail::acknowledge))
        .routes(routes!(mail::receipts))
        .routes(routes!(inbox::peek))
        .routes(routes!(inbox::take))
        .routes(routes!(inbox::mark_shown))
        .routes(routes!(stream::open))
        .routes(routes!(status::publish))
        .routes(routes!(status::board))
        .routes(routes!(status::history))
        .routes(routes!(status::masking))
        .routes(routes!(awareness::hear))
        .routes(routes!(awareness::brief))
        .routes(routes!(awareness::team_block))
        .routes(routes!(awareness::watches, awareness::watch))
        .routes(routes!(coordination::command))
        .routes(routes!(coordination::claims))
        .routes(routes!(coordination::handovers))
        .routes(routes!(coordination::tasks))
        .routes(routes!(coordination::task))
        .routes(routes!(coordination::alerts))
        .routes(routes!(coordination::capabilities))
        .routes(routes!(coordination::waits))
        .routes(routes!(coordination::wait))
        .routes(routes!(webhooks::access))
        .routes(routes!(webhooks::deliver))
        .routes(routes!(mcp::list))
        .routes(routes!(mcp::call))
        .routes(routes!(a2a::cards))
        .routes(routes!(a2a::card))
        .routes(routes!(a2a::only_card))
        .routes(routes!(a2a::call))
        .routes(routes!(members::invite))
        .routes(routes!(members::join))
        .routes(routes!(members::leave))
        .routes(routes!(members::spawn))
        .routes(routes!(members::retire))
        .routes(routes!(memory::remember))
        .routes(routes!(memory::recall))
        .routes(routes!(memory::reuse))
        .routes(routes!(memory::encode))
        .routes(routes!(memory::show))
        .routes(routes!(memory::rate))
        .routes(routes!(memory::forget))
        .routes(routes!(objects::put))
        .routes(routes!(objects::get))
        .routes(routes!(log::read))
        .routes(routes!(trail::page))
        .routes(routes!(trail::export))
        .routes(routes!(trail::traffic))
        .routes(routes!(trail::stalls))
        .routes(routes!(overview::overview))
        .routes(routes!(overview::live))
        .routes(routes!(events::follow))
        .routes(routes!(session::link))
        .routes(routes!(session::sign_in, session::sign_out))
        .routes(routes!(health::health))
        .routes(routes!(admin::apply))
        .routes(routes!(admin::issue))
        .routes(routes!(admin::revoke))
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .routes(routes!(health::metrics))
        .split_for_parts();
    (router, completed(api))
}

pub fn router(gateway: Shared) -> Router {
    let (mut router, api) = described_routes();
    if gateway.settings.serves_registry {
        router = router.nest(registry::PATH, registry::router());
    }
    let (api, Limits { command_bytes, object_bytes, .. }) = (Json(api), gateway.settings.bus.limits);
    let limits = [(LIMIT_HEADER, command_bytes as u64), (OBJECT_LIMIT_HEADER, object_bytes)];
    router
        .route("/openapi.json", get(async move || api))
        .route("/join", get(members::explain))
        .route("/mcp", any(mcp::serve))
        .fallback(async |method: Method, uri: Uri, headers: HeaderMap| {
            let file = matches!(method, Method::GET | Method::HEAD).then(|| page::file(uri.path(), &headers)).flatten();
            file.ok_or_else(|| ApiError(Cause::NotFound.because("there is no such route; /openapi.json lists them")))
        })
        .method_not_allowed_fallback(async |method: Method| {
            let refusal = ApiError(Cause::Invalid.because(format!("this route does not take {method}")));
            (StatusCode::METHOD_NOT_ALLOWED, refusal)
        })
        .layer(DefaultBodyLimit::max(command_bytes))
        .layer(middleware::map_response(move |mut response: Response| async move {
            response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
            (limits, response)
        }))
        .layer(middleware::from_fn(observe))
        .with_state(gateway)
}

/// The metrics tell how busy the teams are, so there they take the admin token.
pub fn for_other_hosts(router: Router, gateway: Shared) -> Router {
    let guard = async |State(gateway): State<Shared>, mut request: Request, next: Next| {
        if request.uri().path() == "/metrics" {
            request.extract_parts_with_state::<Admin, _>(&gateway).await?;
        }
        Ok::<_, ApiError>(next.run(request).await)
    };
    router.layer(middleware::from_fn_with_state(gateway, guard))
}

/// Adds what all routes share: the token, and the shape of a refusal.
fn completed(mut api: openapi::OpenApi) -> openapi::OpenApi {
    api.info.license = None;
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = api.components.get_or_insert_default();
    components.add_security_scheme("token", token);
    // An optional payload is described as one or null, so the payload itself must not admit null.
    let any_but_null = SchemaType::from_iter([Type::Object, Type::Array, Type::String, Type::Number, Type::Boolean]);
    let payload = ObjectBuilder::new().schema_type(any_but_null).description(Some("Any JSON, kept as it was written."));
    components.schemas.insert("Payload".into(), payload.into());
    let failure = Content::new(Some(Ref::from_schema_name("Failure")));
    let refusal =
        ResponseBuilder::new().description("Refused, with the cause").content("application/json", failure).build();
    for operation in
        api.paths.paths.values_mut().flat_map(|path| [&mut path.get, &mut path.post, &mut path.delete]).flatten()
    {
        operation.responses.responses.insert("default".into(), refusal.clone().into());
    }
    api
}

async fn observe(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let parent = request.headers().get(Trace::HEADER).and_then(|header| Trace::parse(header.as_bytes()));
    let response = trace::during(trace::step(Service::Gateway, parent), next.run(request)).await;
    let status = response.status().as_str().to_owned();
    metrics::counter!("sideband_http_requests_total", "route" => route, "status" => status).increment(1);
    response
}

#[cfg(test)]
mod tests {
    /// The dashboard's types are made from that file.
    #[test]
    fn the_published_description_is_that_of_the_routes() {
        let (path, described) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json"), super::described_routes().1);
        let described = described.to_pretty_json().unwrap() + "\n";
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(path, &described).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == described, "run this test once with UPDATE_OPENAPI=1");
    }
}
