//! TLS 1.3 with a certificate that follows from a secret.
//!
//! Whoever knows the secret derives the same Ed25519 key and self-signed certificate. Each end presents that
//! certificate and trusts no other, so rustls's ordinary verifiers prove that the peer knows the secret.

use std::sync::Arc;

use firesteel_rdd_core::Secret;
use rcgen::{CertificateParams, KeyPair, PKCS_ED25519};
use ring::hkdf;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    client::Resumption,
    crypto::{CryptoProvider, ring as provider},
    pki_types::{PrivatePkcs8KeyDer, ServerName},
    server::WebPkiClientVerifier,
    version::TLS13,
};
use tokio::net::TcpStream;
use tokio_rustls::TlsStream;

pub(super) type Stream = TlsStream<TcpStream>;

/// The name in every certificate. Peers are known by their secret, not by their address.
const NAME: &str = "firesteel.invalid";

/// What comes before the 32-byte seed in an Ed25519 key's PKCS #8 form (RFC 8410).
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// How much rustls encrypts ahead of the socket, and so the most that one system call writes.
pub(super) const WRITE_AHEAD: usize = 256 << 10;

/// Both ends' configuration for one secret.
#[derive(Clone)]
pub(super) struct Credentials {
    pub(super) client: Arc<ClientConfig>,
    pub(super) server: Arc<ServerConfig>,
}

impl Credentials {
    pub(super) fn new(secret: &Secret) -> Self {
        Self::derive(secret).expect("any seed makes a valid key and certificate")
    }

    fn derive(secret: &Secret) -> Result<Self, Box<dyn std::error::Error>> {
        let mut seed = [0; 32];
        let material = hkdf::Salt::new(hkdf::HKDF_SHA256, b"firesteel").extract(secret.expose().as_bytes());
        material.expand(&[b"tls identity"], hkdf::HKDF_SHA256).and_then(|key| key.fill(&mut seed)).or(Err("HKDF"))?;
        let key = PrivatePkcs8KeyDer::from([PKCS8_PREFIX, &seed].concat());
        let pair = KeyPair::from_pkcs8_der_and_sign_algo(&key, &PKCS_ED25519)?;
        let certificate = CertificateParams::new([NAME.to_owned()])?.self_signed(&pair)?.der().clone();

        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone())?;
        let roots = Arc::new(roots);
        let cipher_suites = vec![provider::cipher_suite::TLS13_AES_128_GCM_SHA256];
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is far quicker to build than aws-lc")]
        let crypto = Arc::new(CryptoProvider { cipher_suites, ..provider::default_provider() });

        let mut client = ClientConfig::builder_with_provider(crypto.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots.clone())
            .with_client_auth_cert(vec![certificate.clone()], key.clone_key().into())?;
        client.resumption = Resumption::disabled();
        let mut server = ServerConfig::builder_with_provider(crypto.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(WebPkiClientVerifier::builder_with_provider(roots, crypto).build()?)
            .with_single_cert(vec![certificate], key.into())?;
        server.send_tls13_tickets = 0;
        Ok(Self { client: Arc::new(client), server: Arc::new(server) })
    }
}

pub(super) fn server_name() -> ServerName<'static> {
    ServerName::try_from(NAME).expect("it is a well-formed name")
}
