//! Times saving and reading each format, on both backends and as plain code with as many threads.
//!
//!     cargo bench --features cluster,parquet --bench formats -- RECORDS [FILTER]...
//!
//! A filter picks the cases whose names contain it, such as `csv` or `nested`. Files go under `TMPDIR`.
//! `docs/files.md` gives the method.

mod formats;
mod shapes;
mod table;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::{self, File},
    io::BufRead,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use firesteel::prelude::*;
use formats::{CsvFile, Format, Json, Objects, ParquetFile, Text, source};
use shapes::{Article, Blob, LongLine, Order, Sale, Shape, ShortLine, weigh};
use table::{Runner, Table};

/// How a case saves its records.
#[derive(Clone, Copy)]
enum Way {
    Default,
    Compressed(Compression),
    InFolders(u64),
}

fn main() -> Result<()> {
    use Compression::{Bzip2, Gzip, Zstd};
    use Way::{Compressed, Default, InFolders};

    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let records = args.next().map_or(Ok(1000), |count| count.parse()).context("usage: formats RECORDS [FILTER]...")?;
    let bench = Bench { table: Table::new()?, records, filters: args.collect() };

    bench.making::<ShortLine>()?;
    bench.making::<Sale>()?;
    bench.making::<Order>()?;
    bench.case::<ShortLine, Text>(Default)?;
    bench.case::<LongLine, Text>(Default)?;
    [Gzip, Zstd, Bzip2].into_iter().try_for_each(|codec| bench.case::<ShortLine, Text>(Compressed(codec)))?;
    bench.small_files()?;
    bench.case::<Sale, CsvFile>(Default)?;
    bench.case::<Article, CsvFile>(Default)?;
    bench.case::<Sale, CsvFile>(InFolders(4))?;
    bench.case::<Sale, CsvFile>(InFolders(100))?;
    bench.case::<Sale, Json>(Default)?;
    bench.case::<Article, Json>(Default)?;
    bench.case::<Order, Json>(Default)?;
    bench.case::<Blob, Json>(Default)?;
    bench.case::<Sale, Objects<_>>(Default)?;
    bench.case::<Article, Objects<_>>(Default)?;
    bench.case::<Order, Objects<_>>(Default)?;
    bench.case::<Blob, Objects<_>>(Default)?;
    bench.case::<Sale, Objects<_>>(Compressed(Zstd))?;
    bench.case::<Sale, ParquetFile<_>>(Default)?;
    bench.case::<Article, ParquetFile<_>>(Default)?;
    bench.case::<Order, ParquetFile<_>>(Default)?;
    bench.case::<Blob, ParquetFile<_>>(Default)?;
    bench.case::<Sale, ParquetFile<_>>(Compressed(Zstd))?;
    bench.case::<Sale, ParquetFile<_>>(InFolders(100))
}

struct Bench {
    table: Table,
    records: u64,
    filters: Vec<String>,
}

