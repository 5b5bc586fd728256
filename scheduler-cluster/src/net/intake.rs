//! A bound on the memory of long messages that are arriving over many connections at once.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::frame::LARGEST_BODY;

/// Room for frames, beyond the first of each message. A connection that finds none is not read, and its peer waits.
///
/// A message's length is not known until it ends, so all the room may go to messages that each need more. One at a time
/// may therefore overdraw.
pub(crate) struct Intake {
    frames: Semaphore,
    pub(super) overdraft: Semaphore,
}

/// The room that one message has taken, until this is dropped.
pub(super) struct Claim<'a> {
    intake: &'a Intake,
    frames: Vec<SemaphorePermit<'a>>,
    overdraft: Option<SemaphorePermit<'a>>,
}

impl Intake {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { frames: Semaphore::new(bytes / LARGEST_BODY), overdraft: Semaphore::new(1) }
    }

    pub(super) fn claim(&self) -> Claim<'_> {
        Claim { intake: self, frames: Vec::new(), overdraft: None }
    }
}

impl Claim<'_> {
    /// Waits until the message may have another frame.
    pub(super) async fn grow(&mut self) {
        if self.overdraft.is_none() {
            tokio::select! {
                biased;
                permit = self.intake.frames.acquire() => self.frames.extend(permit),
                permit = self.intake.overdraft.acquire() => self.overdraft = permit.ok(),
            }
        }
    }
}
