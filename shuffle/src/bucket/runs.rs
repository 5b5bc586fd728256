//! Deciding when a buffer becomes a run, how finely it is sliced, and where it is kept.

use std::{hash::Hash, time::Instant};

use super::{
    buffer::RunBuffer,
    directory::Directory,
    index::ENTRY_BYTES,
    layout::{Layout, Route},
    output::{Finder, MapOutput, Run},
    slice::slice_bytes,
};
use crate::{
    codec::{Encoder, Record},
    error::Result,
    hash::{position, stable_hash},
    memory::{Purpose, Reservation},
    storage::{Block, BlockFile, Form, Store},
    workspace::Workspace,
};

/// Small runs are rearranged within the CPU's cache. Runs grow with the output, so that its blocks stay few.
const RUN_BYTES: std::ops::RangeInclusive<usize> = 8 << 20..=128 << 20;

/// Below either of these, the cost of a block outweighs what slicing gains.
const LEAST_BLOCK_BYTES: usize = 2 << 10;
const LEAST_BLOCK_RECORDS: usize = 4;

/// Above this many reducers nobody looks at where their input is.
const MOST_SIZED_REDUCERS: usize = 1000;

/// Writes records of any type as runs.
pub(crate) struct RunWriter {
    space: Workspace,
    layout: Layout,
    buffer: RunBuffer,
    memory: Reservation,
    /// The buffer's size at which to ask for more memory or end the run.
    next_check: usize,
    /// Set for an operator's own overflow, which must be divided however small its blocks turn out.
    fixed_slice_bits: Option<u32>,
    may_stay_in_memory: bool,
    file: BlockFile,
    output: MapOutput,
}

impl RunWriter {
    pub(crate) fn new(space: &Workspace, layout: Layout) -> Self {
        assert!(layout.reducers <= Layout::MOST_REDUCERS, "a shuffle has too many reducers");
        let sized_reducers = if layout.reducers <= MOST_SIZED_REDUCERS { layout.reducers } else { 0 };
        Self {
            space: space.clone(),
            layout,
            buffer: RunBuffer::new(layout),
            memory: space.work_memory(),
            next_check: space.budget().floor().min(64 << 10),
            fixed_slice_bits: None,
            may_stay_in_memory: true,
            file: BlockFile::new(space.scratch(), "shuffle"),
            output: MapOutput {
                is_sliced: layout.is_sliced,
                bytes_by_reducer: vec![0; sized_reducers],
                ..MapOutput::default()
            },
        }
    }

    /// Adds each record to the bucket that its route names.
    pub(crate) fn push_all<T: Record>(
        &mut self,
        encoder: &mut Encoder<T>,
        mut records: &[T],
        mut routes: &[Route],
        form: Form,
    ) -> Result<()> {
        assert_eq!(records.len(), routes.len(), "each record needs a route");
        while !records.is_empty() {
            if self.buffer.size() > self.next_check {
                self.make_room()?;
            }
            let count = self.buffer.encode_some(encoder, records, self.next_check)?;
            self.buffer.label(&routes[..count], form);
            (records, routes) = (&records[count..], &routes[count..]);
        }
        Ok(())
    }

    #[inline]
    fn push<T: Record>(&mut self, encoder: &mut Encoder<T>, record: &T, route: Route, form: Form) -> Result<()> {
        self.push_all(encoder, std::slice::from_ref(record), &[route], form)
    }

    #[cold]
    fn make_room(&mut self) -> Result<()> {
        let size = self.buffer.size();
        // A block in a file costs a read, and so is worth more to avoid than a cache miss.
        let share = if self.output.runs.last().is_some_and(|run| run.store.is_on_disk()) { 2 } else { 16 };
        let limit = (self.output.bytes as usize / share).clamp(*RUN_BYTES.start(), *RUN_BYTES.end());
        // Take as large a step as the budget allows, but leave a small output with a small buffer.
        let steps = std::iter::successors(Some(limit.min(size * 16)), |step| Some(step / 4 * 3));
        let mut steps = steps.take_while(|&step| step > size + size / 4);
        if let Some(granted) = steps.find(|&step| self.memory.try_hold(step)) {
            self.next_check = granted;
            self.buffer.reserve(granted);
            return Ok(());
        }
        let was_refused = size + size / 4 < limit;
        self.may_stay_in_memory &= !was_refused;
        self.seal(false, was_refused)?;
        if size > 2 * self.next_check {
            // One huge record has stretched the buffer far past its reservation.
            self.buffer = RunBuffer::new(self.layout);
        }
        Ok(())
    }

