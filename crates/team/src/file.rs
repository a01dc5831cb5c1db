//! Reading a team file into a checked [`Roster`].

mod outside;
mod policy;
mod syntax;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::RangeInclusive,
};

use protocol::{Channel, EventRule, Limits, Member, MemberKind, Name, Payload, Roster, TeamLimits, Watch};
use serde_saphyr::{Location, Spanned};

use self::syntax::{ChannelEntry, EventEntry, File, LimitsEntry, MemberEntry, WatchEntry, Word};
use crate::{draft::check_event_word, schema, unknown};

/// The team of a file that names none.
const DEFAULT_TEAM: &str = "default";
/// The human of a file that has none.
const DEFAULT_HUMAN: &str = "owner";

/// What is wrong with a team file, and where.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

fn at(place: Location, problem: impl fmt::Display) -> Invalid {
    Invalid(format!("line {}, column {}: {problem}", place.line(), place.column()))
}

/// The team's name and its roster.
pub fn parse(yaml: &str, limits: &Limits) -> Result<(Name, Roster), Invalid> {
    let options = serde_saphyr::options! { with_snippet: false };
    let mut file: File =
        serde_saphyr::from_str_with_options(yaml, options).map_err(|error| Invalid(error.to_string()))?;
    if file.agents.is_empty() && file.humans.is_empty() {
        return Err(Invalid("the team has no members: list some under `agents`".into()));
    }
    let team = file.team.take().map_or_else(|| Ok(known(DEFAULT_TEAM)), |typed| name(&typed))?;
    let owner = file.humans.is_empty().then(|| known(DEFAULT_HUMAN));
    let count = file.agents.len() + file.humans.len().max(1);
    if count > limits.members {
        return Err(Invalid(format!("the team has {count} members, more than max-members ({})", limits.members)));
    }

    let declared = Declared::of(&file, owner)?;
    let mut members = BTreeMap::new();
    for (entry, kind) in file.members() {
        let member = declared.member(entry, kind)?;
        members.insert(member.name.clone(), member);
    }
    let mut principals = BTreeSet::new();
    for typed in file.members().filter_map(|(entry, _)| entry.kafka_principal.as_ref()) {
        if !principals.insert(principal(typed)?) {
            return Err(at(typed.referenced, "another member has this principal, and each could speak as the other"));
        }
    }
    let mut channels = Vec::new();
    for entry in &file.channels {
        channels.push(declared.channel(entry, &mut members)?);
    }
    channels.sort_by(|a, b| a.name.cmp(&b.name));
    // Added after the channels' subscribers are settled: it may post anywhere, but gets only what it asked for.
    if let Some(owner) = &declared.default_owner {
        let entry = MemberEntry::from(Word::new(owner.to_string(), Location::UNKNOWN, Location::UNKNOWN));
        let mut member = declared.member(&entry, MemberKind::Human)?;
        member.channels = declared.channels.iter().cloned().collect();
        members.insert(owner.clone(), member);
    }

    let mut roster = Roster {
        members: members.into_values().collect(),
        channels,
        limits: team_limits(file.limits.take().unwrap_or_default())?,
        policy: Default::default(),
    };
    file.members().try_for_each(|(entry, _)| check_chain(entry, &roster))?;
    file.members().try_for_each(|(entry, _)| outside::check(entry, &roster))?;
    roster.policy = declared.policy(&file, &roster)?;
    Ok((team, roster))
}

fn team_limits(entry: LimitsEntry) -> Result<TeamLimits, Invalid> {
    let within = |given: Option<Spanned<i32>>, usual, allowed: RangeInclusive<i32>| match given {
        Some(given) if allowed.contains(&given.value) => Ok(given.value),
        Some(given) => Err(at(given.referenced, format!("this must be from {} to {}", allowed.start(), allowed.end()))),
        None => Ok(usual),
    };
    let usual = TeamLimits::default();
    Ok(TeamLimits {
        spawned: within(entry.spawned, usual.spawned, 0..=100_000)?,
        unread_seconds: within(entry.unread_seconds, usual.unread_seconds, 1..=604_800)?,
        // Harnesses turn longer output into a file.
        hook_tokens: within(entry.hook_tokens, usual.hook_tokens, 300..=3000)?,
        ask_seconds: within(entry.ask_seconds, usual.ask_seconds, 1..=604_800)?,
        grace_seconds: within(entry.grace_seconds, usual.grace_seconds, 0..=604_800)?,
        loop_repeats: within(entry.loop_repeats, usual.loop_repeats, 0..=100_000)?,
        inline_chars: within(entry.inline_chars, usual.inline_chars, 0..=1_000_000)?,
        commands_per_second: within(entry.commands_per_second, usual.commands_per_second, 1..=10_000_000)?,
        command_burst: within(entry.command_burst, usual.command_burst, 1..=1_000_000_000)?,
    })
}

