//! A map task's one buffer, and the counting sort that turns it into a run.

use super::index::{ENTRY_BYTES, Entry};
use crate::storage::{BlockHeader, Form};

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
    label_bits: u32,
}

impl RunBuffer {
    pub(super) fn new(label_bits: u32) -> Self {
        Self { bytes: Vec::new(), labels: Vec::new(), ends: Vec::new(), width: 0, label_bits }
    }

    pub(super) fn records(&self) -> usize {
        self.labels.len()
    }

    /// The memory in use. Spare capacity is untouched, and so takes none.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.labels) + size_of_val(&*self.ends)
    }

    /// Labels the bytes from `start` on as one record.
    #[inline]
    pub(super) fn label(&mut self, start: usize, reducer: usize, position: u16, form: Form) {
        if self.bytes.len() - start != self.width || !self.ends.is_empty() {
            self.note_end();
        }
        let slice = u32::from(position) >> (u16::BITS - self.label_bits);
        self.labels.push(((reducer as u32) << self.label_bits | slice) << 1 | form as u32);
    }

    #[inline]
    fn note_end(&mut self) {
        if self.labels.is_empty() {
            self.width = self.bytes.len();
            return;
        }
        if self.ends.is_empty() {
            self.ends.extend((1..=self.labels.len()).map(|count| count * self.width));
        }
        self.ends.push(self.bytes.len());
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

    /// Lays out a run with `slice_bits` of slices for each of `reducers`.
    pub(super) fn plan(&self, reducers: usize, slice_bits: u32) -> RunPlan<'_> {
        let mut plan = RunPlan { buffer: self, slice_bits, entries: Vec::new(), starts: Vec::new() };
        let block_of = plan.block_of();
        let mut counts = vec![0u32; reducers << slice_bits << 1];
        self.labels.iter().for_each(|&label| counts[block_of(label)] += 1);
        let mut sizes: Vec<usize> = counts.iter().map(|&count| count as usize * self.width).collect();
        if !self.ends.is_empty() {
            sizes.fill(0);
            self.for_each_varied(|label, record| sizes[block_of(label)] += record.len());
        }
        let mut offset = 0;
        for (block, (size, &count)) in sizes.iter_mut().zip(&counts).enumerate().filter(|(_, (_, count))| **count > 0) {
            let header = BlockHeader {
                len: *size as u64,
                records: count.into(),
                checksum: 0,
                slice: (block >> 1 & ((1 << slice_bits) - 1)) as u16,
                slice_bits: slice_bits as u8,
                form: if block & 1 == 0 { Form::Values } else { Form::Combiners },
            };
            plan.entries.push(Entry { reducer: block >> 1 >> slice_bits, offset: offset as u64, header });
            offset += std::mem::replace(size, offset);
        }
        plan.starts = sizes;
        plan
    }

    fn for_each_varied(&self, mut visit: impl FnMut(u32, &[u8])) {
        let mut start = 0;
        for (&label, &end) in self.labels.iter().zip(&self.ends) {
            visit(label, &self.bytes[start..end]);
            start = end;
        }
    }
}

/// Where each block of a run goes.
pub(super) struct RunPlan<'a> {
    buffer: &'a RunBuffer,
    slice_bits: u32,
    pub entries: Vec<Entry>,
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
    pub(super) fn write(&mut self, run: &mut [u8]) {
        let (data, index) = run.split_at_mut(self.data_len());
        let (buffer, block_of) = (self.buffer, self.block_of());
        let mut place = |label: u32, record: &[u8]| {
            let start = &mut self.starts[block_of(label)];
            data[*start..][..record.len()].copy_from_slice(record);
            *start += record.len();
        };
        // With a constant width the copy is a move or two, and not a call.
        macro_rules! place_by_width {
            ($($width:literal)*) => {
                match buffer.width {
                    _ if !buffer.ends.is_empty() => buffer.for_each_varied(place),
                    0 => {}
                    $($width => {
                        let records = buffer.bytes.as_chunks::<$width>().0;
                        buffer.labels.iter().zip(records).for_each(|(&label, record)| place(label, record));
                    })*
                    width => {
                        let records = buffer.bytes.chunks_exact(width);
                        buffer.labels.iter().zip(records).for_each(|(&label, record)| place(label, record));
                    }
                }
            };
        }
        place_by_width!(4 8 12 16 20 24 32);
        let fresh_checksum = crc32fast::Hasher::new();
        for (place, (entry, slot)) in self.entries.iter_mut().zip(index.as_chunks_mut().0).enumerate() {
            let mut checksum = fresh_checksum.clone();
            checksum.update(&data[entry.offset as usize..][..entry.header.len as usize]);
            entry.header.checksum = checksum.finalize();
            *slot = entry.encode(place);
        }
    }
}
