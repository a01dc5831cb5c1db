//! The services' settings. One declaration gives the flag, the variable, the help and the key in a stack's files.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use encoder::{Device, Model, Pooling};
use folder::Folder;
use indexer::Qdrant;
use protocol::{Limits, Name, Service};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stack::Cache;
use store::{Objects, Store};

use crate::{
    admin::DEFAULT_PREFIX,
    connect::{DEFAULT_URL, in_use},
    input,
};

/// In a stack's folder: what `up` was told, which the next `up` starts from.
pub const GIVEN: &str = "settings.json";

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[command(next_help_heading = "Settings")]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The brokers of an existing Kafka, as host:port
    #[arg(long, env = "SIDEBAND_KAFKA", value_name = "BROKERS")]
    pub kafka: Option<String>,
    /// A file of librdkafka properties for it, one key=value a line
    #[arg(long, env = "SIDEBAND_KAFKA_CONFIG", value_name = "FILE")]
    pub kafka_config: Option<PathBuf>,
    /// The first part of every topic's name [default: sideband]
    #[arg(long, env = "SIDEBAND_PREFIX")]
    pub prefix: Option<Name>,
    /// Replicas of each new topic [default: the broker's]
    #[arg(long, env = "SIDEBAND_REPLICATION", value_name = "N", value_parser = clap::value_parser!(i32).range(1..))]
    pub replication: Option<i32>,
    /// Whether to refuse a broker without ACLs, where any member could speak as another [default: true]
    #[arg(long, env = "SIDEBAND_REQUIRE_ACLS", value_name = "BOOL")]
    pub require_acls: Option<bool>,
    /// Whether Sideband makes its own topics, Kafka users and ACLs; if not, `team plan` prints them [default: true]
    #[arg(long, env = "SIDEBAND_PROVISION", value_name = "BOOL")]
    pub provision: Option<bool>,
    /// Each service has a Kafka user of its own, NAME-gateway and so on, which is granted only what it needs
    #[arg(long, env = "SIDEBAND_SERVICE_USERS", value_name = "NAME")]
    pub service_users: Option<Name>,
    /// A folder with gateway.properties and so on: what each service has over --kafka-config
    #[arg(long, env = "SIDEBAND_KAFKA_LOGINS", value_name = "FOLDER")]
    pub kafka_logins: Option<PathBuf>,
    /// A file of properties that members' Kafka clients are given, such as an outside listener's address
    #[arg(long, env = "SIDEBAND_MEMBER_KAFKA_CONFIG", value_name = "FILE")]
    pub member_kafka_config: Option<PathBuf>,
    /// An existing Postgres
    #[arg(long, env = "SIDEBAND_POSTGRES_URL", value_name = "URL", hide_env_values = true)]
    pub postgres_url: Option<String>,
    /// A Qdrant server's gRPC address [default: Qdrant inside the indexer]
    #[arg(long, env = "SIDEBAND_QDRANT_URL", value_name = "URL")]
    pub qdrant_url: Option<String>,
    /// That server's API key
    #[arg(long, env = "SIDEBAND_QDRANT_API_KEY", value_name = "KEY", hide_env_values = true)]
    pub qdrant_api_key: Option<String>,
    /// Where the Qdrant inside the indexer keeps its files [default: qdrant, in the stack's folder]
    #[arg(long, env = "SIDEBAND_QDRANT_DIR", value_name = "FOLDER")]
    pub qdrant_dir: Option<PathBuf>,
    /// An existing schema registry [default: the gateway's]
    #[arg(long, env = "SIDEBAND_REGISTRY_URL", value_name = "URL")]
    pub registry_url: Option<String>,
    /// The services' login to the registry
    #[arg(long, env = "SIDEBAND_REGISTRY_LOGIN", value_name = "USER:PASSWORD", hide_env_values = true)]
    pub registry_login: Option<String>,
    /// Where services reach a gateway [default: http://127.0.0.1:7420]
    #[arg(long, env = "SIDEBAND_GATEWAY_URL", value_name = "URL")]
    pub gateway_url: Option<String>,
    /// Where members reach a gateway, which links name [default: --gateway-url]
    #[arg(long, env = "SIDEBAND_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<String>,
    /// Where a gateway also listens with TLS
    #[arg(long, env = "SIDEBAND_TLS_LISTEN", value_name = "ADDR")]
    pub tls_listen: Option<SocketAddr>,
    /// Has cert.pem and key.pem, which are made if missing [default: tls, in the stack's folder]
    #[arg(long, env = "SIDEBAND_TLS_DIR", value_name = "FOLDER")]
    pub tls_dir: Option<PathBuf>,
    /// The token that gateways take from admins, of at least 24 characters
    #[arg(long, env = "SIDEBAND_ADMIN_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub admin_token: Option<String>,
    /// Where gateways keep stored objects: a folder, or s3://bucket/prefix [default: objects, in the stack's folder]
    #[arg(long, env = "SIDEBAND_OBJECTS", value_name = "PLACE")]
    pub objects: Option<String>,
    /// A sentence-transformers ONNX model: its folder, or its name on the hub [default: Xenova/all-MiniLM-L6-v2]
    #[arg(long, env = "SIDEBAND_MODEL", value_name = "MODEL")]
    pub model: Option<PathBuf>,
    /// mean, cls, max or last [default: the model's own, or mean]
    #[arg(long, env = "SIDEBAND_POOLING")]
    pub pooling: Option<Pooling>,
    /// What the model expects before a query [default: its own]
    #[arg(long, env = "SIDEBAND_QUERY_PREFIX", value_name = "TEXT")]
    pub query_prefix: Option<String>,
    /// What it expects before a stored text [default: its own]
    #[arg(long, env = "SIDEBAND_TEXT_PREFIX", value_name = "TEXT")]
    pub text_prefix: Option<String>,
    /// Whether to average all layers' hidden states [default: false]
    #[arg(long, env = "SIDEBAND_FUSE_LAYERS", value_name = "BOOL")]
    pub fuse_layers: Option<bool>,
    /// Whether to subtract what all vectors have in common [default: false]
    #[arg(long, env = "SIDEBAND_CENTRE", value_name = "BOOL")]
    pub centre: Option<bool>,
    /// ONNX Runtime's shared library [default: a CPU build, fetched]
    #[arg(long, env = "SIDEBAND_ONNX_RUNTIME", value_name = "FILE")]
    pub onnx_runtime: Option<PathBuf>,
    /// Where the model runs: auto, cpu or cuda [default: auto]
    #[arg(long, env = "SIDEBAND_DEVICE")]
    pub device: Option<Device>,
    /// An OpenAI-compatible API that words statuses, such as http://localhost:11434/v1 [default: rules alone]
    #[arg(long, env = "SIDEBAND_SUMMARY_URL", value_name = "URL")]
    pub summary_url: Option<String>,
    /// The name of the model there
    #[arg(long, env = "SIDEBAND_SUMMARY_MODEL", value_name = "NAME")]
    pub summary_model: Option<String>,
    /// That API's key
    #[arg(long, env = "SIDEBAND_SUMMARY_API_KEY", value_name = "KEY", hide_env_values = true)]
    pub summary_api_key: Option<String>,
    /// Where fetched programs are kept [default: ~/.cache/sideband; as root, /var/cache/sideband]
    #[arg(long, env = "SIDEBAND_CACHE", value_name = "FOLDER")]
    pub cache: Option<PathBuf>,
    /// The size of one command [default: 1048576]
    #[arg(long, env = "SIDEBAND_MAX_COMMAND_BYTES", value_name = "N")]
    pub max_command_bytes: Option<usize>,
    /// The size of one stored object [default: 1073741824]
    #[arg(long, env = "SIDEBAND_MAX_OBJECT_BYTES", value_name = "N")]
    pub max_object_bytes: Option<u64>,
    /// How deeply a payload may nest [default: 64]
    #[arg(long, env = "SIDEBAND_MAX_JSON_DEPTH", value_name = "N")]
    pub max_json_depth: Option<usize>,
    /// Members in one team [default: 1000]
    #[arg(long, env = "SIDEBAND_MAX_MEMBERS", value_name = "N")]
    pub max_members: Option<usize>,
}