fn name(typed: &Word) -> Result<Name, Invalid> {
    typed.value.parse().map_err(|invalid| at(typed.referenced, invalid))
}

/// With or without `User:`.
fn principal(typed: &Word) -> Result<String, Invalid> {
    let name = typed.value.trim();
    match name.strip_prefix("User:").unwrap_or(name) {
        "" | "*" | "ANONYMOUS" => {
            Err(at(typed.referenced, "this must name one Kafka user, or anyone could act as the member"))
        }
        name if name.len() > 1024 || name.contains(char::is_control) => {
            Err(at(typed.referenced, "this is not a Kafka principal"))
        }
        name => Ok(name.into()),
    }
}

fn seconds(typed: &Word) -> Result<i32, Invalid> {
    protocol::text::seconds(&typed.value).map_err(|expected| at(typed.referenced, expected))
}

fn known(name: &str) -> Name {
    name.parse().expect("the default names are valid")
}

/// The names that the file declares, against which each mention of one is checked.
struct Declared {
    members: BTreeMap<Name, MemberKind>,
    channels: BTreeSet<Name>,
    groups: BTreeSet<Name>,
    default_owner: Option<Name>,
}

impl Declared {
    fn of(file: &File, default_owner: Option<Name>) -> Result<Self, Invalid> {
        let mut members: BTreeMap<_, _> =
            default_owner.iter().map(|owner| (owner.clone(), MemberKind::Human)).collect();
        for (entry, kind) in file.members() {
            let name = name(&entry.name)?;
            if Some(&name) == default_owner.as_ref() {
                let problem = format!("{name} is the human that a team without `humans` gets; rename this agent");
                return Err(at(entry.name.referenced, problem));
            }
            if name.is_system() {
                return Err(at(
                    entry.name.referenced,
                    format!("{name} is the sender of Sideband's own mail; choose another name"),
                ));
            }
            if members.insert(name.clone(), kind).is_some() {
                return Err(at(entry.name.referenced, format!("there is already a member named {name}")));
            }
        }
        let mut channels = BTreeSet::new();
        for entry in &file.channels {
            let name = name(&entry.name)?;
            if !channels.insert(name.clone()) {
                return Err(at(entry.name.referenced, format!("there is already a channel named {name}")));
            }
        }
        let groups = file.members().flat_map(|(entry, _)| &entry.groups).map(name).collect::<Result<_, _>>()?;
        Ok(Self { members, channels, groups, default_owner })
    }

    fn member_named(&self, typed: &Word) -> Result<Name, Invalid> {
        let found = self.members.get_key_value(&*Name::fold(&typed.value)).map(|(name, _)| name.clone());
        found.ok_or_else(|| at(typed.referenced, unknown("member", &typed.value, self.members.keys())))
    }

    fn member_or_group(&self, typed: &Word) -> Result<Name, Invalid> {
        let (folded, known) = (Name::fold(&typed.value), self.members.keys().chain(&self.groups));
        let found = self.members.get_key_value(&*folded).map(|(name, _)| name).or(self.groups.get(&*folded));
        found.cloned().ok_or_else(|| at(typed.referenced, unknown("member or group", &typed.value, known)))
    }

    fn members_or_groups(&self, words: &[Word]) -> Result<Vec<Name>, Invalid> {
        each(words, |typed| self.member_or_group(typed))
    }

    fn chosen(&self, words: &Option<Vec<Word>>) -> Result<Option<Vec<Name>>, Invalid> {
        words.as_deref().map(|words| self.members_or_groups(words)).transpose()
    }

    fn event_rule(
        &self,
        EventEntry { name, schema, requires, within, posters }: &EventEntry,
    ) -> Result<EventRule, Invalid> {
        check_event_word(&name.value).map_err(|problem| at(name.referenced, problem))?;
        let schema = schema.as_ref().map(|schema| Payload(schema.to_string()));
        schema
            .iter()
            .try_for_each(|schema| schema::compile(schema).map(drop))
            .map_err(|problem| at(name.referenced, problem))?;
        let within_seconds = within.as_ref().map(seconds).transpose()?;
        Ok(EventRule {
            event_type: name.value.clone(),
            schema,
            requires: *requires,
            within_seconds,
            posters: self.chosen(posters)?,
        })
    }

