//! Teams and credentials.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{Json, extract::State};
use bus::Bus;
use protocol::{
    Cause, Control, Credential, Listing, Name, Order, Revocation, Roster, Seq,
    api::{Accepted, Applied, MemberRef, TeamFile, Token, TokenRequest},
    directory_topic,
};
use team::Plan;

use super::mail::VERDICT_PATIENCE;
use crate::{
    Gateway, Shared,
    auth::{self, Admin},
    error::ApiResult,
    extract::{Body, Key},
    view::View,
};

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
        let view = gateway.teams.loaded(&team).await?;
        provisioned(&view, order(&view, Order::Apply(roster)).await?).await?;
    }
    Ok(Json(Applied { team, roster: after, added, retired }))
}

/// Makes the topics that a team needs before its first command, and tells the services about it.
async fn announce(bus: &Bus, team: &Name) -> anyhow::Result<()> {
    let writer = bus.writer()?;
    bus.create_topics(&Plan::of_roster(&Roster::default(), &bus.topics(team)).topics).await?;
    let listing = Listing { team: team.clone(), seq: 0, members: Vec::new() };
    writer.send(&directory_topic(&bus.settings().prefix), &listing)?.offset().await.map(drop)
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
    if let Some(user) = &kafka_user {
        if !bus.settings().require_acls {
            let unguarded = |error: anyhow::Error| {
                Cause::Invalid.because(format!("a Kafka credential needs ACLs: {}", error.root_cause()))
            };
            bus.require_acls().await.map_err(unguarded)?;
        }
        // It can do nothing until the router grants it something.
        bus.set_user(user, Some(&secret)).await?;
    }
    let credential = Credential {
        member: request.member,
        hash,
        read_only: request.read_only,
        kafka_user: kafka_user.clone(),
        expires_at: None,
    };
    let issued = order(&view, Order::Issue(credential)).await?;
    let token = auth::token(&team, member.kind, issued, &secret);

    let mut kafka = None;
    if let Some(user) = kafka_user {
        provisioned(&view, issued).await?;
        bus.await_access(&user, &secret, &topics.receipts(&member.name)).await?;
        let group = topics.consumer_group(&member.name);
        kafka = Some(kafka_properties(&gateway, user, secret, group, format!("{}:{token}", member.name)));
    }
    Ok(Json(Token { team, member: member.name, token, kafka }))
}

/// Ends all of a member's tokens and Kafka credentials.
#[utoipa::path(post, path = "/v1/admin/revocations", request_body = MemberRef, responses((status = OK, body = Accepted)))]
pub async fn revoke(State(gateway): State<Shared>, _: Admin, Body(who): Body<MemberRef>) -> ApiResult<Json<Accepted>> {
    gateway.bus()?;
    let view = gateway.teams.choose(who.team.as_ref(), Some(&who.member)).await?;
    let id = order(&view, Order::Revoke(Revocation { member: who.member, only: None })).await?;
    provisioned(&view, id).await?;
    Ok(Json(id.into()))
}

pub async fn order(view: &View, order: Order) -> ApiResult<Seq> {
    order_once(view, Key::fresh(), order)?.await
}

/// Queues an order at once, and gives its verdict to wait for. A repeat with the same key gets the first.
pub fn order_once(view: &View, key: String, order: Order) -> ApiResult<impl Future<Output = ApiResult<Seq>>> {
    let verdict = view.verdicts.expect(None, &key);
    view.writer.send(&view.team.topics.control(), &Control { key, order })?;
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
        ("schema.registry.url", settings.public_registry_url.clone()),
    ];
    let login = settings.serves_registry.then_some(("schema.registry.basic.auth.user.info", login));
    shared.chain(own).chain(login).map(|(key, value)| (key.to_owned(), value)).collect()
}
