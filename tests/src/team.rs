use std::{
    collections::{BTreeMap, HashMap},
    process::Command,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use bus::Bus;
use client::Client;
use protocol::{Limits, Name, Topics};

use crate::{Run, Stack, binary, sideband};

/// A team with a name of its own.
pub struct Team<'a> {
    pub stack: &'a Stack,
    pub name: Name,
    pub topics: Topics,
    tokens: Mutex<HashMap<String, String>>,
}

impl Stack {
    /// Makes a team from a file that names none.
    pub fn team(&self, yaml: &str) -> Team<'_> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name: Name = format!("team-{}", COUNT.fetch_add(1, Ordering::Relaxed)).parse().unwrap();
        let topics = Topics::new(&"sideband".parse().unwrap(), &name);
        let team = Team { stack: self, name, topics, tokens: Mutex::default() };
        team.apply(yaml).ok();
        team
    }
}

impl Team<'_> {
    /// The command that applies `yaml`, with the team's name as its last line.
    pub fn apply(&self, yaml: &str) -> Command {
        let file = self.stack.write(&format!("{}.yaml", self.name), format!("{yaml}\nteam: {}\n", self.name));
        self.stack.admin(&["team", "apply", &file])
    }

    /// An admin's command about this team.
    pub fn admin(&self, arguments: &[&str]) -> Command {
        self.stack.admin(&[arguments, &["--team", &self.name]].concat())
    }

    pub fn token(&self, member: &str) -> String {
        let issue = || self.admin(&["token", member]).ok().trim().to_owned();
        self.tokens.lock().unwrap().entry(member.into()).or_insert_with(issue).clone()
    }

    pub fn client(&self, member: &str) -> Client {
        Client::new(&self.stack.url(), &self.token(member)).unwrap()
    }

    /// A command run as `member`.
    pub fn cli(&self, member: &str, arguments: &[&str]) -> Command {
        let mut command = sideband(&binary());
        command.args(arguments).env("SIDEBAND_URL", self.stack.url()).env("SIDEBAND_TOKEN", self.token(member));
        command
    }

    /// Kafka as `member` reaches it, with a new credential.
    pub fn kafka_settings(&self, member: &str, options: &[&str]) -> bus::Settings {
        let mut kafka = properties(&self.admin(&["token", member, "--kafka"]).args(options).ok());
        let mut take = |key: &str| kafka.remove(&format!("schema.registry.{key}")).unwrap();
        let (url, login) = (take("url"), take("basic.auth.user.info"));
        bus_settings(kafka, url, login)
    }

    pub async fn kafka(&self, member: &str) -> Bus {
        Bus::attach(self.kafka_settings(member, &[])).await.unwrap()
    }
}

pub fn properties(lines: &str) -> BTreeMap<String, String> {
    lines.lines().map(|line| line.split_once('=').unwrap()).map(|(key, value)| (key.into(), value.into())).collect()
}

pub fn bus_settings(kafka: BTreeMap<String, String>, url: String, login: String) -> bus::Settings {
    let (registry, prefix) = (bus::RegistrySettings { url, login: Some(login) }, "sideband".parse().unwrap());
    bus::Settings {
        kafka,
        registry,
        prefix,
        replication: -1,
        require_acls: true,
        provision: true,
        service_users: None,
        limits: Limits::default(),
    }
}