    fn watch(&self, entry: &WatchEntry) -> Result<Watch, Invalid> {
        let is_all = Name::fold(&entry.name.value) == Watch::ALL;
        Ok(Watch {
            target: if is_all { known(Watch::ALL) } else { self.member_or_group(&entry.name)? },
            tier: entry.tier,
        })
    }

    fn channel_named(&self, typed: &Word) -> Result<Name, Invalid> {
        let found = self.channels.get(&*Name::fold(&typed.value)).cloned();
        found.ok_or_else(|| at(typed.referenced, unknown("channel", &typed.value, self.channels.iter())))
    }

    fn member(&self, entry: &MemberEntry, kind: MemberKind) -> Result<Member, Invalid> {
        let mut owners = each(&entry.owners, |typed| match self.member_named(typed)? {
            _ if kind == MemberKind::Human => Err(at(typed.referenced, "only an agent has owners")),
            owner if self.members[&owner] == MemberKind::Human => Ok(owner),
            agent => Err(at(typed.referenced, format!("{agent} is an agent, and only a human can be an owner"))),
        })?;
        let mut supervisor = entry.supervisor.as_ref().map(|typed| self.member_named(typed)).transpose()?;
        if let (MemberKind::Agent, Some(owner)) = (kind, &self.default_owner) {
            supervisor.get_or_insert_with(|| owner.clone());
            owners = vec![owner.clone()];
        }
        Ok(Member {
            name: name(&entry.name)?,
            kind,
            role: entry.role.clone().unwrap_or_default(),
            duties: entry.duties.clone(),
            inputs: entry.inputs.clone(),
            outputs: entry.outputs.clone(),
            supervisor,
            owners,
            groups: each(&entry.groups, name)?,
            capabilities: entry.capabilities.clone(),
            channels: each(&entry.channels, |typed| self.channel_named(typed))?,
            watches: each(&entry.watches, |entry| self.watch(entry))?,
            visible_to: self.chosen(&entry.visible_to)?,
            spawned: false,
            kafka_principal: entry.kafka_principal.as_ref().map(principal).transpose()?,
            outside: entry.outside,
            card: each(&entry.card, |typed| self.member_named(typed))?,
        })
    }

    /// Also makes each subscriber a member of the channel.
    fn channel(&self, entry: &ChannelEntry, members: &mut BTreeMap<Name, Member>) -> Result<Channel, Invalid> {
        let name = name(&entry.name)?;
        let subscribers = match &entry.subscribes {
            Some(listed) => each(listed, |typed| self.member_named(typed))?,
            None => members.keys().filter(|member| members[*member].channels.contains(&name)).cloned().collect(),
        };
        for subscriber in &subscribers {
            if let Some(member) = members.get_mut(subscriber)
                && let Err(place) = member.channels.binary_search(&name)
            {
                member.channels.insert(place, name.clone());
            }
        }
        let rules = entry.events.iter().map(|event| self.event_rule(event)).collect::<Result<Vec<_>, _>>()?;
        let mut events = BTreeSet::new();
        if let Some(again) = entry.events.iter().find(|event| !events.insert(event.name.value.clone())) {
            return Err(at(again.name.referenced, "this event type is already listed"));
        }
        let (description, posters) = (entry.description.clone().unwrap_or_default(), self.chosen(&entry.posters)?);
        Ok(Channel { name, description, subscribers, events: Vec::from_iter(events), rules, posters })
    }
}

/// What each word stands for, sorted and without repeats.
fn each<W, T: Ord>(words: &[W], resolve: impl Fn(&W) -> Result<T, Invalid>) -> Result<Vec<T>, Invalid> {
    words.iter().map(resolve).collect::<Result<BTreeSet<_>, _>>().map(Vec::from_iter)
}

/// Refuses a member that is its own supervisor, directly or through others.
fn check_chain(entry: &MemberEntry, roster: &Roster) -> Result<(), Invalid> {
    let (start, Some(supervisor)) = (Name::fold(&entry.name.value), &entry.supervisor) else { return Ok(()) };
    let mut chain = vec![start.as_str()];
    while let Some(above) = roster.member(chain[chain.len() - 1]).and_then(|member| member.supervisor.as_ref())
        && chain.len() <= roster.members.len()
    {
        chain.push(above);
        if **above == *start {
            return Err(at(supervisor.referenced, format!("supervisors form a cycle: {}", chain.join(" -> "))));
        }
    }
    Ok(())
}