impl Bench {
    fn is_wanted(&self, case: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| case.contains(filter))
    }

    /// The numbers of the records that one thread makes.
    fn share(&self, count: u64, thread: u64) -> Range<u64> {
        count * thread / self.table.threads..count * (thread + 1) / self.table.threads
    }

    fn weight<T: Shape>(&self, count: u64) -> Result<u64> {
        self.table.on_threads(|thread| {
            Ok(self.share(count, thread).map(|id| std::hint::black_box(T::new(id)).weight()).sum())
        })
    }

    fn rdd<T: Shape>(&self, sc: &Context, count: u64) -> Rdd<T> {
        sc.range_with(0..count, self.table.threads as usize).map(T::new)
    }

    /// What every save spends on making its records.
    fn making<T: Shape>(&self) -> Result<()> {
        let (case, count) = (format!("make {}", T::NAME), self.records);
        if !self.is_wanted(&case) {
            return Ok(());
        }
        self.table.row(&case, count, self.weight::<T>(count)?, &|_| {}, &|_, runner| match runner {
            Runner::Plain => self.weight::<T>(count),
            Runner::Firesteel(sc) => total(self.rdd::<T>(sc, count).map(|record| record.weight())),
        })
    }

    /// Each runner saves the records, and then reads what it saved.
    fn case<T: Shape, F: Format<T>>(&self, way: Way) -> Result<()> {
        let (detail, compression, folders) = match way {
            Way::Default => (String::new(), None, 1),
            Way::Compressed(codec) => (format!(", {codec:?}").to_lowercase(), Some(codec), 1),
            Way::InFolders(count) => (format!(", {count} folders"), None, count),
        };
        let case = format!("{} {}{detail}", F::NAME, T::NAME);
        if !self.is_wanted(&case) {
            return Ok(());
        }
        let slowness = match compression {
            Some(Compression::Gzip) => 10,
            Some(Compression::Bzip2) => 50,
            _ => 1,
        };
        let (count, scratch) = (self.records.div_ceil(T::THINNING * slowness), tempfile::tempdir()?);
        let clear = |name: &str| drop(fs::remove_dir_all(scratch.path().join(name)));
        self.table.row(&format!("save {case}"), count, 0, &clear, &|name, runner| {
            let folder = scratch.path().join(name);
            let Runner::Firesteel(sc) = runner else {
                return self.table.on_threads(|thread| {
                    let records = self.share(count, thread).map(T::new);
                    save_plainly::<T, F>(records, &folder, thread, folders, compression).map(|()| 0)
                });
            };
            let output = compression.into_iter().fold(Output::new(folder), Output::compression);
            let (records, shared) = (self.rdd::<T>(sc, count), share(folders));
            match way {
                Way::InFolders(_) => {
                    F::save(&records.in_folders(["key"], move |record| [record.weight() % *shared]), output)
                }
                _ => F::save(&records, output),
            }?;
            Ok(0)
        })?;
        self.table.row(&format!("read {case}"), count, self.weight::<T>(count)?, &|_| {}, &|name, runner| {
            let folder = scratch.path().join(name);
            match runner {
                Runner::Plain => self.read_plainly(&folder, &|path| F::sum(File::open(path)?, compression)),
                Runner::Firesteel(sc) => total(F::load(sc, &folder)?.map(|record| record.weight())),
            }
        })
    }

    /// The readers that have no save of their own, and one that has, on files of a thousand lines.
    fn small_files(&self) -> Result<()> {
        const CASE: &str = "small files";
        if !self.is_wanted(CASE) {
            return Ok(());
        }
        let scratch = tempfile::tempdir()?;
        let (folder, mut files_weight) = (scratch.path(), 0);
        for start in (0..self.records).step_by(1000) {
            let text = String::from_iter((start..self.records.min(start + 1000)).map(|id| ShortLine::new(id).0 + "\n"));
            files_weight += weigh(&text);
            fs::write(folder.join(start.to_string()), text)?;
        }
        type Ours<'a> = &'a dyn Fn(&Context) -> firesteel::Result<Rdd<u64>>;
        let row = |reader: &str, expected, plain: Plain, ours: Ours| {
            self.table.row(&format!("read {CASE}, `{reader}`"), self.records, expected, &|_| {}, &|_, runner| {
                match runner {
                    Runner::Plain => self.read_plainly(folder, plain),
                    Runner::Firesteel(sc) => total(ours(sc)?),
                }
            })
        };
        let whole = |path: &Path| Ok(weigh(fs::read_to_string(path)?));
        row("whole_text_files", files_weight, &whole, &|sc| {
            Ok(sc.whole_text_files(folder)?.map(|file| weigh(file.1)))
        })?;
        row("files", files_weight, &whole, &|sc| {
            Ok(sc.files(folder)?.try_map(|file| Ok(weigh(std::io::read_to_string(file.open()?)?))))
        })?;
        let lines = |path: &Path| source(File::open(path)?, None)?.split(b'\n').map(|line| Ok(weigh(line?))).sum();
        row("byte_lines", self.weight::<ShortLine>(self.records)?, &lines, &|sc| Ok(sc.byte_lines(folder)?.map(weigh)))
    }

    /// The threads take the files below a folder in turn.
    fn read_plainly(&self, folder: &Path, sum: Plain) -> Result<u64> {
        let files = files_below(folder)?;
        let own = |thread| files.iter().skip(thread as usize).step_by(self.table.threads as usize);
        self.table.on_threads(|thread| own(thread).map(|path| sum(path)).sum())
    }
}

/// Gives the weight of one file.
type Plain<'a> = &'a (dyn Fn(&Path) -> Result<u64> + Sync);

fn total(weights: Rdd<u64>) -> Result<u64> {
    Ok(weights.fold(0, |a, b| a + b)?)
}

fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        files.extend(if entry.file_type()?.is_dir() { files_below(&entry.path())? } else { vec![entry.path()] });
    }
    Ok(files)
}

/// One thread's save. It keeps a file open in every folder, and syncs each at the end.
fn save_plainly<T: Shape, F: Format<T>>(
    records: impl Iterator<Item = T>,
    output: &Path,
    thread: u64,
    folders: u64,
    compression: Option<Compression>,
) -> Result<()> {
    let mut open = BTreeMap::new();
    for record in records {
        let key = if folders > 1 { record.weight() % folders } else { 0 };
        let (writer, _) = match open.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let folder = output.join(format!("key={key}"));
                fs::create_dir_all(&folder)?;
                let file = File::create(folder.join(thread.to_string()))?;
                entry.insert((F::create(file.try_clone()?, compression)?, file))
            }
        };
        writer.write(record)?;
    }
    open.into_values().try_for_each(|(writer, file)| writer.finish().and(file.sync_data().map_err(Into::into)))
}
