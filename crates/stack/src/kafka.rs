//! A single Kafka node in KRaft mode, with SCRAM and ACLs on.

use std::{
    fs,
    net::{Ipv4Addr, TcpStream},
    path::PathBuf,
};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use folder::{private_folder, write_private};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use protocol::Service;
use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::{
    Cache, Folder,
    process::{java_command, run},
};

/// The superuser, after which the services' users are named.
pub const USER: &str = "sideband";

#[derive(Clone)]
pub struct Kafka {
    programs: PathBuf,
    jars: PathBuf,
    home: PathBuf,
    port: u16,
    password: String,
}

impl Kafka {
    pub(crate) async fn prepare(cache: &Cache, folder: &Folder) -> Result<Self> {
        let (programs, jars) = (cache.programs().await?, cache.kafka_jars().await?);
        let (home, password) = (folder.path().join("kafka"), folder.secrets()?.kafka);
        private_folder(&home)?;
        let port = folder.keep_port("kafka", None)?;
        write_private(
            &home.join("server.properties"),
            &broker_properties(port, folder.keep_port("controller", None)?, &password),
        )?;
        write_private(&home.join("client.properties"), &client_properties(port, USER, &password))?;
        for service in Service::ALL {
            let own = hex::encode(Sha256::digest(format!("{password} {service}")));
            let properties = client_properties(port, &service.user(&USER.parse()?), &own);
            write_private(&home.join(format!("{service}.properties")), &properties)?;
        }

        // Each partition holds files open, and children inherit the limit.
        let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;

        let kafka = Self { programs, jars, home, port, password };
        if !kafka.home.join("data/meta.properties").exists() {
            kafka.format().await?;
        }
        Ok(kafka)
    }

    async fn format(&self) -> Result<()> {
        let password = &self.password;
        let cluster = BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 16]>());
        // In a file, since any user can read a command line.
        let arguments = format!(
            "kafka.tools.StorageTool format --cluster-id={cluster} --config server.properties \
             --add-scram SCRAM-SHA-512=[name={USER},password={password}]"
        );
        let file = self.home.join("format.arguments");
        write_private(&file, &arguments)?;
        run(self.java().args(["-XX:TieredStopAtLevel=1", "@format.arguments"]), "").await?;
        Ok(fs::remove_file(file)?)
    }

    /// Keeps a member's flood from filling the disk. The broker stores quotas, so once is enough.
    pub async fn set_quotas(self) -> Result<()> {
        let (program, done) = (self.home.join("Quotas.java"), self.home.join("quotas-are-set"));
        if done.exists() {
            return Ok(());
        }
        fs::write(&program, include_str!("Quotas.java"))?;
        let (mut java, stem) = (self.java(), USER.parse()?);
        java.args([
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "Quotas.java",
            &format!("127.0.0.1:{}", self.port),
            include_str!("../../../deploy/kafka/member-bytes-per-second").trim(),
            USER,
        ]);
        run(java.args(Service::ALL.iter().map(|service| service.user(&stem))), &self.password).await?;
        Ok(fs::rename(program, done)?)
    }

    fn java(&self) -> Command {
        let mut java = java_command(&self.programs, "lib/jvm/bin/java", &self.home);
        java.arg("-cp").arg(self.jars.join("*"));
        java.args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true"]);
        java
    }

    pub(crate) fn command(&self) -> Command {
        let mut java = self.java();
        java.args(["-Xms256m", "-Xmx2g", "-XX:+ExitOnOutOfMemoryError", "--enable-native-access=ALL-UNNAMED"]);
        java.args(["kafka.Kafka", "server.properties"]);
        java
    }

    /// The broker opens its port only once it can serve.
    pub(crate) fn is_ready(&self) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()
    }

    /// The superuser's file of librdkafka properties. Each service's is beside it, under its name.
    pub fn client_config(&self) -> PathBuf {
        self.home.join("client.properties")
    }
}

fn broker_properties(port: u16, controller: u16, password: &str) -> String {
    let login = format!(r#"required username="{USER}" password="{password}""#);
    let shared = include_str!("../../../deploy/kafka/server.properties");
    format!(
        r#"{shared}
listeners=CLIENT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=CLIENT://127.0.0.1:{port}
controller.quorum.voters=1@127.0.0.1:{controller}
listener.name.client.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule {login};
listener.name.controller.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule {login} user_{USER}="{password}";
"#
    )
}

fn client_properties(port: u16, user: &str, password: &str) -> String {
    format!(
        "bootstrap.servers=127.0.0.1:{port}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n\
         sasl.username={user}\nsasl.password={password}\n"
    )
}