impl Settings {
    /// What the stack in `folder` last ran with.
    pub fn of_stack(folder: &Folder) -> Result<Self> {
        in_use(folder)
    }

    /// These settings, with `base` where they say nothing. Paths become absolute, to hold from any folder.
    pub fn over(mut self, base: Self) -> Result<Self> {
        let paths = [
            &mut self.kafka_config,
            &mut self.kafka_logins,
            &mut self.member_kafka_config,
            &mut self.tls_dir,
            &mut self.qdrant_dir,
            &mut self.onnx_runtime,
            &mut self.cache,
        ];
        for path in paths.into_iter().flatten().chain(self.model.as_mut().filter(|model| hub_name(model).is_none())) {
            *path = path::absolute(&path)?;
        }
        if let Some(folder) = self.objects.as_mut().filter(|place| !place.contains("://")) {
            *folder = path::absolute(&folder)?.to_string_lossy().into();
        }
        let (own, mut merged) = (serde_json::to_value(self)?, serde_json::to_value(base)?);
        for (key, value) in own.as_object().into_iter().flatten().filter(|(_, value)| **value != Value::Null) {
            merged[key] = value.clone();
        }
        Ok(serde_json::from_value(merged)?)
    }

    pub fn gateway_url(&self) -> &str {
        self.gateway_url.as_deref().unwrap_or(DEFAULT_URL).trim_end_matches('/')
    }