    fn slice_bits(&self, is_last: bool) -> u32 {
        let (bytes, Layout { maps, reducers, .. }) = (self.buffer.bytes.len(), self.layout);
        let affordable =
            ((bytes / LEAST_BLOCK_BYTES).min(self.buffer.records() / LEAST_BLOCK_RECORDS) / reducers).max(1).ilog2();
        let reducer_bytes = (self.output.bytes as usize + bytes).saturating_mul(maps) / reducers;
        let wanted = reducer_bytes.div_ceil(slice_bytes(&self.space)).next_power_of_two().ilog2();
        // Until the last run there is no telling how much more will come.
        affordable.min(if is_last { wanted } else { wanted + 3 }).min(self.layout.most_slice_bits())
    }

    fn seal(&mut self, is_last: bool, was_refused: bool) -> Result<()> {
        self.space.check_cancelled()?;
        let started = Instant::now();
        let slice_bits = self.fixed_slice_bits.unwrap_or_else(|| self.slice_bits(is_last));
        let directory = self.buffer.plan(slice_bits);
        let output = &mut self.output;
        (0..)
            .zip(&mut output.bytes_by_reducer)
            .for_each(|(reducer, bytes)| *bytes += directory.bucket(reducer).len() as u64);
        let (data_len, records) = (self.buffer.bytes.len(), self.buffer.records() as u64);
        let run = self.store(directory)?;
        // A map output belongs in a file, so only a run that was cut short counts as a spill.
        if run.store.is_on_disk() && (was_refused || self.fixed_slice_bits.is_some()) {
            self.space.count_spill(records, data_len as u64);
        }
        let output = &mut self.output;
        output.runs.push(run);
        output.records += records;
        output.bytes += data_len as u64;
        output.write_time += started.elapsed();
        self.buffer.clear();
        Ok(())
    }

    /// Arranges the buffer in memory if there is room, and otherwise in the file.
    fn store(&mut self, directory: Directory) -> Result<Run> {
        let (budget, data_len) = (self.space.budget(), self.buffer.bytes.len());
        let indexed_len = data_len + directory.filled() * ENTRY_BYTES;
        let write = |run: &mut [u8]| self.buffer.write(&directory, run);
        let indexed = |store, start: u64| Run {
            store,
            start,
            finder: Finder::Index(start as usize + data_len..start as usize + indexed_len),
        };
        if self.may_stay_in_memory {
            if data_len + directory.size() > indexed_len {
                if let Some(store) = Store::try_in_memory(budget, indexed_len, write) {
                    return Ok(indexed(store, 0));
                }
            } else if let Some(memory) = budget.try_reserve(Purpose::Blocks, directory.size())
                && let Some(store) = Store::try_in_memory(budget, data_len, write)
            {
                return Ok(Run { store, start: 0, finder: Finder::Directory { directory, _memory: memory } });
            }
        }
        let file = self.file.file()?;
        let start = file.append_mapped(indexed_len, write)?;
        Ok(indexed(file.store().clone(), start))
    }

    pub(crate) fn finish(mut self, fingerprint: u64) -> Result<MapOutput> {
        if self.buffer.records() > 0 {
            self.seal(true, false)?;
        }
        self.output.fingerprint = fingerprint;
        Ok(self.output)
    }
}

/// Divides by hash the records that an operator has no room for, so that it can take them a slice at a time.
pub(crate) struct Overflow {
    runs: RunWriter,
    depth: u32,
}

impl Overflow {
    const SLICE_BITS: u32 = 8;

    /// An overflow that goes to disk. `depth` counts the overflows that its records have been through, this one too.
    pub(crate) fn spill(space: &Workspace, depth: u32) -> Self {
        let mut overflow = Self::like_a_shuffle(space);
        (overflow.depth, overflow.runs.may_stay_in_memory) = (depth, false);
        overflow
    }

    /// An overflow whose slices line up with a shuffle's, and which stays in memory if there is room.
    pub(crate) fn like_a_shuffle(space: &Workspace) -> Self {
        let mut runs = RunWriter::new(space, Layout { maps: 1, reducers: 1, is_sliced: true });
        runs.fixed_slice_bits = Some(Self::SLICE_BITS);
        runs.file = BlockFile::new(space.scratch(), "spill");
        // Spilling must gain ground however small the budget is.
        runs.next_check = 64 << 10;
        Self { runs, depth: 0 }
    }

    #[inline]
    pub(crate) fn push<K: Hash + Record, X: Record>(
        &mut self,
        encoder: &mut Encoder<(K, X)>,
        pair: &(K, X),
        form: Form,
    ) -> Result<()> {
        let route = Route { reducer: 0, position: position(stable_hash(&pair.0), self.depth) };
        self.runs.push(encoder, pair, route, form)
    }

    pub(crate) fn finish(self) -> Result<Vec<Block>> {
        self.runs.finish(0)?.bucket(0)
    }
}
