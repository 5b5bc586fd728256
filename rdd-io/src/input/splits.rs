//! Cutting large files and packing small ones into partitions of about equal size.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::store::FileStatus;

const LARGEST_PARTITION: u64 = 64 << 20;
/// Less than this is not worth a task of its own, unless the user asks for one.
const SMALLEST_PARTITION: u64 = 256 << 10;
/// Opening a file takes about as long as reading this much.
const OPEN_COST: u64 = 32 << 10;

/// A range of a file. The format decides which records belong to it, such that each belongs to exactly one split.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Split {
    pub(crate) file: FileStatus,
    pub(crate) range: Range<u64>,
}

impl Split {
    pub(crate) fn whole(file: FileStatus) -> Self {
        Self { range: 0..file.len, file }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.range == (0..self.file.len)
    }
}

/// The splits of each partition, in the order of the files.
pub(crate) fn partitions(
    files: Vec<FileStatus>,
    min_partitions: Option<usize>,
    cores: usize,
    can_split: impl Fn(&FileStatus) -> bool,
) -> Vec<Vec<Split>> {
    let bytes: u64 = files.iter().map(|file| file.len).sum();
    let work = bytes + OPEN_COST * files.len() as u64;
    let cores = cores.max(1) as u64;
    let wanted = min_partitions.map_or(cores.min(work.div_ceil(SMALLEST_PARTITION).max(2)), |count| count as u64);
    // Whole waves of tasks keep every core busy to the end.
    let needed = if work > LARGEST_PARTITION { work.div_ceil(LARGEST_PARTITION).next_multiple_of(cores) } else { 1 };
    let count = wanted.max(needed);

    let mut splits = Vec::new();
    for file in files {
        let share = (u128::from(file.len) * u128::from(count)).div_ceil(bytes.max(1).into()) as u64;
        // The count that was asked for is met exactly, but files are not cut merely for being above average.
        let is_cut = can_split(&file) && (min_partitions.is_some() || file.len + OPEN_COST > work / count);
        let pieces = if is_cut { share.min(file.len).max(1) } else { 1 };
        let cut = |piece: u64| (u128::from(file.len) * u128::from(piece) / u128::from(pieces)) as u64;
        splits.extend((0..pieces).map(|piece| Split { file: file.clone(), range: cut(piece)..cut(piece + 1) }));
    }
    pack(splits, count)
}

/// Gives each partition an equal share of the work that is left, and at least one split.
fn pack(splits: Vec<Split>, count: u64) -> Vec<Vec<Split>> {
    let cost = |split: &Split| split.range.end - split.range.start + OPEN_COST;
    let mut work_left: u64 = splits.iter().map(cost).sum();
    let mut splits = splits.into_iter().peekable();
    let mut partitions = Vec::new();
    while let Some(first) = splits.next() {
        let partitions_left = count.saturating_sub(partitions.len() as u64).max(1);
        let share = work_left.div_ceil(partitions_left);
        let (mut work, mut partition) = (cost(&first), vec![first]);
        while splits.len() as u64 >= partitions_left
            && let Some(split) = splits.next_if(|split| work + cost(split) / 2 <= share)
        {
            work += cost(&split);
            partition.push(split);
        }
        work_left -= work;
        partitions.push(partition);
    }
    partitions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(lens: &[u64], min_partitions: Option<usize>) -> Vec<Vec<Split>> {
        let file = |(index, &len)| FileStatus { path: format!("/{index}"), len, version: String::new() };
        partitions(lens.iter().enumerate().map(file).collect(), min_partitions, 4, |_| true)
    }

    #[test]
    fn a_large_file_is_cut_into_whole_waves_of_equal_tasks() {
        let partitions = plan(&[400 << 20], None);
        assert_eq!(partitions.len(), 8);
        assert!(partitions.iter().all(|splits| splits.len() == 1 && splits[0].range.clone().count() == 50 << 20));
    }

    #[test]
    fn small_files_are_packed_whole() {
        let partitions = plan(&[100; 1000], None);
        assert_eq!(partitions.iter().map(Vec::len).collect::<Vec<_>>(), [250; 4]);
        assert!(partitions.iter().flatten().all(Split::is_whole));
    }

    #[test]
    fn the_count_asked_for_is_met_and_every_byte_is_covered_once() {
        let lens = [0, 7, 1, 30, 0, 12];
        for count in 1..=50 {
            let partitions = plan(&lens, Some(count));
            assert_eq!(partitions.len(), count);
            let bytes = partitions.iter().flatten().flat_map(|split| split.range.clone());
            assert!(bytes.eq(lens.iter().flat_map(|&len| 0..len)));
        }
    }
}
