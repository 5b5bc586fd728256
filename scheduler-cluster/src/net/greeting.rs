//! What each end says first, in a form that every release can read.

use std::{io, time::Duration};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
const VERSION_BYTES: usize = 56;

/// A version, padded with spaces, then how many milliseconds of silence the sender will stand.
pub(super) type Greeting = [u8; VERSION_BYTES + 8];

/// Why trying again will not help until someone changes one end.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it has a different secret. Use the same FIRESTEEL_SECRET or secret file on every machine")]
    Secret,
    #[error("it runs Firesteel {0}, but this is {VERSION}. Use one version everywhere")]
    Version(String),
}

/// Whether the peer was reached, and turned out to have another secret or version.
pub(crate) fn is_refusal(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Refusal>())
}

pub(super) fn write(version: &str, timeout: Duration) -> Greeting {
    let mut greeting = [b' '; _];
    greeting[..version.len()].copy_from_slice(version.as_bytes());
    greeting[VERSION_BYTES..].copy_from_slice(&(timeout.as_millis() as u64).to_le_bytes());
    greeting
}

/// Checks the peer's version, and returns its timeout.
pub(super) fn read(greeting: &Greeting) -> io::Result<Duration> {
    let (version, timeout) = greeting.split_last_chunk().expect("a greeting ends with a timeout");
    match String::from_utf8_lossy(version).trim_end() {
        VERSION => Ok(Duration::from_millis(u64::from_le_bytes(*timeout))),
        other => Err(io::Error::other(Refusal::Version(other.escape_debug().to_string()))),
    }
}

/// Says what a failed handshake means.
pub(super) fn explain(error: io::Error) -> io::Error {
    use rustls::{AlertDescription::DecryptError, Error};
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(Error::InvalidCertificate(_) | Error::AlertReceived(DecryptError)) => io::Error::other(Refusal::Secret),
        Some(other) => io::Error::other(format!("it does not speak Firesteel's protocol ({other})")),
        None => error,
    }
}
