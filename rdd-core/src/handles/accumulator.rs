//! A total that tasks add to and the driver reads.

use std::{
    fmt::Debug,
    io::Write,
    ops::AddAssign,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use crate::{
    action::{Total, Totals},
    call_site::{CallSite, operation},
    context::Context,
    data::{Data, Portable},
    error::Result,
    ids::ValueId,
    ship::{Erased, Handle, Packer, Ship, Unpacker, Upcast},
    task::{AccumulatorPresence, Payload, add_to_frame, is_in_task},
    values::new_value_id,
};

type Merge<T> = dyn Fn(&mut T, T) + Send + Sync;

impl<T, F: Fn(&mut T, T) + Portable> Upcast<Merge<T>> for F {
    fn upcast(self: Arc<Self>) -> Arc<Merge<T>> {
        self
    }
}

/// A total that tasks add to and the driver reads.
///
/// An action counts each partition of an RDD once, however often it was retried, sampled or read. Partitions that
/// come from the cache, and stages that are skipped, add nothing.
#[derive(Clone)]
pub struct Accumulator<T: Data>(Handle<Adder<T>>);

struct Adder<T> {
    id: ValueId,
    merge: Erased<Merge<T>>,
    /// Present on the driver.
    total: Option<Arc<DriverTotal<T>>>,
    _presence: AccumulatorPresence,
}

struct DriverTotal<T> {
    id: ValueId,
    name: String,
    value: Mutex<T>,
    merge: Erased<Merge<T>>,
    registry: Arc<Totals>,
}

impl Context {
    /// An accumulator that starts at `initial` and adds with `+=`.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let odd = sc.accumulator("odd numbers", 0u64);
    /// let counter = odd.clone();
    /// sc.range(0..10u64).for_each(move |n| counter.add(n % 2))?;
    /// assert_eq!(odd.value(), 5);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn accumulator<T: Data + Debug + AddAssign>(&self, name: impl Into<String>, initial: T) -> Accumulator<T> {
        let _operation = operation("accumulator");
        self.accumulator_with(name, initial, |total, value| *total += value)
    }

    /// An accumulator with the user's own `merge`, which may be applied in any order and grouping.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let longest = sc.accumulator_with("longest", 0, |most: &mut usize, len| *most = len.max(*most));
    /// let watcher = longest.clone();
    /// sc.parallelize(["a".to_owned(), "abc".to_owned()]).for_each(move |word| watcher.add(word.len()))?;
    /// assert_eq!(longest.value(), 3);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn accumulator_with<T: Data + Debug>(
        &self,
        name: impl Into<String>,
        initial: T,
        merge: impl Fn(&mut T, T) + Portable,
    ) -> Accumulator<T> {
        let (id, merge) = (new_value_id(), Erased::new(merge, CallSite::current("accumulator_with")));
        let (name, value, registry) = (name.into(), initial.into(), self.totals().clone());
        let total = Arc::new(DriverTotal { id, name, value, merge: merge.clone(), registry });
        self.totals().lock().insert(id, Arc::downgrade(&total) as Weak<dyn Total>);
        Accumulator(Handle::new(Adder { id, merge, total: Some(total), _presence: AccumulatorPresence::new() }))
    }
}

impl<T: Data> Accumulator<T> {
    /// Adds a value, from a task or from the driver.
    ///
    /// # Panics
    /// On an executor, if called from a thread that a task started.
    #[inline]
    pub fn add(&self, value: T) {
        if let Some(value) = add_to_frame(self.0.id, value, &*self.0.merge) {
            let total = self.0.total.as_ref().expect("an accumulator can be added to only on its task's own thread");
            (self.0.merge)(&mut total.value.lock(), value);
        }
    }

    /// The total, which takes in an action's updates by the time that the action returns.
    ///
    /// # Panics
    /// Inside a task.
    pub fn value(&self) -> T {
        let total = self.0.total.as_ref().filter(|_| !is_in_task());
        total.expect("an accumulator can be read only on the driver, not inside a task").value.lock().clone()
    }
}

impl<T: Data> Ship for Adder<T> {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        packer.value(&self.id)?;
        self.merge.pack(packer)
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let (id, merge) = (unpacker.value()?, Erased::unpack(unpacker)?);
        Ok(Self { id, merge, total: None, _presence: AccumulatorPresence::new() })
    }
}

impl<T: Data + Debug> Total for DriverTotal<T> {
    fn name(&self) -> &str {
        &self.name
    }

    fn merge(&self, update: Payload) -> Result<()> {
        (self.merge)(&mut self.value.lock(), update.into_value()?);
        Ok(())
    }

    fn describe(&self) -> String {
        // This runs as each job ends, so it stops early rather than print the whole of a large collection.
        let mut shown = [0; 1024];
        let mut room = &mut shown[..];
        let ending = if write!(room, "{:?}", *self.value.lock()).is_ok() { "" } else { "…" };
        let unused = room.len();
        String::from_utf8_lossy(&shown[..shown.len() - unused]).into_owned() + ending
    }
}

impl<T> Drop for DriverTotal<T> {
    fn drop(&mut self) {
        self.registry.lock().remove(&self.id);
    }
}