    pub fn public_url(&self) -> Result<String> {
        let url = self.public_url.as_deref().unwrap_or(self.gateway_url()).trim().trim_end_matches('/');
        let is_plain = !url.contains(['#', '?']) && client::Client::new(url, "").is_ok();
        ensure!(is_plain, "the public URL must look like https://host:7443");
        Ok(url.into())
    }

    pub fn has_own_kafka(&self) -> bool {
        self.kafka.is_none() && self.kafka_config.is_none()
    }

    pub fn member_kafka(&self) -> Result<BTreeMap<String, String>> {
        properties_in(self.member_kafka_config.as_deref())
    }

    pub fn bus_of(&self, service: Service) -> Result<bus::Settings> {
        let (mut bus, login) =
            (self.bus()?, self.kafka_logins.as_ref().map(|folder| folder.join(format!("{service}.properties"))));
        bus.kafka.extend(properties_in(login.as_deref())?);
        Ok(bus)
    }

    pub fn registry_url(&self) -> String {
        self.registry_url.clone().unwrap_or_else(|| [self.gateway_url(), gateway::REGISTRY_PATH].concat())
    }

    pub fn admin_token(&self) -> Result<&str> {
        let token = self.admin_token.as_deref().context("set SIDEBAND_ADMIN_TOKEN, or give a stack's --dir")?.trim();
        ensure!(token.len() >= 24, "the admin token must have at least 24 characters");
        Ok(token)
    }

    pub fn cache(&self) -> Result<Cache> {
        Cache::new(self.cache.as_deref())
    }

    pub fn bus(&self) -> Result<bus::Settings> {
        let mut kafka = properties_in(self.kafka_config.as_deref())?;
        kafka.extend(self.kafka.clone().map(|brokers| ("bootstrap.servers".into(), brokers)));
        ensure!(kafka.contains_key("bootstrap.servers"), "no Kafka is set: give --kafka, or a stack's --dir");
        let login = self.registry_login.clone();

        let usual = Limits::default();
        let limits = Limits {
            command_bytes: self.max_command_bytes.unwrap_or(usual.command_bytes),
            json_depth: self.max_json_depth.unwrap_or(usual.json_depth),
            members: self.max_members.unwrap_or(usual.members),
            object_bytes: self.max_object_bytes.unwrap_or(usual.object_bytes),
        };
        let (least, most) = Limits::COMMAND_BYTES.into_inner();
        ensure!(
            Limits::COMMAND_BYTES.contains(&limits.command_bytes),
            "max-command-bytes must be from {least} to {most}"
        );
        Ok(bus::Settings {
            kafka,
            registry: bus::RegistrySettings { url: self.registry_url(), login },
            prefix: self.prefix.clone().map_or_else(|| DEFAULT_PREFIX.parse(), Ok)?,
            replication: self.replication.unwrap_or(-1),
            require_acls: self.require_acls.unwrap_or(true),
            provision: self.provision.unwrap_or(true),
            service_users: self.service_users.clone(),
            limits,
        })
    }

