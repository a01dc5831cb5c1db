//! Signing a browser in and out.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header::SET_COOKIE},
    response::IntoResponse,
};
use protocol::{
    Cause, Credential, MemberKind,
    api::{Accepted, BEFORE_SIGN_IN_CODE, Invite, JoinRequest, SignInRequest, SignedIn},
};

use super::members::{Offer, leave};
use crate::{
    Shared,
    auth::{self, Admin, Session},
    browser::set_cookie,
    error::ApiResult,
    extract::Body,
};

const HOUR_SECONDS: u32 = 60 * 60;

/// Makes a link that signs one browser in as a human, once.
#[utoipa::path(post, path = "/v1/admin/sign-ins", request_body = SignInRequest, responses((status = OK, body = Invite)))]
pub async fn link(
    State(gateway): State<Shared>,
    _: Admin,
    Body(request): Body<SignInRequest>,
) -> ApiResult<Json<Invite>> {
    gateway.bus()?;
    let SignInRequest { member, team, read_only, valid_seconds } = request;
    let view = gateway.teams.choose(team.as_ref(), Some(&member)).await?;
    if view.replica().team.member(&member)?.kind != MemberKind::Human {
        return Err(Cause::Invalid
            .because(format!("{member} is an agent; the dashboard is for a team's humans"))
            .into());
    }
    let offer = Offer { member, seconds: valid_seconds.unwrap_or(HOUR_SECONDS), signs_in: true, read_only };
    offer.make(&view, [&gateway.settings.public_url, BEFORE_SIGN_IN_CODE].concat()).await.map(Json)
}

/// Spends a sign-in link's code on a cookie and a page key. Together they are a token for a week.
#[utoipa::path(post, path = "/v1/session", security(()), request_body = JoinRequest, responses((status = OK, body = SignedIn)))]
pub async fn sign_in(
    State(gateway): State<Shared>,
    headers: HeaderMap,
    Body(request): Body<JoinRequest>,
) -> ApiResult<impl IntoResponse> {
    gateway.check_origin(&headers)?;
    let page_key = auth::new_secret();
    let token = gateway.redeem(&request.code, true, &(auth::new_secret() + &page_key)).await?.token;
    let cookie = set_cookie(&headers, &token[..token.len() - page_key.len()], Credential::SESSION);
    Ok(([(SET_COOKIE, cookie)], Json(SignedIn { page_key, expires_at: bus::now() + Credential::SESSION })))
}

/// Signs this browser out.
#[utoipa::path(delete, path = "/v1/session", responses((status = OK, body = Accepted)))]
pub async fn sign_out(session: Session, headers: HeaderMap) -> ApiResult<impl IntoResponse> {
    Ok(([(SET_COOKIE, set_cookie(&headers, "", 0))], leave(session).await?))
}
