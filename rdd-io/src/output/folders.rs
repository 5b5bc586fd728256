//! Sorting records into `name=value` folders, with few files open however many folders there are.

use std::{cmp::Ordering, fmt::Display, io::Write, sync::Arc};

use firesteel_rdd_core::{Data, Dependency, Emitter, Flow, Portable, Rdd, RddKind, Shared, TaskContext, share};
use firesteel_shuffle::{ExternalSorter, codec::memory_size};
use foldhash::HashMap;

use crate::hive;

/// The records of a partition's first few folders pass straight through, in any mixture. The rest follow at the end,
/// one folder after another, so a task never has more than one file open beyond these.
pub(super) const INTERLEAVED_FOLDERS: usize = 8;

/// An RDD whose records each have a folder to be saved in. See [`IntoFolders`](crate::IntoFolders).
#[must_use = "nothing is written until a `save_as` method is called"]
pub struct InFolders<T: 'static> {
    pub(super) records: Rdd<(Arc<str>, T)>,
    pub(super) names: Vec<String>,
}

impl<T: Data> InFolders<T> {
    #[track_caller]
    pub(crate) fn new<V: IntoIterator<Item: Display>>(
        parent: &Rdd<T>,
        names: Vec<String>,
        values: impl Fn(&T) -> V + Portable,
    ) -> Self {
        let records =
            parent.context().new_rdd(FolderedRdd { parent: parent.clone(), names: share(names.clone()), values });
        Self { records, names }
    }
}

#[derive(Clone)]
struct FolderedRdd<T: 'static, F> {
    parent: Rdd<T>,
    names: Shared<Vec<String>>,
    values: F,
}

impl<T: Data, V: IntoIterator<Item: Display>, F: Fn(&T) -> V + Portable> RddKind for FolderedRdd<T, F> {
    type Item = (Arc<str>, T);

    fn num_partitions(&self) -> usize {
        self.parent.num_partitions()
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![self.parent.one_to_one()]
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<(Arc<str>, T)>) -> Flow {
        let (mut folders, mut held) = (Folders::new(&self.names), Held::new(task));
        self.parent.read(partition, task, |record| match folders.number((self.values)(&record)) {
            number if number < INTERLEAVED_FOLDERS => out.emit((folders.paths[number].clone(), record)),
            number => held.push(number, record),
        })?;
        held.drain(|number, record| out.emit((folders.paths[number].clone(), record)))
    }
}

/// The folders that a task has met, numbered in that order.
struct Folders<'a> {
    names: &'a [String],
    paths: Vec<Arc<str>>,
    /// By their values, so that a path is escaped only once.
    numbers: HashMap<Vec<u8>, usize>,
    key: Vec<u8>,
}

impl<'a> Folders<'a> {
    /// Ends each value in a key. No text has this byte.
    const END: u8 = 0xff;

    fn new(names: &'a [String]) -> Self {
        Self { names, paths: Vec::new(), numbers: HashMap::default(), key: Vec::new() }
    }

    fn number(&mut self, values: impl IntoIterator<Item: Display>) -> usize {
        self.key.clear();
        for value in values {
            write!(self.key, "{value}").expect("a vector takes any bytes");
            self.key.push(Self::END);
        }
        if let Some(&number) = self.numbers.get(&self.key) {
            return number;
        }
        let mut path = String::new();
        for (name, value) in self.names.iter().zip(self.key.split(|&byte| byte == Self::END)) {
            hive::push_folder(&mut path, name, &String::from_utf8_lossy(value));
        }
        self.numbers.insert(self.key.clone(), self.paths.len());
        self.paths.push(path.into());
        self.paths.len() - 1
    }
}

/// Some records of one folder, under the folder's number and then the batch's, since the sort is not stable.
type Batch<T> = ((usize, u64), Vec<T>);

/// Records that wait for their folder's turn. They are sorted in batches, which is far less work than one by one.
struct Held<'a, T> {
    recent: HashMap<usize, Vec<T>>,
    recent_bytes: usize,
    batches: u64,
    sorter: ExternalSorter<'a, Batch<T>, ByNumber<T>>,
}

type ByNumber<T> = fn(&Batch<T>, &Batch<T>) -> Ordering;

impl<'a, T: Data> Held<'a, T> {
    const RECENT_BYTES: usize = 1 << 20;

    fn new(task: &'a TaskContext) -> Self {
        let by_number: ByNumber<T> = |a, b| a.0.cmp(&b.0);
        let sorter = ExternalSorter::new(task.workspace(), by_number);
        Self { recent: HashMap::default(), recent_bytes: 0, batches: 0, sorter }
    }

    fn push(&mut self, folder: usize, record: T) -> Flow {
        self.recent_bytes += memory_size(&record);
        self.recent.entry(folder).or_default().push(record);
        if self.recent_bytes >= Self::RECENT_BYTES { self.end_batches() } else { Ok(()) }
    }

    fn end_batches(&mut self) -> Flow {
        for (folder, mut records) in self.recent.drain() {
            records.shrink_to_fit();
            self.batches += 1;
            self.sorter.insert(((folder, self.batches), records))?;
        }
        self.recent_bytes = 0;
        Ok(())
    }

    fn drain(mut self, mut emit: impl FnMut(usize, T) -> Flow) -> Flow {
        self.end_batches()?;
        self.sorter.drain(|((folder, _), records)| records.into_iter().try_for_each(|record| emit(folder, record)))
    }
}
