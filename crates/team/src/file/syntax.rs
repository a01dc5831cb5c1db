//! A team file as it is written, with the place of each name.

use std::{fmt, marker::PhantomData};

use protocol::MemberKind;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_saphyr::Spanned;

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
    pub supervisor: Option<Word>,
    #[serde(default, deserialize_with = "list")]
    pub owners: Vec<Word>,
    #[serde(default, deserialize_with = "list")]
    pub groups: Vec<Word>,
    #[serde(default, deserialize_with = "list")]
    pub capabilities: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    pub channels: Vec<Word>,
    #[serde(default, deserialize_with = "list")]
    pub watches: Vec<Word>,
}

impl From<Word> for MemberEntry {
    fn from(name: Word) -> Self {
        let (role, supervisor, owners, groups, capabilities, channels, watches) = Default::default();
        Self { name, role, supervisor, owners, groups, capabilities, channels, watches }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelEntry {
    pub name: Word,
    pub description: Option<String>,
    pub subscribes: Option<Vec<Word>>,
    #[serde(default, deserialize_with = "list")]
    pub events: Vec<Word>,
}

impl From<Word> for ChannelEntry {
    fn from(name: Word) -> Self {
        Self { name, description: None, subscribes: None, events: Vec::new() }
    }
}

/// Reads a list, taking a key with nothing after it for an empty one.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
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
