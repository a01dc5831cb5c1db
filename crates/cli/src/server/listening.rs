//! Where a gateway listens, and what it tells members of how to reach it.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, ensure};
use gateway::{Certificate, Listeners, TlsListener};
use protocol::Service;
use tokio::net::TcpListener;

use super::Settings;

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

pub struct Sockets {
    listeners: Listeners,
    /// Where this host reaches the gateway without TLS.
    pub local: SocketAddr,
    is_pinned: bool,
}

impl Sockets {
    pub async fn open(plain: SocketAddr, tls: Option<SocketAddr>, settings: &Settings) -> Result<Self> {
        let (mut listeners, mut local, mut is_pinned) = (Listeners::default(), plain, false);
        if let Some(address) = tls {
            let url = settings.public_url.as_deref().filter(|url| url.starts_with("https://"));
            let url = url.context("give --public-url, the https:// address at which other hosts reach the gateway")?;
            let certificate = Certificate::in_folder(settings.tls_dir.as_deref().context("give --tls-dir")?, url)?;
            is_pinned = certificate.pin.is_some();
            listeners.tls = Some(TlsListener::new(bind(address).await?, certificate)?);
        }
        let covers =
            |tls: &SocketAddr| tls.port() == plain.port() && (tls.ip().is_unspecified() || tls.ip() == plain.ip());
        if tls.filter(covers).is_some() {
            ensure!(plain.ip().is_loopback(), "--listen and --tls-listen need different ports");
        } else {
            local = listeners.plain.insert(bind(plain).await?).local_addr()?;
        }
        if local.ip().is_unspecified() {
            local.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Ok(Self { listeners, local, is_pinned })
    }

    pub fn for_gateway(self, settings: &Settings) -> Result<(Listeners, gateway::Settings)> {
        let (mut bus, serves_registry) = (settings.bus_of(Service::Gateway)?, settings.registry_url.is_none());
        let (public_url, mut member_kafka) = (settings.public_url()?, settings.member_kafka()?);
        // Unless members are told of an outside listener, their Kafka clients are on this host, and know no pin.
        let is_outside = !self.is_pinned || !member_kafka.is_empty();
        let registry = if serves_registry && is_outside {
            public_url.clone() + gateway::REGISTRY_PATH
        } else {
            settings.registry_url()
        };
        member_kafka.entry("schema.registry.url".into()).or_insert(registry);
        if serves_registry {
            // A gateway is its own registry, so that it can start while all others are down.
            bus.registry.url = format!("http://{}{}", self.local, gateway::REGISTRY_PATH);
        }
        let admin_token = settings.admin_token()?.to_owned();
        Ok((self.listeners, gateway::Settings { bus, admin_token, serves_registry, public_url, member_kafka }))
    }
}
