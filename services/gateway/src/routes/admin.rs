//! Teams and credentials.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{Json, extract::State};
use bus::Bus;
use protocol::{
    Cause, Control, Credential, Listing, Name, Order, Revocation, Roster, Seq,
    api::{Accepted, Applied, MemberRef, TeamFile, Token, TokenRequest},
    directory_topic,
};

use super::mail::VERDICT_PATIENCE;
use crate::{
    Gateway, Shared,
    auth::{self, Admin},
    error::{ApiResult, unavailable},
    extract::{Body, Key},
    view::View,
};

const NEW_TEAM_PATIENCE: Duration = Duration::from_secs(60);
/// Enough for the topics of a thousand members.
const PROVISION_PATIENCE: Duration = Duration::from_secs(300);

/// Creates or updates a team, and returns once it can be used. Members that the file no longer lists are retired, except
/// spawned ones.
#[utoipa::path(post, path = "/v1/admin/teams", request_body = TeamFile, responses((status = OK, body = Applied)))]
pub async fn apply(State(gateway): State<Shared>, _: Admin, Body(file): Body<TeamFile>) -> ApiResult<Json<Applied>> {
    let bus = gateway.bus()?;
    let parsed = team::file::parse(&file.yaml, &bus.settings().limits);
    let (team, roster) = parsed.map_err(|invalid| Cause::Invalid.because(invalid.to_string()))?;
    let is_new = !gateway.teams.is_listed(&team);
    let (mut before, mut after) = (Arc::default(), roster.clone());
    if !is_new {
        let view = gateway.teams.loaded(&team).await?;
        let state = &view.replica().team;
        (before, after) = (state.roster().clone(), state.keeping_spawned(after));
    }
    let (added, retired) = (only_in(&after, &before), only_in(&before, &after));
    if !file.dry_run {
        if is_new {
            announce(bus, &team).await?;
        }
        let unlisted = |_| unavailable(format!("no router has made the topics of team {team}; its log has the cause"));
        let view = gateway.teams.loaded_within(&team, NEW_TEAM_PATIENCE).await.map_err(unlisted)?;
        provisioned(&view, order(&view, Order::Apply(roster)).await?).await?;
    }
    Ok(Json(Applied { team, roster: after, added, retired }))
}

/// Asks the routers for a new team.
async fn announce(bus: &Bus, team: &Name) -> anyhow::Result<()> {
    let writer = bus.writer()?;
    writer.send(&directory_topic(&bus.settings().prefix), &Listing::request(team.clone()))?.offset().await.map(drop)
}

/// Makes a token for a member. It is shown only here.
#[utoipa::path(post, path = "/v1/admin/tokens", request_body = TokenRequest, responses((status = OK, body = Token)))]
pub async fn issue(
    State(gateway): State<Shared>,
    _: Admin,
    Body(request): Body<TokenRequest>,
) -> ApiResult<Json<Token>> {
    let bus = gateway.bus()?;
    let view = gateway.teams.choose(request.team.as_ref(), Some(&request.member)).await?;
    let (team, topics) = (view.team.name.clone(), &view.team.topics);
    let member = view.replica().team.member(&request.member)?.clone();
    let joined_by = view.replica().team.access_seq();
    provisioned(&view, joined_by).await?;

    let secret = auth::new_secret();
    let hash = auth::hash(&secret);
    let kafka_user = request.kafka.then(|| topics.kafka_user(&member.name, &hash[..12]));
    if request.kafka && member.outside {
        return Err(Cause::Invalid.because("an outside agent uses A2A, and gets no Kafka credential").into());
    }
    if request.kafka && !bus.settings().provision {
        let cause = "Sideband makes no Kafka users here; give the member a `kafka_principal` in the team file";
        return Err(Cause::Invalid.because(cause).into());
    }
    if request.kafka && !bus.settings().require_acls {
        let unguarded = |error: anyhow::Error| {
            Cause::Invalid.because(format!("a Kafka credential needs ACLs: {}", error.root_cause()))
        };
        bus.require_acls().await.map_err(unguarded)?;
    }
    let (read_only, except) = (request.read_only, Some(hash.clone()));
    let credential =
        Credential { member: request.member, hash, read_only, kafka_user: kafka_user.clone(), expires_at: None };
    let kafka_password = request.kafka.then(|| secret.clone());
    let issued =
        order_once(&view, Control { key: Key::fresh(), order: Order::Issue(credential), kafka_password })?.await?;
    let token = auth::token(&team, member.kind, issued, &secret);

    let mut kafka = None;
    if let Some(user) = kafka_user {
        provisioned(&view, issued).await?;
        bus.await_access(&user, &secret, &topics.receipts(&member.name)).await?;
        let group = topics.consumer_group(&member.name);
        kafka = Some(kafka_properties(&gateway, user, secret, group, format!("{}:{token}", member.name)));
    }
    if request.rotate {
        let revoked =
            order(&view, Order::Revoke(Revocation { member: member.name.clone(), only: None, except })).await?;
        provisioned(&view, revoked).await?;
    }
    Ok(Json(Token { team, member: member.name, token, url: gateway.pinned_url(), kafka }))
}

