//! A save's job. Each attempt writes files that nobody can see, and reports them. The scheduler accepts one attempt
//! for each partition, and only those files are committed, so a retry cannot add a second copy.

use std::{io, sync::Arc};

use firesteel_rdd_core::{Data, Flow, Rdd, Result, Stop, TaskContext, Volume, share};
use firesteel_shuffle::Purpose;
use serde::{Deserialize, Serialize};

use super::{FileFormat, InFolders, Output, WriteOptions, Writer, folders::INTERLEAVED_FOLDERS};
use crate::{
    error::{At, at, invalid, to_failure},
    store::{self, FileName, Staged, Store, Ticket, path},
};

/// The least and the most that a writer may hold back. Only Parquet's row groups come near it.
const WRITER_MEMORY: (usize, usize) = (1 << 20, 128 << 20);

/// What can be saved. It cannot be named outside this crate.
pub trait Savable<T> {
    fn saving(&self) -> Saving<'_, T>;
}

impl<T> Savable<T> for Rdd<T> {
    fn saving(&self) -> Saving<'_, T> {
        Saving::Flat(self)
    }
}

impl<T> Savable<T> for InFolders<T> {
    fn saving(&self) -> Saving<'_, T> {
        Saving::InFolders(&self.records, &self.names)
    }
}

/// The records of a save.
pub enum Saving<'a, T: 'static> {
    Flat(&'a Rdd<T>),
    InFolders(&'a Rdd<(Arc<str>, T)>, &'a [String]),
}

impl<T> Saving<'_, T> {
    #[track_caller]
    pub(crate) fn save<F: FileFormat<T> + Data>(self, format: F, output: Output) -> Result<()> {
        let folder = path::absolute(path::utf8(&output.folder)?)?;
        let options = WriteOptions { compression: output.compression, memory: 0 };
        format.check(&options).at(&folder)?;
        if let Self::InFolders(_, names) = self {
            format.check_folders(names).at(&folder)?;
        }
        let save = store::of(&folder)?.begin(&folder, output.mode)?;

        let count = match self {
            Self::Flat(rdd) => rdd.num_partitions(),
            Self::InFolders(rdd, _) => rdd.num_partitions(),
        };
        let digits = count.saturating_sub(1).to_string().len().max(5);
        let job = share(Job { ticket: save.ticket().clone(), format, options, digits });
        let files = match self {
            Self::Flat(rdd) => rdd.run_tasks(0..count, false, move |rdd, task| {
                let mut files = TaskFiles::new(&job, task, 1)?;
                if F::KEEPS_EMPTY_FILES {
                    files.start("").map_err(|error| files.fail(error))?;
                }
                rdd.read_refs(task.partition(), task, |record| files.write(None, record))?;
                files.finish()
            }),
            Self::InFolders(rdd, _) => rdd.run_tasks(0..count, false, move |rdd, task| {
                let mut files = TaskFiles::new(&job, task, INTERLEAVED_FOLDERS + 1)?;
                rdd.read_refs(task.partition(), task, |(folder, record)| files.write(Some(folder), record))?;
                files.finish()
            }),
        }?;
        Ok(save.commit(files.concat())?)
    }
}

/// What every task of a save is told.
#[derive(Serialize, Deserialize)]
struct Job<F> {
    ticket: Ticket,
    format: F,
    options: WriteOptions,
    /// Part numbers are padded to this many, so that names sort in the order of their partitions.
    digits: usize,
}

/// The files of one attempt.
struct TaskFiles<'a, T, F> {
    job: &'a Job<F>,
    task: &'a TaskContext,
    store: Arc<dyn Store>,
    options: WriteOptions,
    most_open: usize,
    open: Vec<(String, Box<dyn Writer<T> + 'a>)>,
    finished: Vec<Staged>,
    records: u64,
}

impl<'a, T, F: FileFormat<T>> TaskFiles<'a, T, F> {
    fn new(job: &'a Job<F>, task: &'a TaskContext, most_open: usize) -> Result<Self, Stop> {
        let store = store::of(&job.ticket.folder).map_err(to_failure)?;
        let share = task.workspace().budget().ceiling(Purpose::Work) / 2 / most_open;
        let options = WriteOptions { memory: share.clamp(WRITER_MEMORY.0, WRITER_MEMORY.1), ..job.options };
        Ok(Self { job, task, store, options, most_open, open: Vec::new(), finished: Vec::new(), records: 0 })
    }

    /// Opens the file in a folder, and returns its place among the open ones.
    fn start(&mut self, folder: &str) -> io::Result<usize> {
        if self.open.len() == self.most_open {
            self.finish_latest()?;
        }
        let Job { ticket, format, digits, .. } = self.job;
        let stem = format!("{folder}part-{:0digits$}", self.task.partition());
        let attempt = format!("{}-{}", self.task.id(), self.open.len() + self.finished.len());
        let sink =
            self.store.create(ticket, &FileName { stem, extension: format.extension(&self.options) }, &attempt)?;
        self.open.push((folder.to_owned(), format.writer(sink, &self.options)?));
        Ok(self.open.len() - 1)
    }

    #[inline]
    fn write(&mut self, folder: Option<&str>, record: &T) -> Flow {
        self.records += 1;
        let index = match self.open.iter().position(|(open, _)| folder.is_none_or(|folder| folder == open)) {
            Some(index) => Ok(index),
            None => self.start(folder.unwrap_or_default()),
        };
        index.and_then(|index| self.open[index].1.write(record)).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => self.fail(invalid(format!("a record cannot be saved: {error}"))),
            _ => self.fail(error),
        })
    }

    fn finish_latest(&mut self) -> io::Result<()> {
        self.finished.extend(self.open.pop().map(|(_, writer)| writer.finish()).transpose()?);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Staged>, Stop> {
        while !self.open.is_empty() {
            self.finish_latest().map_err(|error| self.fail(error))?;
        }
        self.task
            .count_output(Volume { records: self.records, bytes: self.finished.iter().map(|file| file.len).sum() });
        Ok(self.finished)
    }

    #[cold]
    fn fail(&self, error: io::Error) -> Stop {
        to_failure(at(&self.job.ticket.folder, error)).into()
    }
}
