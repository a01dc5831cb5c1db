//! Who is calling. A member's token is `sba_` or `sbh_`, and an invitation's code `sbi_`, then its team, the entry that issued it, and a secret.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header::AUTHORIZATION, request::Parts},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use protocol::{
    Cause, MemberKind, Name, Seq,
    api::{SEEN_HEADER, token_prefix},
};
use sha2::{Digest, Sha256};

use crate::{
    Gateway, Shared,
    error::{ApiError, ApiResult},
    view::View,
};

pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// Secrets are random and long, so a plain hash is as good as a slow one. Comparing hashes also leaks no timing.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub fn token(team: &Name, kind: MemberKind, issued: Seq, secret: &str) -> String {
    format!("{}{team}_{issued}_{secret}", token_prefix(kind))
}

pub fn invitation_code(team: &Name, issued: Seq, secret: &str) -> String {
    format!("sbi_{team}_{issued}_{secret}")
}

fn rejected() -> ApiError {
    Cause::Unauthenticated
        .because("the token is unknown, revoked or expired; an admin can make one with `sideband token`")
        .into()
}

fn missing() -> ApiError {
    Cause::Unauthenticated.because("send a token as `Authorization: Bearer TOKEN`").into()
}

pub enum Caller {
    Admin,
    Member(Session),
}

/// A member with a valid token.
#[derive(Clone)]
pub struct Session {
    pub view: Arc<View>,
    pub member: Name,
    pub kind: MemberKind,
    pub read_only: bool,
    /// Of its token's secret.
    pub hash: String,
}

impl Session {
    /// Checks again, on a request that outlives its start, that the token holds and the gateway is up to date.
    pub fn verify(&self) -> ApiResult<()> {
        self.view.check_fresh()?;
        let holds = self.view.replica().team.credential(&self.hash).is_some_and(|it| it.holds_at(bus::now()));
        holds.then_some(()).ok_or_else(rejected)
    }

    fn is_outside(&self) -> bool {
        self.view.replica().team.roster().member(&self.member).is_some_and(|member| member.outside)
    }

    pub fn check_may_write(&self) -> ApiResult<()> {
        if self.read_only { Err(Cause::Forbidden.because("the token is read-only").into()) } else { Ok(()) }
    }
}

impl Gateway {
    /// Finds a token's holder, in a state no older than `seen`. An outside agent gets in only as an [`Outsider`].
    pub async fn identify(&self, token: &str, seen: Seq) -> ApiResult<Caller> {
        match self.holder(token, seen).await? {
            Caller::Member(session) if session.is_outside() => {
                Err(Cause::Forbidden.because("an outside agent's token works only under /v1/a2a").into())
            }
            caller => Ok(caller),
        }
    }

    async fn holder(&self, token: &str, seen: Seq) -> ApiResult<Caller> {
        if hash(token) == hash(&self.settings.admin_token) {
            return Ok(Caller::Admin);
        }
        let (view, hash) = self.issuer(token).await?.ok_or_else(rejected)?;
        let credential = view.replica().team.credential(&hash).cloned().ok_or_else(rejected)?;
        if !view.reaches(seen).await? {
            return Err(Cause::Invalid
                .because(format!("{SEEN_HEADER} names entry {seen}, which does not exist"))
                .into());
        }
        let kind = view.replica().team.roster().member(&credential.member).ok_or_else(rejected)?.kind;
        let session = Session { view, kind, member: credential.member, read_only: credential.read_only, hash };
        session.verify()?;
        Ok(Caller::Member(session))
    }

    /// The team that a token or code names, in a state that knows of it if it was ever issued, and its secret's hash.
    pub async fn issuer(&self, token: &str) -> ApiResult<Option<(Arc<View>, String)>> {
        let [_, team, issued, secret] = token.split('_').collect::<Vec<_>>()[..] else { return Ok(None) };
        let (Ok(team), Ok(issued)) = (team.parse::<Name>(), issued.parse::<Seq>()) else { return Ok(None) };
        self.bus()?;
        let Some(view) = self.teams.get(&team).await? else { return Ok(None) };
        // Another gateway may have issued it a moment ago.
        Ok(view.reaches(issued).await?.then(|| (view, hash(secret))))
    }
}

/// The credentials of an `Authorization` header of this scheme.
pub fn authorization<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials.trim())
}

/// The `user:password` of Basic authentication.
pub fn basic(headers: &HeaderMap) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(authorization(headers, "basic")?).ok()?).ok()
}

/// A bearer token, or a password with any user.
pub fn secret(headers: &HeaderMap) -> Option<String> {
    let password = basic(headers).and_then(|login| Some(login.split_once(':')?.1.to_owned()));
    password.or_else(|| authorization(headers, "bearer").map(Into::into))
}

impl FromRequestParts<Shared> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Shared) -> ApiResult<Self> {
        let token = match authorization(&parts.headers, "bearer") {
            Some(token) => Some(token.to_owned()),
            None => gateway.browsers_token(&parts.headers)?,
        };
        let token = token.ok_or_else(missing)?;
        let seen = parts.headers.get(SEEN_HEADER).map_or(Some(0), |seen| seen.to_str().ok()?.parse().ok());
        let seen = seen.ok_or_else(|| Cause::Invalid.because(format!("{SEEN_HEADER} must be a number")))?;
        gateway.identify(&token, seen).await
    }
}

impl FromRequestParts<Shared> for Session {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Shared) -> ApiResult<Self> {
        match Caller::from_request_parts(parts, gateway).await? {
            Caller::Member(session) => Ok(session),
            Caller::Admin => Err(Cause::Forbidden.because("the admin is not a member; use a member's token").into()),
        }
    }
}

/// An outside agent with a valid token.
pub struct Outsider(pub Session);

impl FromRequestParts<Shared> for Outsider {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Shared) -> ApiResult<Self> {
        match gateway.holder(authorization(&parts.headers, "bearer").ok_or_else(missing)?, 0).await? {
            Caller::Member(session) if session.is_outside() => Ok(Self(session)),
            _ => Err(Cause::Forbidden.because("A2A takes the token of an agent with `outside: true`").into()),
        }
    }
}

pub struct Admin;

impl FromRequestParts<Shared> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Shared) -> ApiResult<Self> {
        match Caller::from_request_parts(parts, gateway).await? {
            Caller::Admin => Ok(Self),
            Caller::Member(_) => Err(Cause::Forbidden.because("this takes the admin token").into()),
        }
    }
}

impl Caller {
    /// None for the admin.
    pub fn member(&self) -> Option<&Name> {
        if let Self::Member(session) = self { Some(&session.member) } else { None }
    }

    pub fn verify(&self, view: &View) -> ApiResult<()> {
        if let Self::Member(session) = self { session.verify() } else { view.check_fresh() }
    }

    /// The team that a read is about: a member's own, or the one that an admin names.
    pub async fn view(&self, gateway: &Gateway, team: Option<&Name>) -> ApiResult<Arc<View>> {
        match self {
            Self::Member(session) if team.is_none_or(|team| *team == session.view.team.name) => {
                Ok(session.view.clone())
            }
            Self::Member(_) => Err(Cause::Forbidden.because("a member can read only its own team").into()),
            Self::Admin => gateway.teams.choose(team, None).await,
        }
    }
}
