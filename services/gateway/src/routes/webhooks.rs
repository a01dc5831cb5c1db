//! Alerts from outside systems.

use axum::{Json, body::Bytes, extract::State, http::HeaderMap};
use futures::future::try_join_all;
use hmac::{Hmac, KeyInit, Mac};
use protocol::{
    Cause, Control, Name, Order, Webhook,
    api::{Signalled, WebhookAccess, WebhookRequest},
};
use sha2::Sha256;

use super::admin::order_once;
use crate::{
    Gateway, Shared,
    auth::{self, Admin},
    error::ApiResult,
    extract::{Body, Path},
    view::View,
    webhooks,
};

fn signer(key: &str, parts: &[&[u8]]) -> Hmac<Sha256> {
    let signer = Hmac::new_from_slice(key.as_bytes()).expect("a key of any length will do");
    parts.iter().fold(signer, |signer, part| signer.chain_update(part))
}

impl Gateway {
    /// A declared webhook and its secret. Checking a signature takes the secret itself, so it is derived and not stored.
    fn webhook(&self, view: &View, name: &Name) -> Option<(Webhook, String)> {
        let webhook =
            view.replica().team.roster().policy.webhooks.iter().find(|webhook| webhook.name == *name)?.clone();
        let about = format!("webhook {}{name} {}", view.team.topics.root(), webhook.generation);
        let secret = signer(&self.settings.admin_token, &[about.as_bytes()]).finalize().into_bytes();
        Some((webhook, format!("sbw_{}", hex::encode(&secret[..24]))))
    }
}

/// The address and secret of a webhook that the team file declares.
#[utoipa::path(post, path = "/v1/admin/webhooks", request_body = WebhookRequest, responses((status = OK, body = WebhookAccess)))]
pub async fn access(
    State(gateway): State<Shared>,
    _: Admin,
    Body(WebhookRequest { name, team }): Body<WebhookRequest>,
) -> ApiResult<Json<WebhookAccess>> {
    gateway.bus()?;
    let view = gateway.teams.choose(team.as_ref(), None).await?;
    let undeclared =
        || Cause::NotFound.because(format!("the team file has no webhook named {name}; list it under `webhooks`"));
    let (_, secret) = gateway.webhook(&view, &name).ok_or_else(undeclared)?;
    Ok(Json(WebhookAccess {
        url: format!("{}/v1/webhooks/{}/{name}", gateway.settings.public_url, view.team.name),
        secret,
    }))
}

/// Takes a delivery in the webhook's format. It is signed with the secret, or has it as its bearer token or password.
#[utoipa::path(
    post, path = "/v1/webhooks/{team}/{name}", security(()), params(("team" = String, Path), ("name" = String, Path)),
    request_body = Object, responses((status = OK, body = Signalled)),
)]
pub async fn deliver(
    State(gateway): State<Shared>,
    Path((team, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult<Json<Signalled>> {
    let refused =
        || Cause::Unauthenticated.because("there is no such webhook, or its signature or secret is missing or wrong");
    gateway.bus()?;
    let (team, name) = team.parse().ok().zip(name.parse().ok()).ok_or_else(refused)?;
    let view = gateway.teams.get(&team).await?.ok_or_else(refused)?;
    view.check_fresh()?;
    let webhook = gateway.webhook(&view, &name).filter(|(_, secret)| is_authentic(secret, &headers, &body));
    let deliveries = webhooks::read(&webhook.ok_or_else(refused)?.0, &headers, &body)?;
    let orders = deliveries.into_iter().map(|(identity, signal)| {
        order_once(&view, Control::new(auth::hash(&format!("{name} {identity}")), Order::Signal(signal)))
    });
    // All are queued before any is awaited, so they keep their order.
    let verdicts = orders.collect::<ApiResult<Vec<_>>>()?;
    Ok(Json(Signalled { ids: try_join_all(verdicts).await? }))
}

fn is_authentic(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name| webhooks::header(headers, name);
    let signs = |signature: Option<&str>, parts: &[&[u8]]| {
        signature
            .and_then(|signature| hex::decode(signature).ok())
            .is_some_and(|signature| signer(secret, parts).verify_slice(&signature).is_ok())
    };
    let grafana = header("x-grafana-alerting-signature");
    // Grafana's user names this header.
    let mut times = headers.iter().filter(|(name, _)| name.as_str().contains("timestamp")).take(2);
    auth::secret(headers).is_some_and(|given| auth::hash(&given) == auth::hash(secret))
        || signs(header("x-hub-signature-256").and_then(|signature| signature.strip_prefix("sha256=")), &[body])
        || signs(grafana, &[body])
        || times.any(|(_, time)| signs(grafana, &[time.as_bytes(), b":", body]))
}