    pub async fn store(&self) -> Result<Store> {
        Store::connect(
            self.postgres_url.as_deref().context("no Postgres is set: give --postgres-url, or a stack's --dir")?,
        )
        .await
    }

    pub async fn objects(&self, store: Store) -> Result<Objects> {
        let place = self.objects.as_deref().context("no object store is set: give --objects, or a stack's --dir")?;
        let objects = Objects::open(place, store)?;
        objects.check().await.with_context(|| format!("cannot write to {place}")).map(|()| objects)
    }

    pub async fn qdrant(&self) -> Result<Qdrant> {
        let qdrant = match (self.qdrant_url.clone(), self.qdrant_dir.clone()) {
            (Some(url), _) => Qdrant::Server { url, api_key: self.qdrant_api_key.clone() },
            (None, Some(folder)) => Qdrant::Embedded { folder },
            (None, None) => bail!("no Qdrant is set: give --qdrant-url or --qdrant-dir"),
        };
        qdrant.check().await.map(|()| qdrant)
    }

    /// An empty URL turns off one that an earlier `up` was given.
    pub fn summary_model(&self) -> Result<Option<summarizer::ModelSettings>> {
        let Some(url) = self.summary_url.clone().filter(|url| !url.is_empty()) else { return Ok(None) };
        let model = self.summary_model.clone().context("--summary-url needs --summary-model")?;
        Ok(Some(summarizer::ModelSettings { url, model, api_key: self.summary_api_key.clone() }))
    }

    /// The model's folder and ONNX Runtime's library, fetching whichever is not given.
    pub async fn model_files(&self) -> Result<(PathBuf, PathBuf)> {
        let library = match self.onnx_runtime.clone() {
            Some(library) => library,
            None => self.cache()?.onnx_runtime().await?,
        };
        let folder = match self.model.as_ref().map(|model| (model, hub_name(model))) {
            Some((_, Some(name))) => self.cache()?.named_model(name).await?,
            Some((folder, None)) => folder.clone(),
            None => self.cache()?.model().await?,
        };
        Ok((folder, library))
    }

    pub async fn model(&self) -> Result<Model> {
        let (folder, library) = self.model_files().await?;
        let options = encoder::Options {
            device: self.device.unwrap_or_default(),
            pooling: self.pooling,
            query_prefix: self.query_prefix.clone(),
            text_prefix: self.text_prefix.clone(),
            fuse_layers: self.fuse_layers == Some(true),
            centre: self.centre == Some(true),
        };
        Model::load(&folder, &library, &options).await
    }
}

/// `owner/name`, unless there is such a folder.
fn hub_name(model: &Path) -> Option<&str> {
    let is_word = |word: &str| {
        word.starts_with(char::is_alphanumeric)
            && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    model.to_str().filter(|name| {
        name.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name)) && !model.exists()
    })
}

fn properties_in(file: Option<&Path>) -> Result<BTreeMap<String, String>> {
    let Some(file) = file else { return Ok(BTreeMap::new()) };
    properties(&input::file(file, input::SMALL)?).with_context(|| file.display().to_string())
}

/// `key=value` lines, with `#` comments.
fn properties(text: &str) -> Result<BTreeMap<String, String>> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let property = |(number, line): (usize, &str)| {
        let (key, value) = line.split_once('=').with_context(|| format!("line {number} is not key=value"))?;
        // librdkafka takes both spellings, and Sideband looks for one.
        let key = if key.trim() == "sasl.mechanisms" { "sasl.mechanism" } else { key.trim() };
        Ok((key.to_owned(), value.trim().to_owned()))
    };
    lines.map(property).collect()
}