/// Ends all of a member's tokens and Kafka credentials.
#[utoipa::path(post, path = "/v1/admin/revocations", request_body = MemberRef, responses((status = OK, body = Accepted)))]
pub async fn revoke(State(gateway): State<Shared>, _: Admin, Body(who): Body<MemberRef>) -> ApiResult<Json<Accepted>> {
    gateway.bus()?;
    let view = gateway.teams.choose(who.team.as_ref(), Some(&who.member)).await?;
    let id = order(&view, Order::Revoke(Revocation { member: who.member, only: None, except: None })).await?;
    provisioned(&view, id).await?;
    Ok(Json(id.into()))
}

pub async fn order(view: &View, order: Order) -> ApiResult<Seq> {
    order_once(view, Control::new(Key::fresh(), order))?.await
}

/// Queues an order at once, and gives its verdict to wait for. A repeat with the same key gets the first.
pub fn order_once(view: &View, control: Control) -> ApiResult<impl Future<Output = ApiResult<Seq>>> {
    let verdict = view.verdicts.expect(None, &control.key);
    view.writer.send(&view.team.topics.control(), &control)?;
    Ok(async { Ok(view.hear_from("router", VERDICT_PATIENCE, verdict.answer()).await?.accepted()?) })
}

/// Waits until Kafka has the topics and ACLs for entry `seq`.
pub async fn provisioned(view: &View, seq: Seq) -> ApiResult<()> {
    let mut listing = view.team.listing.clone();
    let listed = async { drop(listing.wait_for(|listing| listing.seq >= seq).await) };
    view.hear_from("router about topics and ACLs", PROVISION_PATIENCE, listed).await
}

fn only_in(one: &Roster, other: &Roster) -> Vec<Name> {
    one.members.iter().map(|member| &member.name).filter(|name| other.member(name).is_none()).cloned().collect()
}

/// What a member's Kafka client needs. Of the services' own properties, only those that say where the brokers are.
fn kafka_properties(
    gateway: &Gateway,
    user: String,
    password: String,
    group: String,
    login: String,
) -> BTreeMap<String, String> {
    let settings = &gateway.settings;
    let shared = ["bootstrap.servers", "security.protocol", "sasl.mechanism"];
    let shared = shared.into_iter().filter_map(|key| Some((key, settings.bus.kafka.get(key)?.clone())));
    let own = [
        ("sasl.username", user),
        ("sasl.password", password),
        ("group.id", group),
        // A group whose offsets Kafka has dropped must not skip what came meanwhile.
        ("auto.offset.reset", "earliest".into()),
    ];
    let login = settings.serves_registry.then_some(("schema.registry.basic.auth.user.info", login));
    shared
        .chain(own)
        .chain(login)
        .map(|(key, value)| (key.to_owned(), value))
        .chain(settings.member_kafka.clone())
        .collect()
}
