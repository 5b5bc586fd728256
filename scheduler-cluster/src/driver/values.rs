//! Encoding broadcasts, slices and side files for executors.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use firesteel_rdd_core::{ValueId, panic_message, serve_value};
use parking_lot::Mutex;
use tokio::{sync::OnceCell, task::spawn_blocking};

/// A value's bytes, or why there are none.
pub(super) type Encoding = OnceCell<Result<Vec<u8>, String>>;

/// The values that are being sent. Every executor asks for a broadcast at once, and they all share one encoding of it.
#[derive(Default)]
pub(super) struct Values(Mutex<HashMap<(ValueId, usize), Weak<Encoding>>>);

impl Values {
    pub(super) fn encoding(&self, id: ValueId, part: usize) -> Arc<Encoding> {
        let mut in_use = self.0.lock();
        in_use.retain(|_, encoding| encoding.strong_count() > 0);
        let encoding = in_use.get(&(id, part)).and_then(Weak::upgrade).unwrap_or_default();
        in_use.insert((id, part), Arc::downgrade(&encoding));
        encoding
    }
}

/// This runs the user's code, for as long as that likes, so it gets a thread of its own.
pub(super) async fn encode(id: ValueId, part: usize) -> Result<Vec<u8>, String> {
    match spawn_blocking(move || serve_value(id, part)).await.map_err(|error| error.try_into_panic()) {
        Ok(encoded) => encoded.map_err(|error| error.to_string()),
        Err(Ok(panic)) => Err(format!("serializing a value on the driver panicked: {}", panic_message(&*panic))),
        Err(Err(cancelled)) => Err(cancelled.to_string()),
    }
}
