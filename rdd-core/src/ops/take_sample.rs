//! Samples of an exact size. The driver chooses positions, and tasks fetch the records at them.

use rand::{
    RngExt, SeedableRng,
    rngs::Xoshiro256PlusPlus as Generator,
    seq::{SliceRandom, index},
};

use super::zip::size_changed;
use crate::{
    call_site::CallSite,
    data::Data,
    error::{Error, Result},
    handles::PartitionData,
    rdd::Rdd,
};

impl<T: Data> Rdd<T> {
    /// Exactly `count` records, or all if there are fewer, chosen at random and in random order.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let mut hand = sc.range(0..5).take_sample(9, 7)?;
    /// hand.sort();
    /// assert_eq!(hand, [0, 1, 2, 3, 4]);
    /// assert_eq!(sc.range(0..1000).take_sample(3, 7)?.len(), 3);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_sample(&self, count: usize, seed: u64) -> Result<Vec<T>> {
        self.action("take_sample", || {
            let boundaries = self.boundaries(self.num_partitions())?;
            let total = boundaries[self.num_partitions()] as usize;
            let count = self.within_result_limit(count.min(total))?;
            let positions = index::sample(&mut Generator::seed_from_u64(seed), total, count);
            self.take_at(&boundaries, positions.into_iter().map(|position| position as u64), seed)
        })
    }

    /// Exactly `count` records, each chosen at random from them all, or none if there are none.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(4..5).take_sample_with_replacement(3, 7)?, [4, 4, 4]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_sample_with_replacement(&self, count: usize, seed: u64) -> Result<Vec<T>> {
        self.action("take_sample_with_replacement", || {
            let boundaries = self.boundaries(self.num_partitions())?;
            let (total, mut generator) = (boundaries[self.num_partitions()], Generator::seed_from_u64(seed));
            let count = self.within_result_limit(if total == 0 { 0 } else { count })?;
            self.take_at(&boundaries, (0..count).map(|_| generator.random_range(0..total)), seed)
        })
    }

    /// Refuses a count before any memory is spent on choosing that many positions.
    fn within_result_limit(&self, count: usize) -> Result<usize> {
        let limit = self.context().max_result_size();
        if (count as u64).saturating_mul(size_of::<(usize, T)>() as u64) <= limit {
            return Ok(count);
        }
        Err(Error::ResultTooLarge { action: CallSite::current("take_sample"), limit })
    }

    /// The records at these positions in the whole RDD, in random order.
    fn take_at(&self, boundaries: &[u64], positions: impl Iterator<Item = u64>, seed: u64) -> Result<Vec<T>> {
        let mut wanted = vec![Vec::new(); self.num_partitions()];
        for position in positions {
            let partition = boundaries.partition_point(|start| *start <= position) - 1;
            wanted[partition].push(position - boundaries[partition]);
        }
        let wanted = PartitionData::new(wanted);
        let chosen = self.derive(false, move |parent, task, out| {
            let mut positions = wanted.get(task.partition())?.into_owned();
            if positions.is_empty() {
                return Ok(());
            }
            positions.sort_unstable();
            let (mut positions, mut end) = (positions.into_iter().peekable(), 0);
            parent.read_slices(&task.in_repeatable_order(), &mut |records| {
                let start = end;
                end += records.len() as u64;
                while let Some(position) = positions.next_if(|position| *position < end) {
                    out.emit(records[(position - start) as usize].clone())?;
                }
                Ok(())
            })?;
            positions.next().map_or(Ok(()), |_| Err(size_changed(task)))
        });
        let mut records = chosen.collect()?;
        // With the seed that chose the positions, the order would depend on them.
        records.shuffle(&mut Generator::seed_from_u64(!seed));
        Ok(records)
    }
}
