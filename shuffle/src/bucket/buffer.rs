//! A map task's one buffer, and the counting sort that turns it into a run.

use super::{
    directory::Directory,
    index::Entry,
    layout::{Layout, Route},
};
use crate::{
    codec::{Encoder, Record},
    error::Result,
    prefetch::{CACHE_LINE, prefetch},
    storage::Form,
};

/// How many records are encoded between two looks at all that the buffer holds.
const MOST_AT_ONCE: usize = 512;

/// From this mean width on, it is faster to read records out of order than to write them so.
const WIDE_BYTES: usize = 48;

/// Encoded records in the order of their arrival, each with a label that says where it goes.
///
/// A label is the reducer, then `label_bits` of the position, then the form. Dropping position bits merges slices,
/// so their number can be chosen at the end, when the size is known.
pub(super) struct RunBuffer {
    pub bytes: Vec<u8>,
    labels: Vec<u32>,
    /// Empty for as long as every record is `width` bytes long.
    ends: Vec<usize>,
    width: usize,
    reducers: usize,
    label_bits: u32,
}

impl RunBuffer {
    pub(super) fn new(layout: Layout) -> Self {
        let (reducers, label_bits) = (layout.reducers, layout.most_slice_bits());
        Self { bytes: Vec::new(), labels: Vec::new(), ends: Vec::new(), width: 0, reducers, label_bits }
    }

    pub(super) fn records(&self) -> usize {
        self.labels.len()
    }

    /// The memory in use. Spare capacity is untouched, and so takes none.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.labels) + size_of_val(&*self.ends)
    }

    /// Encodes at least one of `records`, stops soon after its size passes `limit`, and says how many to label.
    #[inline(always)]
    pub(super) fn encode_some<T: Record>(
        &mut self,
        encoder: &mut Encoder<T>,
        records: &[T],
        limit: usize,
    ) -> Result<usize> {
        let most_bytes = self.bytes.len() + limit.saturating_sub(self.size());
        let mut count = 0;
        for record in records.iter().take(MOST_AT_ONCE) {
            let start = self.bytes.len();
            encoder.encode(record, &mut self.bytes).inspect_err(|_| self.drop_unlabelled())?;
            let end = self.bytes.len();
            if !self.ends.is_empty() {
                self.ends.push(end);
            } else if end - start != self.width {
                self.note_width(self.labels.len() + count);
            }
            count += 1;
            if end > most_bytes {
                break;
            }
        }
        Ok(count)
    }

    #[cold]
    fn drop_unlabelled(&mut self) {
        self.ends.truncate(self.labels.len());
        self.bytes.truncate(self.ends.last().copied().unwrap_or(self.labels.len() * self.width));
    }

    /// For a record that is not as wide as the `earlier` ones.
    #[cold]
    fn note_width(&mut self, earlier: usize) {
        if earlier == 0 {
            self.width = self.bytes.len();
        } else {
            self.ends.extend((1..=earlier).map(|count| count * self.width).chain([self.bytes.len()]));
        }
    }

    /// Labels the records that were just encoded.
    pub(super) fn label(&mut self, routes: &[Route], form: Form) {
        let (reducers, label_bits) = (self.reducers, self.label_bits);
        self.labels.extend(routes.iter().map(|&Route { reducer, position }| {
            assert!(reducer < reducers, "a record is routed to a reducer that does not exist");
            ((reducer as u32) << label_bits | u32::from(position) >> (u16::BITS - label_bits)) << 1 | form as u32
        }));
    }

    /// Makes room for `size` in one step, since growing by doubling would hold two copies at a time.
    pub(super) fn reserve(&mut self, size: usize) {
        let growth = size as f64 / self.size().max(1) as f64 - 1.0;
        let more = |len: usize| (len as f64 * growth * 1.05) as usize;
        self.bytes.reserve_exact(more(self.bytes.len()));
        self.labels.reserve_exact(more(self.labels.len()));
        self.ends.reserve_exact(more(self.ends.len()));
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.labels.clear();
        self.ends.clear();
    }

    /// Lays out a run with `slice_bits` of slices for each reducer.
    pub(super) fn plan(&self, slice_bits: u32) -> Directory {
        let (block_of, labels) = (self.block_of(slice_bits), self.labels.iter().enumerate());
        if self.ends.is_empty() {
            Directory::new(self.reducers, slice_bits, labels.map(|(_, &label)| (block_of(label), self.width)))
        } else {
            Directory::new(
                self.reducers,
                slice_bits,
                labels.map(|(nth, &label)| (block_of(label), self.record(nth).len())),
            )
        }
    }

    fn block_of(&self, slice_bits: u32) -> impl Fn(u32) -> usize + use<> {
        let dropped_bits = self.label_bits - slice_bits;
        move |label| (label >> dropped_bits & !1 | label & 1) as usize
    }

    #[inline]
    fn record(&self, nth: usize) -> &[u8] {
        match self.ends.get(nth) {
            Some(&end) => &self.bytes[nth.checked_sub(1).map_or(0, |before| self.ends[before])..end],
            None => &self.bytes[nth * self.width..][..self.width],
        }
    }

    /// Writes the blocks, followed by their index if `run` has room for it.
    pub(super) fn write(&self, directory: &Directory, run: &mut [u8]) {
        let (data, index) = run.split_at_mut(self.bytes.len());
        if data.len() >= WIDE_BYTES * self.records() {
            self.gather(directory, data)
        } else {
            self.scatter(directory, data)
        }
        let fresh_checksum = crc32fast::Hasher::new();
        let slots = index.as_chunks_mut().0.iter_mut().enumerate();
        for ((place, slot), entry) in slots.zip(directory.entries(0..self.reducers)) {
            let mut checksum = fresh_checksum.clone();
            checksum.update(&data[entry.offset as usize..][..entry.header.len as usize]);
            *slot = Entry { checksum: checksum.finalize(), ..entry }.encode(place);
        }
    }

    /// Reads the records in order, and puts each in its place.
    fn scatter(&self, directory: &Directory, data: &mut [u8]) {
        let (block_of, mut starts) = (self.block_of(directory.slice_bits), directory.offsets());
        let mut place = |label: u32, record: &[u8]| {
            let start = &mut starts[block_of(label)];
            // The CPU cannot follow thousands of places at once by itself.
            data.get(*start + CACHE_LINE).inspect(|next| prefetch(*next));
            data[*start..][..record.len()].copy_from_slice(record);
            *start += record.len();
        };
        // With a constant width the copy is a move or two, and not a call.
        macro_rules! place_by_width {
            ($($width:literal)*) => {
                match self.width {
                    $($width if self.ends.is_empty() => {
                        let records = self.bytes.as_chunks::<$width>().0;
                        self.labels.iter().zip(records).for_each(|(&label, record)| place(label, record));
                    })*
                    _ => self.labels.iter().enumerate().for_each(|(nth, &label)| place(label, self.record(nth))),
                }
            };
        }
        place_by_width!(4 8 12 16 20 24 32);
    }

    /// Fills the run in order, finding the record for each place.
    fn gather(&self, directory: &Directory, mut data: &mut [u8]) {
        let (block_of, mut ranks) = (self.block_of(directory.slice_bits), directory.ranks());
        let mut order = vec![0u32; self.records()];
        for (nth, &label) in (0..).zip(&self.labels) {
            let place = &mut ranks[block_of(label)];
            order[*place] = nth;
            *place += 1;
        }
        for record in order.into_iter().map(|nth| self.record(nth as usize)) {
            data.split_off_mut(..record.len()).expect("a run has room for its records").copy_from_slice(record);
        }
    }
}
