//! A team file as it is written, with the place of each name.

use std::{fmt, marker::PhantomData};

use protocol::{DeadlockPolicy, Expects, MemberKind, Tier};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_saphyr::Spanned;

use super::policy::{BudgetEntry, RouteEntry, TimerEntry, TriggerEntry, WebhookEntry};

pub type Word = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub team: Option<Word>,
    #[serde(default, deserialize_with = "entries")]
    pub humans: Vec<MemberEntry>,
    #[serde(default, deserialize_with = "entries")]
    pub agents: Vec<MemberEntry>,
    #[serde(default, deserialize_with = "entries")]
    pub channels: Vec<ChannelEntry>,
    pub limits: Option<LimitsEntry>,
    #[serde(default, deserialize_with = "list")]
    pub routes: Vec<RouteEntry>,
    #[serde(default, deserialize_with = "list")]
    pub webhooks: Vec<WebhookEntry>,
    #[serde(default, deserialize_with = "list")]
    pub timers: Vec<TimerEntry>,
    #[serde(default, deserialize_with = "list")]
    pub budgets: Vec<BudgetEntry>,
    #[serde(default, deserialize_with = "list")]
    pub triggers: Vec<TriggerEntry>,
    pub on_deadlock: Option<DeadlockPolicy>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitsEntry {
    pub spawned: Option<Spanned<i32>>,
    pub unread_seconds: Option<Spanned<i32>>,
    pub hook_tokens: Option<Spanned<i32>>,
    pub ask_seconds: Option<Spanned<i32>>,
    pub grace_seconds: Option<Spanned<i32>>,
    pub loop_repeats: Option<Spanned<i32>>,
    pub inline_chars: Option<Spanned<i32>>,
    pub commands_per_second: Option<Spanned<i32>>,
    pub command_burst: Option<Spanned<i32>>,
}

impl File {
    pub fn members(&self) -> impl Iterator<Item = (&MemberEntry, MemberKind)> {
        let humans = self.humans.iter().map(|entry| (entry, MemberKind::Human));
        humans.chain(self.agents.iter().map(|entry| (entry, MemberKind::Agent)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemberEntry {
    pub name: Word,
    pub role: Option<String>,
    #[serde(default, deserialize_with = "lines")]
    pub duties: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    pub inputs: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    pub outputs: Vec<String>,
    pub supervisor: Option<Word>,
    #[serde(default, deserialize_with = "list")]
    pub owners: Vec<Word>,
    #[serde(default, deserialize_with = "list")]
    pub groups: Vec<Word>,
    #[serde(default, deserialize_with = "list")]
    pub capabilities: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    pub channels: Vec<Word>,
    #[serde(default, deserialize_with = "entries")]
    pub watches: Vec<WatchEntry>,
    /// A key with nothing after it is an empty list here too, which hides the status.
    #[serde(default, deserialize_with = "given_list")]
    pub visible_to: Option<Vec<Word>>,
    pub kafka_principal: Option<Word>,
    #[serde(default)]
    pub outside: bool,
    #[serde(default, deserialize_with = "list")]
    pub card: Vec<Word>,
}

impl From<Word> for MemberEntry {
    fn from(name: Word) -> Self {
        let (role, supervisor, owners, groups, capabilities, channels, watches) = Default::default();
        let (duties, inputs, outputs, visible_to, kafka_principal, outside, card) = Default::default();
        Self {
            name,
            role,
            duties,
            inputs,
            outputs,
            supervisor,
            owners,
            groups,
            capabilities,
            channels,
            watches,
            visible_to,
            kafka_principal,
            outside,
            card,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WatchEntry {
    pub name: Word,
    #[serde(default)]
    pub tier: Tier,
}

impl From<Word> for WatchEntry {
    fn from(name: Word) -> Self {
        Self { name, tier: Tier::default() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelEntry {
    pub name: Word,
    pub description: Option<String>,
    pub subscribes: Option<Vec<Word>>,
    #[serde(default, deserialize_with = "entries")]
    pub events: Vec<EventEntry>,
    #[serde(default, deserialize_with = "given_list")]
    pub posters: Option<Vec<Word>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventEntry {
    pub name: Word,
    pub schema: Option<serde_json::Value>,
    #[serde(default)]
    pub requires: Expects,
    pub within: Option<Word>,
    #[serde(default, deserialize_with = "given_list")]
    pub posters: Option<Vec<Word>>,
}

impl From<Word> for EventEntry {
    fn from(name: Word) -> Self {
        Self { name, schema: None, requires: Expects::Nothing, within: None, posters: None }
    }
}

impl From<Word> for ChannelEntry {
    fn from(name: Word) -> Self {
        Self { name, description: None, subscribes: None, events: Vec::new(), posters: None }
    }
}

/// Reads a list, taking a key with nothing after it for an empty one.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
}

fn given_list<'de, D: Deserializer<'de>>(words: D) -> Result<Option<Vec<Word>>, D::Error> {
    list(words).map(Some)
}

/// Reads one text, or a list of them.
fn lines<'de, D: Deserializer<'de>>(lines: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a text or a list of texts; put quotes around one that has `: ` in it")]
    enum Lines {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::deserialize(lines)? {
        Some(Lines::One(line)) => vec![line],
        Some(Lines::Many(lines)) => lines,
        None => Vec::new(),
    })
}

/// Reads a list in which an entry with nothing but a name may be just the name.
fn entries<'de, D: Deserializer<'de>, T: Deserialize<'de> + From<Word>>(entries: D) -> Result<Vec<T>, D::Error> {
    let expand = |entry: Spanned<NameOr<T>>| match entry.value {
        NameOr::Name(name) => Word::new(name, entry.referenced, entry.defined).into(),
        NameOr::Whole(whole) => whole,
    };
    Ok(list(entries)?.into_iter().map(expand).collect())
}

/// Written by hand, since `#[serde(untagged)]` loses places and the name of an unknown key.
enum NameOr<T> {
    Name(String),
    Whole(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for NameOr<T> {
    fn deserialize<D: Deserializer<'de>>(entry: D) -> Result<Self, D::Error> {
        entry.deserialize_any(NameOrVisitor(PhantomData))
    }
}

struct NameOrVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for NameOrVisitor<T> {
    type Value = NameOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name, or an entry with `name: ...`")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        Ok(NameOr::Name(name.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(NameOr::Whole)
    }
}
