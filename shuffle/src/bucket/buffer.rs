//! A map task's one buffer, and the counting sort that turns it into a run.

use super::{
    index::{ENTRY_BYTES, Entry},
    layout::{Layout, Route},
};
use crate::{
    codec::{Encoder, Record},
    error::Result,
    prefetch::{CACHE_LINE, prefetch},
    storage::{BlockHeader, Form},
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
    pub(super) fn plan(&self, slice_bits: u32) -> RunPlan<'_> {
        let mut plan =
            RunPlan { buffer: self, slice_bits, entries: Vec::new(), counts: Vec::new(), starts: Vec::new() };
        let block_of = plan.block_of();
        let mut counts = vec![0u32; self.reducers << slice_bits << 1];
        self.labels.iter().for_each(|&label| counts[block_of(label)] += 1);
        let mut sizes: Vec<usize> = counts.iter().map(|&count| count as usize * self.width).collect();
        if !self.ends.is_empty() {
            sizes.fill(0);
            self.labels.iter().enumerate().for_each(|(nth, &label)| sizes[block_of(label)] += self.record(nth).len());
        }
        let mut offset = 0;
        for (block, (size, &count)) in sizes.iter_mut().zip(&counts).enumerate().filter(|(_, (_, count))| **count > 0) {
            let header = BlockHeader {
                len: *size as u64,
                records: count.into(),
                slice: (block >> 1 & ((1 << slice_bits) - 1)) as u16,
                slice_bits: slice_bits as u8,
                form: if block & 1 == 0 { Form::Values } else { Form::Combiners },
            };
            plan.entries.push(Entry { reducer: block >> 1 >> slice_bits, offset: offset as u64, header, checksum: 0 });
            offset += std::mem::replace(size, offset);
        }
        (plan.counts, plan.starts) = (counts, sizes);
        plan
    }

    #[inline]
    fn record(&self, nth: usize) -> &[u8] {
        match self.ends.get(nth) {
            Some(&end) => &self.bytes[nth.checked_sub(1).map_or(0, |before| self.ends[before])..end],
            None => &self.bytes[nth * self.width..][..self.width],
        }
    }
}

/// Where each block of a run goes.
pub(super) struct RunPlan<'a> {
    buffer: &'a RunBuffer,
    slice_bits: u32,
    pub entries: Vec<Entry>,
    counts: Vec<u32>,
    starts: Vec<usize>,
}

impl RunPlan<'_> {
    pub(super) fn data_len(&self) -> usize {
        self.buffer.bytes.len()
    }

    pub(super) fn len(&self) -> usize {
        self.data_len() + self.entries.len() * ENTRY_BYTES
    }

    fn block_of(&self) -> impl Fn(u32) -> usize + use<> {
        let dropped_bits = self.buffer.label_bits - self.slice_bits;
        move |label| (label >> dropped_bits & !1 | label & 1) as usize
    }

    /// Writes the blocks and their index.
    pub(super) fn write(&mut self, run: &mut [u8], has_checksums: bool) {
        let (data, index) = run.split_at_mut(self.data_len());
        if data.len() >= WIDE_BYTES * self.buffer.records() {
            self.gather(data)
        } else {
            self.scatter(data)
        }
        let fresh_checksum = crc32fast::Hasher::new();
        for (place, (entry, slot)) in self.entries.iter_mut().zip(index.as_chunks_mut().0).enumerate() {
            if has_checksums {
                let mut checksum = fresh_checksum.clone();
                checksum.update(&data[entry.offset as usize..][..entry.header.len as usize]);
                entry.checksum = checksum.finalize();
            }
            *slot = entry.encode(place);
        }
    }

    /// Reads the records in order, and puts each in its place.
    fn scatter(&mut self, data: &mut [u8]) {
        let (buffer, block_of, starts) = (self.buffer, self.block_of(), &mut self.starts[..]);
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
                match buffer.width {
                    $($width if buffer.ends.is_empty() => {
                        let records = buffer.bytes.as_chunks::<$width>().0;
                        buffer.labels.iter().zip(records).for_each(|(&label, record)| place(label, record));
                    })*
                    _ => buffer.labels.iter().enumerate().for_each(|(nth, &label)| place(label, buffer.record(nth))),
                }
            };
        }
        place_by_width!(4 8 12 16 20 24 32);
    }

    /// Fills the run in order, finding the record for each place.
    fn gather(&mut self, mut data: &mut [u8]) {
        let (buffer, block_of) = (self.buffer, self.block_of());
        let (mut order, mut earlier) = (vec![0u32; buffer.records()], 0);
        self.counts.iter_mut().for_each(|count| earlier += std::mem::replace(count, earlier));
        for (nth, &label) in (0..).zip(&buffer.labels) {
            let place = &mut self.counts[block_of(label)];
            order[*place as usize] = nth;
            *place += 1;
        }
        for record in order.into_iter().map(|nth| buffer.record(nth as usize)) {
            data.split_off_mut(..record.len()).expect("a run has room for its records").copy_from_slice(record);
        }
    }
}
