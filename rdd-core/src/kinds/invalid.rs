//! What a transformation returns when its arguments make no sense.

use std::marker::PhantomData;

use crate::{
    call_site::CallSite,
    context::Context,
    error::{Error, Result},
    failure::Flow,
    flow::Emitter,
    rdd::{Rdd, RddKind},
    ship::DriverOnly,
    task::TaskContext,
};

struct InvalidRdd<T>(DriverOnly<Error>, PhantomData<fn() -> T>);

impl Context {
    /// An RDD on which, and below which, every action fails with `reason` and the current operation's call site.
    ///
    /// Transformations return no `Result`, so this is how one refuses its arguments.
    #[track_caller]
    pub fn invalid<T>(&self, reason: impl Into<String>) -> Rdd<T> {
        let error = Error::Invalid { site: CallSite::current("invalid"), reason: reason.into() };
        self.new_rdd(InvalidRdd(DriverOnly::new(error), PhantomData))
    }
}

impl<T: 'static> RddKind for InvalidRdd<T> {
    type Item = T;

    /// It has one, so that nothing sets it aside as empty.
    fn num_partitions(&self) -> usize {
        1
    }

    fn compute(&self, _: usize, task: &TaskContext, _: &mut Emitter<T>) -> Flow {
        Err(task.fail_for_good("its arguments are not valid"))
    }

    fn prepare(&self) -> Result<()> {
        Err(Error::clone(&self.0))
    }
}

impl<T> Clone for InvalidRdd<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}
