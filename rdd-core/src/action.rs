//! One call of an action by the user, which may run several jobs, and its accumulator updates.

use std::{
    cell::RefCell,
    collections::{BTreeMap, btree_map::Entry},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use crate::{
    call_site::CallSite,
    cancel::CancelToken,
    error::{Error, Result},
    ids::ValueId,
    task::{AccumulatorUpdate, Payload, UpdateOrigin, catch_panic, is_in_task},
};

/// An accumulator's total on the driver, with its type erased.
pub(crate) trait Total: Send + Sync {
    fn name(&self) -> &str;

    fn merge(&self, update: Payload) -> Result<()>;

    fn describe(&self) -> String;
}

/// The accumulators of one context.
pub(crate) type Totals = Mutex<BTreeMap<ValueId, Weak<dyn Total>>>;

pub(crate) struct Action {
    pub(crate) site: CallSite,
    pub(crate) cancel: CancelToken,
    totals: Arc<Totals>,
    ledger: Mutex<Ledger>,
}

/// One update for each accumulator and partition, however often that partition is computed.
#[derive(Default)]
struct Ledger {
    /// The value is taken when it is merged, and the entry stays so that it is not counted again.
    updates: BTreeMap<(ValueId, UpdateOrigin, usize), (Completeness, Option<Payload>)>,
    first_error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Completeness {
    Partial,
    Complete,
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<Action>>> = const { RefCell::new(None) };
}

impl Action {
    /// Runs `body` as an action, or as part of the one that this thread is already in.
    pub(crate) fn run<R>(
        site: CallSite,
        totals: impl Fn() -> Arc<Totals>,
        body: impl FnOnce(&Arc<Self>) -> Result<R>,
    ) -> Result<R> {
        let (mut body, mut result) = (Some(body), None);
        Self::run_once(site, &totals, &mut |action| {
            result = Some(body.take().expect("an action's body runs once")(action)?);
            Ok(())
        })?;
        Ok(result.expect("an action that succeeds has run its body"))
    }

    /// Apart from [`run`](Self::run), so that it is not compiled again for each action in a program.
    fn run_once(
        site: CallSite,
        totals: &dyn Fn() -> Arc<Totals>,
        body: &mut dyn FnMut(&Arc<Self>) -> Result<()>,
    ) -> Result<()> {
        if is_in_task() {
            return Err(Error::ActionInTask { action: site });
        }
        let totals = totals();
        let outer = CURRENT.with_borrow(Option::clone);
        if let Some(outer) = outer.as_ref().filter(|outer| Arc::ptr_eq(&outer.totals, &totals)) {
            return body(outer);
        }
        let action = Arc::new(Self { site, cancel: CancelToken::current(), totals, ledger: Mutex::default() });
        CURRENT.set(Some(action.clone()));
        let outcome = catch_panic(|| body(&action));
        CURRENT.set(outer);
        // Even if the action failed: the map stages that it finished will be skipped next time, and add nothing then.
        action.settle(Completeness::Partial);
        let failed = |reason| Error::JobFailed { action: action.site.clone(), reason };
        outcome.map_err(|panic| failed(format!("on the driver, {panic}")))??;
        action.ledger.lock().first_error.take().map_or(Ok(()), |reason| Err(failed(reason)))
    }

    pub(crate) fn record(&self, updates: Vec<AccumulatorUpdate>) {
        let mut ledger = self.ledger.lock();
        for AccumulatorUpdate { accumulator, origin, partition, is_complete, value } in updates {
            let update = (if is_complete { Completeness::Complete } else { Completeness::Partial }, Some(value));
            match ledger.updates.entry((accumulator, origin, partition)) {
                Entry::Vacant(entry) => drop(entry.insert(update)),
                Entry::Occupied(mut entry) if entry.get().0 < update.0 => drop(entry.insert(update)),
                Entry::Occupied(_) => {}
            }
        }
    }

    /// Merges into the totals each update that is at least this complete.
    fn settle(&self, least: Completeness) {
        let Ledger { updates, first_error } = &mut *self.ledger.lock();
        for ((id, ..), (_, value)) in updates.iter_mut().filter(|(_, (completeness, _))| *completeness >= least) {
            let Some(value) = value.take() else { continue };
            let Some(total) = self.totals.lock().get(id).and_then(Weak::upgrade) else { continue };
            let merged = catch_panic(|| total.merge(value).map_err(|error| error.to_string())).flatten();
            if let Err(cause) = merged {
                first_error.get_or_insert_with(|| format!("merging accumulator `{}`: {cause}", total.name()));
            }
        }
    }

    pub(crate) fn totals(&self) -> Vec<(String, String)> {
        self.settle(Completeness::Complete);
        let totals: Vec<_> = self.totals.lock().values().filter_map(Weak::upgrade).collect();
        let describe = |total: &Arc<dyn Total>| catch_panic(|| total.describe()).unwrap_or_else(|panic| panic);
        totals.iter().map(|total| (total.name().to_owned(), describe(total))).collect()
    }
}
