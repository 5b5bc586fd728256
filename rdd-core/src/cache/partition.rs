//! One cached partition: its first records as values, and the rest as blocks.

use std::any::Any;

use firesteel_shuffle::{Block, BlockEncoder, BlockFile, EncodedBlock, Purpose, Reservation, Result, Workspace};

use super::{change::CachedSize, level::StorageLevel};
use crate::data::Data;

/// A cached partition in the form that crosses the network.
#[derive(Debug)]
pub struct CachedBlocks {
    /// Its records, in order.
    pub blocks: Vec<Block>,
    /// Whether computing it again would give the same order.
    pub is_repeatable: bool,
}

/// Records as values, in chunks so that none is ever moved to make room.
pub(super) struct Chunks<T>(pub Vec<Vec<T>>);

pub(super) trait Values: Any + Send + Sync {
    fn count(&self) -> u64;

    fn encode(&self, place: &mut dyn FnMut(EncodedBlock) -> Result<()>) -> Result<()>;
}

impl<T: Data> Values for Chunks<T> {
    fn count(&self) -> u64 {
        self.0.iter().map(|chunk| chunk.len() as u64).sum()
    }

    fn encode(&self, place: &mut dyn FnMut(EncodedBlock) -> Result<()>) -> Result<()> {
        let mut encoder = BlockEncoder::default();
        self.0.iter().flatten().try_for_each(|record| encoder.push(record)?.map_or(Ok(()), &mut *place))?;
        encoder.finish().map_or(Ok(()), place)
    }
}

pub(crate) struct CachedPartition {
    pub(super) values: Option<(Box<dyn Values>, Reservation)>,
    pub(crate) blocks: Vec<Block>,
    pub(super) level: StorageLevel,
    pub(crate) is_repeatable: bool,
}

impl From<CachedBlocks> for CachedPartition {
    fn from(CachedBlocks { blocks, is_repeatable }: CachedBlocks) -> Self {
        Self { values: None, blocks, level: StorageLevel::Disk, is_repeatable }
    }
}

impl CachedPartition {
    /// The records that come before those in its blocks.
    pub(crate) fn chunks<T: Data>(&self) -> &[Vec<T>] {
        let Some((values, _)) = &self.values else { return &[] };
        &(&**values as &dyn Any).downcast_ref::<Chunks<T>>().expect("an RDD keeps its record type").0
    }

    pub(crate) fn records(&self) -> u64 {
        let in_blocks: u64 = self.blocks.iter().map(|block| block.header().records).sum();
        in_blocks + self.values.as_ref().map_or(0, |(values, _)| values.count())
    }

    pub(crate) fn size(&self) -> CachedSize {
        let mut size = CachedSize { memory: self.values.as_ref().map_or(0, |(_, held)| held.bytes() as u64), disk: 0 };
        for block in &self.blocks {
            *(if block.is_on_disk() { &mut size.disk } else { &mut size.memory }) += block.header().len;
        }
        size
    }

    /// Makes sure that what it has on disk is still whole.
    pub(crate) fn check_files(&self) -> Result<()> {
        self.blocks.iter().try_for_each(Block::check_file)
    }

    /// All of it as blocks, which are on disk unless they `may_use_memory`.
    pub(crate) fn to_blocks(&self, space: &Workspace, may_use_memory: bool) -> Result<CachedBlocks> {
        let (mut file, mut blocks) = (BlockFile::new(space.scratch(), "cache"), Vec::new());
        if let Some((values, _)) = &self.values {
            values.encode(&mut |block| {
                let reserve = || space.budget().try_reserve(Purpose::Blocks, block.header().len as usize);
                blocks.push(match may_use_memory.then(reserve).flatten() {
                    Some(memory) => block.keep(memory),
                    None => file.append(&block)?,
                });
                Ok(())
            })?;
        }
        self.check_files()?;
        for block in &self.blocks {
            blocks.push(if may_use_memory || block.is_on_disk() { block.clone() } else { file.copy(block)? });
        }
        Ok(CachedBlocks { blocks, is_repeatable: self.is_repeatable })
    }
}
