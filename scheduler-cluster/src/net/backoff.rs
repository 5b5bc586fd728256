//! The pause between attempts to reconnect.

use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(2);

/// Pauses that double, with jitter so that a restarted master is not met by everyone at once.
#[derive(Default)]
pub(crate) struct Backoff {
    last: Option<Duration>,
    logged: String,
}

impl Backoff {
    /// Pauses after a failure. Only the first of a run of the same failure is logged.
    pub(crate) async fn wait(&mut self, failure: &str) {
        if self.logged != failure {
            failure.clone_into(&mut self.logged);
            tracing::warn!("{failure}; trying again");
        }
        let pause = self.last.map_or(SHORTEST, |last| (last * 2).min(LONGEST));
        self.last = Some(pause);
        tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
    }
}
