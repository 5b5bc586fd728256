//! Clients for each provider, and the runtime that lets blocking code use them.

use std::{
    io,
    sync::{Arc, LazyLock, mpsc},
    time::Duration,
};

use object_store::{
    BackoffConfig, ObjectStore, RetryConfig, aws::AmazonS3Builder, azure::MicrosoftAzureBuilder,
    gcp::GoogleCloudStorageBuilder, multipart::MultipartStore,
};
use tokio::runtime::{Builder, Runtime};

use crate::error::{At, invalid};

pub(super) trait Client: ObjectStore + MultipartStore {}

impl<T: ObjectStore + MultipartStore> Client for T {}

pub(super) fn connect(scheme: &str, bucket: &str) -> io::Result<Arc<dyn Client>> {
    if bucket.contains([':', '@']) {
        return Err(invalid(format!("a {scheme}:// URL names only the bucket: put credentials in the environment")));
    }
    // This fails if the program has chosen a provider itself, and that one is then used.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange; a program that needs one installs aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Rides out about a minute without the server.
    let retry = RetryConfig {
        backoff: BackoffConfig { max_backoff: Duration::from_secs(5), ..Default::default() },
        max_retries: 100,
        retry_timeout: Duration::from_secs(60),
    };
    fn erased(client: impl Client) -> Arc<dyn Client> {
        Arc::new(client)
    }
    let client = match scheme {
        "s3" | "s3a" => AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build().map(erased),
        "gs" => GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket).with_retry(retry).build().map(erased),
        "az" => MicrosoftAzureBuilder::from_env().with_container_name(bucket).with_retry(retry).build().map(erased),
        _ => return Err(invalid(format!("cannot open {scheme}:// paths, only s3://, gs:// and az://"))),
    };
    client.map_err(|error| invalid(redacted(&error))).at(format_args!("{scheme}://{bucket}"))
}

/// A request that is running in the background.
pub(super) struct InFlight<T>(mpsc::Receiver<object_store::Result<T>>);

impl<T: Send + 'static> InFlight<T> {
    /// The request runs on a runtime of its own, so the caller may be inside another or in none.
    pub(super) fn start(request: impl Future<Output = object_store::Result<T>> + Send + 'static) -> Self {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
            let runtime = Builder::new_multi_thread().thread_name("firesteel-cloud").enable_all().build();
            runtime.expect("the threads for object stores start")
        });
        let (sender, receiver) = mpsc::channel();
        RUNTIME.spawn(async move { sender.send(request.await).is_ok() });
        Self(receiver)
    }

    pub(super) fn wait(self) -> io::Result<T> {
        use object_store::Error;
        self.0.recv().map_err(|_| io::Error::other("the object store's client panicked"))?.map_err(|error| {
            let kind = match error {
                Error::NotFound { .. } => io::ErrorKind::NotFound,
                Error::AlreadyExists { .. } => io::ErrorKind::AlreadyExists,
                Error::Precondition { .. } => io::ErrorKind::StaleNetworkFileHandle,
                Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => io::ErrorKind::PermissionDenied,
                _ => io::ErrorKind::Other,
            };
            io::Error::new(kind, redacted(&error))
        })
    }
}

pub(super) fn wait<T: Send + 'static>(
    request: impl Future<Output = object_store::Result<T>> + Send + 'static,
) -> io::Result<T> {
    InFlight::start(request).wait()
}

/// An error's message without credentials. After its `Message`, an S3 error can quote the signed request.
fn redacted(error: &object_store::Error) -> String {
    let mut message = error.to_string();
    if let Some(start) = message.find("</Message>") {
        message.truncate(start + "</Message>".len());
    }
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let is_providers = ["AWS_", "AZURE_", "GOOGLE_"].iter().any(|prefix| name.starts_with(prefix));
        let is_secret = ["KEY", "SECRET", "TOKEN"].iter().any(|word| name.contains(word));
        if is_providers && is_secret && value.len() >= 6 {
            message = message.replace(&*value, &format!("${name}"));
        }
    }
    message
}
