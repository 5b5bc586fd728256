//! Values that executors keep once each, or ask the driver for, and do not get with every stage.

use std::{
    any::Any,
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use firesteel_shuffle::codec::{self, Record};
use parking_lot::Mutex;

use crate::{
    error::{Error, Result},
    ids::ValueId,
    ship::Host,
};

pub(crate) fn new_value_id() -> ValueId {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    ValueId(NEXT.fetch_add(1, Relaxed))
}

/// Something on the driver that executors fetch a part at a time.
pub(crate) trait Parts: Send + Sync {
    fn encode(&self, part: usize) -> Option<Result<Vec<u8>>>;
}

static EXPORTS: Mutex<BTreeMap<ValueId, Weak<dyn Parts>>> = Mutex::new(BTreeMap::new());

/// Lets executors ask for something, until this drops.
pub(crate) struct Listing(ValueId);

impl Listing {
    pub(crate) fn new(id: ValueId, parts: Weak<dyn Parts>) -> Self {
        EXPORTS.lock().insert(id, parts);
        Self(id)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        EXPORTS.lock().remove(&self.0);
    }
}

/// Values on the driver that executors can ask for one by one, for as long as this lives.
pub(crate) struct Export<T> {
    pub(crate) id: ValueId,
    pub(crate) parts: Vec<T>,
    _listing: Listing,
}

impl<T: Record + Send + Sync + 'static> Export<T> {
    pub(crate) fn new(parts: Vec<T>) -> Arc<Self> {
        let id = new_value_id();
        Arc::new_cyclic(|export: &Weak<Self>| Self { id, parts, _listing: Listing::new(id, export.clone()) })
    }
}

impl<T: Record + Send + Sync> Parts for Export<T> {
    fn encode(&self, part: usize) -> Option<Result<Vec<u8>>> {
        self.parts.get(part).map(|part| Ok(codec::encode_to_send(part)?))
    }
}

/// Answers an executor's [`Remote::fetch_value`](crate::Remote::fetch_value), on the driver.
///
/// This runs the user's `Serialize` code, which may panic.
pub fn serve_value(id: ValueId, part: usize) -> Result<Vec<u8>> {
    let export = EXPORTS.lock().get(&id).and_then(Weak::upgrade);
    let encoded = export.and_then(|export| export.encode(part));
    encoded.ok_or_else(|| Error::Io(format!("the driver no longer has value {id}")))?
}

type Fetch = Box<dyn Fn(ValueId, usize) -> Result<Vec<u8>> + Send + Sync>;
type Resident = Arc<dyn Any + Send + Sync>;

/// The broadcasts and resources that an executor holds.
pub(crate) struct ValueStore {
    /// Each has a lock of its own, so that one slow fetch holds up only those who wait for the same value.
    residents: Mutex<BTreeMap<ValueId, Arc<Mutex<Option<Resident>>>>>,
    fetch: Fetch,
    scratch_roots: Vec<PathBuf>,
}

impl ValueStore {
    /// With no way to `fetch`, this process is taken to be the driver.
    pub(crate) fn new(fetch: Option<Fetch>, scratch_roots: Vec<PathBuf>) -> Arc<Self> {
        let fetch = fetch.unwrap_or_else(|| Box::new(serve_value));
        Arc::new(Self { residents: Mutex::default(), fetch, scratch_roots })
    }

    pub(crate) fn release(&self, id: ValueId) {
        let released = self.residents.lock().remove(&id);
        // The user's destructor runs outside the lock.
        drop(released);
    }
}

impl Host for ValueStore {
    fn resident(&self, id: ValueId, create: &dyn Fn() -> Result<Resident>) -> Result<Resident> {
        let slot = self.residents.lock().entry(id).or_default().clone();
        let mut slot = slot.lock();
        let resident = slot.take().map_or_else(create, Ok)?;
        Ok(slot.insert(resident).clone())
    }

    fn fetch(&self, id: ValueId, part: usize) -> Result<Vec<u8>> {
        (self.fetch)(id, part)
    }

    fn scratch_roots(&self) -> &[PathBuf] {
        &self.scratch_roots
    }
}

/// The typed form of [`Host::resident`].
pub(crate) fn resident<T: Any + Send + Sync>(
    host: &dyn Host,
    id: ValueId,
    create: impl Fn() -> Result<T>,
) -> Result<Arc<T>> {
    Ok(host.resident(id, &|| Ok(Arc::new(create()?)))?.downcast().expect("a value keeps its type"))
}
