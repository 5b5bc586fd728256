//! The map side of a shuffle that does not combine.

use super::{
    layout::{Layout, Route},
    output::MapOutput,
    runs::RunWriter,
};
use crate::{
    codec::{Encoder, Record, digest_onto},
    error::Result,
    hash::{END, mix},
    storage::Form,
    workspace::Workspace,
};

/// Writes one map task's records into a bucket for each reducer.
///
/// ```
/// use firesteel_shuffle::{Error, Layout, Route, ShuffleWriter, Workspace};
///
/// let space = Workspace::with_budget(1 << 20)?;
/// let mut writer = ShuffleWriter::new(&space, Layout { maps: 1, reducers: 2, is_sliced: false });
/// for n in 0..6u32 {
///     writer.write(&n, Route { reducer: n as usize % 2, position: 0 })?;
/// }
/// let output = writer.finish()?;
///
/// let mut odd = Vec::new();
/// for block in output.bucket(1)? {
///     block.for_each(|n: u32| Ok::<_, Error>(odd.push(n)))?;
/// }
/// assert_eq!(odd, [1, 3, 5]);
/// # Ok::<_, Error>(())
/// ```
pub struct ShuffleWriter<T> {
    runs: RunWriter,
    encoder: Encoder<T>,
    fingerprint: u64,
}

impl<T: Record> ShuffleWriter<T> {
    /// A writer for one map task.
    pub fn new(space: &Workspace, layout: Layout) -> Self {
        Self { runs: RunWriter::new(space, layout), encoder: Encoder::default(), fingerprint: 0 }
    }

    /// Adds a record.
    ///
    /// # Panics
    /// If the route's reducer is not one of the layout's.
    pub fn write(&mut self, record: &T, route: Route) -> Result<()> {
        self.write_all(std::slice::from_ref(record), &[route])
    }

    /// Adds several records, which is faster. A few kilobytes at a time is best. After an error, some may have
    /// been added.
    ///
    /// # Panics
    /// Unless each has a route to one of the layout's reducers.
    pub fn write_all(&mut self, records: &[T], routes: &[Route]) -> Result<()> {
        let digest = |(record, route): (&T, &Route)| digest_onto(mix(END, route.reducer as u64), record);
        let fingerprint = records.iter().zip(routes).map(digest).fold(self.fingerprint, u64::wrapping_add);
        self.runs.push_all(&mut self.encoder, records, routes, Form::Values)?;
        self.fingerprint = fingerprint;
        Ok(())
    }

    /// Ends the output, which never changes afterwards.
    pub fn finish(self) -> Result<MapOutput> {
        self.runs.finish(self.fingerprint)
    }
}
