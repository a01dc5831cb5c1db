//! Joining and leaving a team.

use axum::{Json, extract::State};
use protocol::{
    Action, Cause, Invitation, MemberKind, Millis, Name, Order, Redemption, Retire, Revocation, Spawn,
    api::{Accepted, Invite, InviteRequest, JoinRequest, SpawnRequest, Token},
};

use super::admin::{order, provisioned};
use crate::{
    Gateway, Shared,
    auth::{self, Admin, Session},
    error::ApiResult,
    extract::{Body, Key, Path},
    view::View,
};

const DAY_SECONDS: u32 = 24 * 60 * 60;

/// Makes a link that gives one token for a member, once.
#[utoipa::path(post, path = "/v1/admin/invitations", request_body = InviteRequest, responses((status = OK, body = Invite)))]
pub async fn invite(
    State(gateway): State<Shared>,
    _: Admin,
    Body(request): Body<InviteRequest>,
) -> ApiResult<Json<Invite>> {
    gateway.bus()?;
    let InviteRequest { member, team, valid_seconds } = request;
    let view = gateway.teams.choose(team.as_ref(), Some(&member)).await?;
    let offer = Offer { member, seconds: valid_seconds.unwrap_or(DAY_SECONDS), signs_in: false, read_only: false };
    let mut invite = offer.make(&view, [&gateway.settings.public_url, Invite::BEFORE_CODE].concat()).await?;
    invite.url.extend(gateway.pin.iter().flat_map(|pin| [Invite::BEFORE_PIN, pin]));
    Ok(Json(invite))
}

/// An invitation before it has a code.
pub struct Offer {
    pub member: Name,
    pub seconds: u32,
    pub signs_in: bool,
    pub read_only: bool,
}

impl Offer {
    pub async fn make(self, view: &View, before_code: String) -> ApiResult<Invite> {
        let Self { member, seconds, signs_in, read_only } = self;
        let (secret, team) = (auth::new_secret(), view.team.name.clone());
        let expires_at = bus::now() + Millis::from(seconds) * 1000;
        let invitation =
            Invitation { member: member.clone(), hash: auth::hash(&secret), expires_at, signs_in, read_only };
        let issued = order(view, Order::Invite(invitation)).await?;
        Ok(Invite { url: before_code + &auth::invitation_code(&team, issued, &secret), team, member, expires_at })
    }
}

/// Spends an invitation's code on a token.
#[utoipa::path(post, path = "/v1/join", security(()), request_body = JoinRequest, responses((status = OK, body = Token)))]
pub async fn join(State(gateway): State<Shared>, Body(request): Body<JoinRequest>) -> ApiResult<Json<Token>> {
    gateway.redeem(&request.code, false, &auth::new_secret()).await.map(Json)
}

impl Gateway {
    /// Spends a code on a token that ends in `secret`.
    pub async fn redeem(&self, code: &str, signs_in: bool, secret: &str) -> ApiResult<Token> {
        let unknown = || Cause::Unauthenticated.because("this gateway made no such link; check that it is whole");
        let (view, invitation) = self.issuer(code.trim()).await?.ok_or_else(unknown)?;
        // Checked here too, so that guesses never reach the journal.
        let (member, joined_by) = {
            let team = &view.replica().team;
            let invited = team.invitation(&invitation, bus::now())?;
            if invited.signs_in != signs_in {
                let place = if signs_in { "`sideband join`" } else { "a browser" };
                return Err(Cause::Forbidden.because(format!("that link is for {place}")).into());
            }
            (team.member(&invited.member)?.clone(), team.access_seq())
        };
        provisioned(&view, joined_by).await?;
        let issued = order(&view, Order::Redeem(Redemption { invitation, credential: auth::hash(secret) })).await?;
        let token = auth::token(&view.team.name, member.kind, issued, secret);
        Ok(Token { team: view.team.name.clone(), member: member.name, token, url: self.pinned_url(), kafka: None })
    }
}

/// For someone who opens an invitation in a browser.
pub async fn explain() -> &'static str {
    "This is an invitation to a Sideband team. Opening it does not use it up. Give the whole link to: sideband join 'LINK'\n"
}

/// Ends the token that this request is made with.
#[utoipa::path(post, path = "/v1/leave", responses((status = OK, body = Accepted)))]
pub async fn leave(Session { view, member, hash, .. }: Session) -> ApiResult<Json<Accepted>> {
    Ok(Json(order(&view, Order::Revoke(Revocation { member, only: Some(hash), except: None })).await?.into()))
}

/// Adds an agent below me, and returns its token once it can be used.
#[utoipa::path(post, path = "/v1/members", request_body = SpawnRequest, responses((status = OK, body = Token)))]
pub async fn spawn(
    State(gateway): State<Shared>,
    session: Session,
    Body(SpawnRequest { name, role }): Body<SpawnRequest>,
) -> ApiResult<Json<Token>> {
    let (secret, team) = (auth::new_secret(), session.view.team.name.clone());
    let spawn = Spawn { name: name.to_string(), role, hash: auth::hash(&secret) };
    let id = session.command(Key(Key::fresh()), Action::Spawn(spawn)).await?.id;
    provisioned(&session.view, id).await?;
    Ok(Json(Token {
        token: auth::token(&team, MemberKind::Agent, id, &secret),
        team,
        member: name,
        url: gateway.pinned_url(),
        kafka: None,
    }))
}

/// Removes a spawned agent below me.
#[utoipa::path(post, path = "/v1/members/{name}/retire", params(("name" = String, Path)), responses((status = OK, body = Accepted)))]
pub async fn retire(session: Session, key: Key, Path(name): Path<String>) -> ApiResult<Json<Accepted>> {
    session.command(key, Action::Retire(Retire { name })).await
}
