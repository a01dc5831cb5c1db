//! The gateway's certificate: the operator's own, or one made here.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use openssl::{
    asn1::Asn1Time,
    bn::BigNum,
    ec::{EcGroup, EcKey},
    hash::MessageDigest,
    nid::Nid,
    pkey::PKey,
    x509::{
        X509, X509Name, X509VerifyResult,
        extension::{BasicConstraints, ExtendedKeyUsage, SubjectAlternativeName},
    },
};
use tokio_native_tls::native_tls::Identity;
use url::{Host, Url};

/// The longest that every browser takes. A client with the pin does not look at the dates.
const DAYS: u32 = 825;

pub struct Certificate {
    pub identity: Identity,
    /// Its SHA-256 in hex, if no authority vouches for it.
    pub pin: Option<String>,
}

impl Certificate {
    /// Reads `cert.pem` and `key.pem`, having made them for the host of `url` if there is no certificate.
    pub fn in_folder(folder: &Path, url: &str) -> Result<Self> {
        let (chain, key) = (folder.join("cert.pem"), folder.join("key.pem"));
        let load = || {
            if !chain.exists() {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
                // Gateways may share the folder.
                let lock = File::open(folder)?;
                lock.lock()?;
                if !chain.exists() {
                    ensure!(!key.exists(), "there is a key.pem and no cert.pem");
                    generate(&chain, &key, url)?;
                }
            }
            let (chain, key) = (fs::read(&chain)?, PKey::private_key_from_pem_passphrase(&fs::read(&key)?, b"")?);
            let own = X509::from_pem(&chain)?;
            ensure!(own.public_key()?.public_eq(&key), "key.pem is not the key of cert.pem");
            let pin =
                (own.issued(&own) == X509VerifyResult::OK).then(|| own.digest(MessageDigest::sha256())).transpose()?;
            Ok(Self {
                identity: Identity::from_pkcs8(&chain, &key.private_key_to_pem_pkcs8()?)?,
                pin: pin.map(hex::encode),
            })
        };
        load().with_context(|| format!("cannot use the TLS certificate in {}", folder.display()))
    }
}

fn generate(chain_file: &Path, key_file: &Path, url: &str) -> Result<()> {
    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?)?;
    let (mut name, mut hosts, mut certificate) =
        (X509Name::builder()?, SubjectAlternativeName::new(), X509::builder()?);
    name.append_entry_by_nid(Nid::COMMONNAME, "Sideband gateway")?;
    match Url::parse(url)?.host().context("the public URL has no host")? {
        Host::Domain(domain) => hosts.dns(domain),
        Host::Ipv4(address) => hosts.ip(&address.to_string()),
        Host::Ipv6(address) => hosts.ip(&address.to_string()),
    };
    let name = name.build();
    certificate.set_version(2)?;
    certificate.set_serial_number(&*BigNum::from_slice(&rand::random::<[u8; 16]>())?.to_asn1_integer()?)?;
    certificate.set_subject_name(&name)?;
    certificate.set_issuer_name(&name)?;
    certificate.set_pubkey(&key)?;
    certificate.set_not_before(&*Asn1Time::from_unix(bus::now() / 1000 - 24 * 3600)?)?;
    certificate.set_not_after(&*Asn1Time::days_from_now(DAYS - 1)?)?;
    certificate.append_extension(BasicConstraints::new().critical().build()?)?;
    certificate.append_extension(ExtendedKeyUsage::new().server_auth().build()?)?;
    certificate.append_extension(hosts.build(&certificate.x509v3_context(None, None))?)?;
    certificate.sign(&key, MessageDigest::sha256())?;

    // The certificate last, since it says that both are whole.
    for (path, pem, mode) in
        [(key_file, key.private_key_to_pem_pkcs8()?, 0o600), (chain_file, certificate.build().to_pem()?, 0o644)]
    {
        let fresh = path.with_extension("new");
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(&fresh)?;
        file.write_all(&pem).and_then(|()| file.sync_all())?;
        fs::rename(fresh, path)?;
    }
    Ok(())
}
