//! Calling the API server, which may be busy, restarting or unwilling.

use std::{error::Error as _, fmt::Debug, iter, time::Duration};

use kube::{
    Api, Client, Config, Error, Resource, ResourceExt,
    api::{DeleteParams, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;

use crate::net::Backoff;

/// How long the server keeps a watch open. Silence for twice as long means that the connection is dead.
pub(super) const WATCH_TIME: Duration = Duration::from_secs(30);

/// How long to keep trying to delete something. Whatever is left goes with the driver's Pod.
const TIME_TO_DELETE: Duration = Duration::from_secs(10);

pub(super) fn client(mut config: Config) -> Result<Client, String> {
    // The client uses the process's default provider, and rustls cannot pick one in a program that links two.
    #[allow(deprecated, reason = "it is the provider of every other connection")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    (config.read_timeout, config.default_retry) = (Some(WATCH_TIME * 2), false);
    config.reset_reader_on_write = true;
    Client::try_from(config).map_err(|error| describe(&error))
}

/// Repeats a call until it succeeds or is refused for good. `hindered` is told of each failure that may pass.
pub(super) async fn persist<T, F>(call: impl Fn() -> F, mut hindered: impl FnMut(String)) -> Result<T, String>
where
    F: Future<Output = kube::Result<T>>,
{
    let mut backoff = Backoff::default();
    loop {
        match call().await {
            Ok(answer) => return Ok(answer),
            Err(error) if may_pass(&error) => {
                let reason = describe(&error);
                hindered(reason.clone());
                backoff.wait(&reason).await;
            }
            Err(error) => return Err(describe(&error)),
        }
    }
}

/// Like [`persist`], but returns the latest failure when its time is up.
pub(super) async fn persist_for<T, F>(patience: Duration, call: impl Fn() -> F) -> Result<T, String>
where
    F: Future<Output = kube::Result<T>>,
{
    let mut latest = format!("the API server did not answer within {patience:?}");
    let outcome = timeout(patience, persist(call, |reason| latest = reason)).await;
    outcome.unwrap_or(Err(latest))
}

/// Names are random, so an object that exists was made by an earlier call whose answer was lost.
pub(super) async fn create<K>(api: &Api<K>, object: &K) -> kube::Result<()>
where
    K: Clone + Debug + Serialize + DeserializeOwned,
{
    match api.create(&PostParams::default(), object).await {
        Err(Error::Api(status)) if status.is_already_exists() => Ok(()),
        outcome => outcome.map(drop),
    }
}

pub(super) async fn delete<K: Resource + Clone + Debug + DeserializeOwned>(api: &Api<K>, object: &K) {
    let (name, params) = (object.name_any(), DeleteParams::default());
    if let Err(reason) = persist_for(TIME_TO_DELETE, || api.delete_opt(&name, &params)).await {
        tracing::warn!("{name} stays until the driver's Pod is deleted: {reason}");
    }
}

fn may_pass(error: &Error) -> bool {
    match error {
        // A full quota gets room, and a new one gets counted. Only their words tell them from a missing permission.
        Error::Api(status) => {
            matches!(status.code, 408..=410 | 429 | 500..)
                || ["exceeded quota", "status unknown for quota"].iter().any(|words| status.message.contains(words))
        }
        Error::HyperError(_) | Error::Service(_) | Error::ReadEvents(_) => true,
        _ => false,
    }
}

fn describe(error: &Error) -> String {
    match error {
        Error::Api(status) if status.is_forbidden() && status.message.contains("in API group") => {
            format!("the driver's service account lacks a permission: {}", status.message)
        }
        Error::Api(status) => status.message.clone(),
        _ => match iter::successors(error.source(), |&cause| cause.source()).last() {
            Some(root) => format!("cannot use the API server: {root}"),
            None => format!("cannot use the API server: {error}"),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quota_is_waited_for_and_a_missing_permission_is_not() {
        let forbidden = |message| {
            Error::Api(serde_json::from_value(json!({"code": 403, "reason": "Forbidden", "message": message})).unwrap())
        };
        assert!(may_pass(&forbidden("pods \"p\" is forbidden: exceeded quota: small")));
        assert!(may_pass(&forbidden("pods \"p\" is forbidden: status unknown for quota: small")));
        assert!(!may_pass(&forbidden("pods is forbidden: User \"u\" cannot create resource \"pods\"")));
    }
}
