//! Checkpoints as object files.

use firesteel_rdd_core::{CheckpointStore, Data, Rdd, RddKind, Result, operation};

use crate::{
    Output, Paths,
    error::{At, invalid},
    input::{Decoding, FileRdd, Split},
    object::Objects,
    output::Savable,
    store,
};

/// Checkpoints, as a method of [`Rdd`].
pub trait Checkpoints: Sized {
    /// Computes this RDD now and writes it to files. Returns an RDD that has the same partitions and partitioner but
    /// no parents, so that a long loop's lineage and shuffle files can be let go.
    ///
    /// The files go under `FIRESTEEL_CHECKPOINT_DIR`, which must be set unless every executor is on this machine. They
    /// are removed when the last handle to the result drops.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let sc = firesteel::context()?;
    /// let doubled = sc.parallelize([1, 2, 3]).map(|n| n * 2).checkpoint()?;
    /// assert!(doubled.lineage().dependencies().is_empty());
    /// assert_eq!(doubled.collect()?, [2, 4, 6]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    fn checkpoint(&self) -> Result<Self>;
}

impl<T: Data> Checkpoints for Rdd<T> {
    #[track_caller]
    fn checkpoint(&self) -> Result<Self> {
        let _operation = operation("checkpoint");
        self.checkpoint_in::<ObjectFiles>()
    }
}

struct ObjectFiles;

impl CheckpointStore for ObjectFiles {
    fn write<T: Data>(rdd: &Rdd<T>, folder: &str) -> Result<impl RddKind<Item = T> + use<T>> {
        rdd.saving().save(Objects, Output::new(folder).temporary())?;
        let files = Paths::from(folder).list(false)?;
        if files.len() != rdd.num_partitions() {
            Err(invalid("the files of a checkpoint changed as soon as it was written")).at(folder)?;
        }
        let partitions = files.into_iter().map(|file| vec![Split::whole(file)]).collect();
        Ok(FileRdd::new(partitions, Objects, Decoding::default(), ()))
    }

    fn resolve(folder: &str) -> Result<String> {
        Ok(store::path::absolute(folder)?)
    }

    fn remove(folder: &str) -> Result<()> {
        Ok(store::of(folder)?.remove(folder)?)
    }
}
