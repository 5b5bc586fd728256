//! The methods that make RDDs from files.

use std::borrow::Borrow;

use firesteel_rdd_core::{Context, Data, Rdd, Result, operation};
use serde::de::DeserializeOwned;

use crate::{
    Csv, InputFile, Paths, ReadOptions, csv,
    input::{Files, Format, Plan},
    json::JsonLines,
    object::Objects,
    text::{ByteLines, Lines, WholeText},
};

/// RDDs from files, as methods of [`Context`].
///
/// Each lists its [`Paths`] at once, and tasks read their own parts of the files. Each has a `_with` form that takes
/// [`ReadOptions`], or just the least number of partitions. `.gz`, `.zst` and `.bz2` files are decompressed.
pub trait Sources: Borrow<Context> {
    /// The lines of text files, without their terminators.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let (sc, folder) = (firesteel::context()?, tempfile::tempdir()?);
    /// # let path = folder.path().join("poem.txt");
    /// std::fs::write(&path, "one\r\ntwo")?;
    /// assert_eq!(sc.text_file(&path)?.collect()?, ["one", "two"]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    fn text_file(&self, paths: impl Into<Paths>) -> Result<Rdd<String>> {
        self.text_file_with(paths, ReadOptions::new())
    }

    /// [`text_file`](Self::text_file), with options.
    #[track_caller]
    fn text_file_with(&self, paths: impl Into<Paths>, options: impl Into<ReadOptions>) -> Result<Rdd<String>> {
        read("text_file", self.borrow(), Lines, paths.into(), options.into())
    }

    /// The lines of files as bytes, with no decoding. A byte order mark stays.
    #[track_caller]
    fn byte_lines(&self, paths: impl Into<Paths>) -> Result<Rdd<Vec<u8>>> {
        self.byte_lines_with(paths, ReadOptions::new())
    }

    /// [`byte_lines`](Self::byte_lines), with options.
    #[track_caller]
    fn byte_lines_with(&self, paths: impl Into<Paths>, options: impl Into<ReadOptions>) -> Result<Rdd<Vec<u8>>> {
        read("byte_lines", self.borrow(), ByteLines, paths.into(), options.into())
    }

    /// Each text file's path and contents.
    #[track_caller]
    fn whole_text_files(&self, paths: impl Into<Paths>) -> Result<Rdd<(String, String)>> {
        self.whole_text_files_with(paths, ReadOptions::new())
    }

    /// [`whole_text_files`](Self::whole_text_files), with options.
    #[track_caller]
    fn whole_text_files_with(
        &self,
        paths: impl Into<Paths>,
        options: impl Into<ReadOptions>,
    ) -> Result<Rdd<(String, String)>> {
        read("whole_text_files", self.borrow(), WholeText, paths.into(), options.into())
    }

    /// The files themselves, to be [opened](InputFile::open) by the user's own parser.
    #[track_caller]
    fn files(&self, paths: impl Into<Paths>) -> Result<Rdd<InputFile>> {
        self.files_with(paths, ReadOptions::new())
    }

    /// [`files`](Self::files), with options.
    #[track_caller]
    fn files_with(&self, paths: impl Into<Paths>, options: impl Into<ReadOptions>) -> Result<Rdd<InputFile>> {
        read("files", self.borrow(), Files, paths.into(), options.into())
    }

    /// The rows of CSV or TSV files. A struct's fields are found by name in the header, and a tuple takes the cells in
    /// order from a file with no header.
    ///
    /// If a file is to be split, this runs a quick job to find which of its line breaks are inside quotes.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let (sc, folder) = (firesteel::context()?, tempfile::tempdir()?);
    /// # let path = folder.path().join("sales.csv");
    /// #[derive(serde::Deserialize)]
    /// struct Sale {
    ///     unit_price: f64,
    /// }
    ///
    /// std::fs::write(&path, "City;Unit Price\nOslo;2.5\n")?;
    /// assert_eq!(sc.csv_file::<Sale>(&path)?.map(|sale| sale.unit_price).collect()?, [2.5]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    fn csv_file<T: DeserializeOwned + 'static>(&self, paths: impl Into<Paths>) -> Result<Rdd<T>> {
        self.csv_file_with(paths, Csv::new(), ReadOptions::new())
    }

    /// [`csv_file`](Self::csv_file), with a dialect and options.
    #[track_caller]
    fn csv_file_with<T: DeserializeOwned + 'static>(
        &self,
        paths: impl Into<Paths>,
        dialect: Csv,
        options: impl Into<ReadOptions>,
    ) -> Result<Rdd<T>> {
        let _operation = operation("csv_file");
        dialect.check()?;
        let mut plan = Plan::new::<T, Csv>(self.borrow(), paths.into(), options.into())?;
        csv::split_between_rows::<T>(&mut plan, &dialect)?;
        Ok(plan.into_rdd(dialect))
    }

    /// The values of files that hold one JSON value to a line. Blank lines are passed over.
    #[track_caller]
    fn json_lines_file<T: DeserializeOwned + 'static>(&self, paths: impl Into<Paths>) -> Result<Rdd<T>> {
        self.json_lines_file_with(paths, ReadOptions::new())
    }

    /// [`json_lines_file`](Self::json_lines_file), with options.
    #[track_caller]
    fn json_lines_file_with<T: DeserializeOwned + 'static>(
        &self,
        paths: impl Into<Paths>,
        options: impl Into<ReadOptions>,
    ) -> Result<Rdd<T>> {
        read("json_lines_file", self.borrow(), JsonLines, paths.into(), options.into())
    }

    /// The rows of Parquet files. Only the columns that a struct names are read.
    #[cfg(feature = "parquet")]
    #[track_caller]
    fn parquet_file<T: DeserializeOwned + 'static>(&self, paths: impl Into<Paths>) -> Result<Rdd<T>> {
        self.parquet_file_with(paths, ReadOptions::new())
    }

    /// [`parquet_file`](Self::parquet_file), with options.
    #[cfg(feature = "parquet")]
    #[track_caller]
    fn parquet_file_with<T: DeserializeOwned + 'static>(
        &self,
        paths: impl Into<Paths>,
        options: impl Into<ReadOptions>,
    ) -> Result<Rdd<T>> {
        read("parquet_file", self.borrow(), crate::Parquet::new(), paths.into(), options.into())
    }

    /// The records that [`save_as_object_file`](crate::Saves::save_as_object_file) saved, which must be of type `T`.
    #[track_caller]
    fn object_file<T: Data>(&self, paths: impl Into<Paths>) -> Result<Rdd<T>> {
        self.object_file_with(paths, ReadOptions::new())
    }

    /// [`object_file`](Self::object_file), with options.
    #[track_caller]
    fn object_file_with<T: Data>(&self, paths: impl Into<Paths>, options: impl Into<ReadOptions>) -> Result<Rdd<T>> {
        read("object_file", self.borrow(), Objects, paths.into(), options.into())
    }
}

impl Sources for Context {}

#[track_caller]
fn read<T: 'static, F: Format<T> + Data>(
    name: &'static str,
    context: &Context,
    format: F,
    paths: Paths,
    options: ReadOptions,
) -> Result<Rdd<T>> {
    let _operation = operation(name);
    Ok(Plan::new::<T, F>(context, paths, options)?.into_rdd(format))
}
