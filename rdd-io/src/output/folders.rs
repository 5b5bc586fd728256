//! Sorting records into `name=value` folders, with few files open however many folders there are.

use std::fmt::{Display, Write};

use firesteel_rdd_core::{Data, Dependency, Emitter, Flow, Portable, Rdd, RddKind, Shared, TaskContext, share};
use firesteel_shuffle::ExternalSorter;

use crate::hive;

/// The records of a partition's first few folders pass straight through, in any mixture. The rest follow at the end,
/// one folder after another, so a task never has more than one file open beyond these.
pub(super) const INTERLEAVED_FOLDERS: usize = 8;

/// An RDD whose records each have a folder to be saved in. See [`IntoFolders`](crate::IntoFolders).
#[must_use = "nothing is written until a `save_as` method is called"]
pub struct InFolders<T: 'static> {
    pub(crate) records: Rdd<(String, T)>,
    pub(crate) names: Vec<String>,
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
    type Item = (String, T);

    fn num_partitions(&self) -> usize {
        self.parent.num_partitions()
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![self.parent.one_to_one()]
    }

    fn compute(&self, partition: usize, task: &TaskContext, out: &mut Emitter<(String, T)>) -> Flow {
        // The sort is not stable, so each record is numbered.
        let mut later = ExternalSorter::new(task.workspace(), |a: &((String, u64), T), b| a.0.cmp(&b.0));
        let (mut interleaved, mut number, mut text) = (Vec::new(), 0, String::new());
        self.parent.read(partition, task, |record| {
            let mut folder = String::new();
            for (name, value) in self.names.iter().zip((self.values)(&record)) {
                text.clear();
                write!(text, "{value}").map_err(|error| task.fail(error))?;
                hive::push_folder(&mut folder, name, &text);
            }
            if !interleaved.contains(&folder) {
                if interleaved.len() == INTERLEAVED_FOLDERS {
                    number += 1;
                    return Ok(later.insert(((folder, number), record))?);
                }
                interleaved.push(folder.clone());
            }
            out.emit((folder, record))
        })?;
        later.drain(|((folder, _), record)| out.emit((folder, record)))
    }
}
