//! The methods that save RDDs to files.

use std::fmt::Display;

use firesteel_rdd_core::{Data, Portable, Rdd, Result, operation};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Csv, InFolders, Output,
    json::JsonLines,
    object::Objects,
    output::{Rows, Savable},
    text::Lines,
};

/// Actions that save records, as methods of [`Rdd`] and [`InFolders`].
///
/// Each makes a folder with `part-00000`, `part-00001` and so on, and `_SUCCESS`. It appears whole or not at all, and
/// an existing one is an error unless the [`Output`] says to overwrite it. A record that would not read back as it is
/// fails the save.
pub trait Saves<T: 'static>: Savable<T> {
    /// Saves each record as a line of text.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let (sc, folder) = (firesteel::context()?, tempfile::tempdir()?);
    /// # let out = folder.path().join("out");
    /// sc.parallelize([1, 2, 3]).save_as_text_file(&out)?;
    /// assert_eq!(sc.text_file(&out)?.collect()?, ["1", "2", "3"]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    fn save_as_text_file(&self, output: impl Into<Output>) -> Result<()>
    where
        T: Display,
    {
        let _operation = operation("save_as_text_file");
        self.saving().save(Rows(Lines), output.into())
    }

    /// Saves each record as a row of CSV. Structs and maps get a header in each file. An empty partition gets no file.
    ///
    /// Cells have no types, so the way that `T` deserializes decides which of them would read back.
    #[track_caller]
    fn save_as_csv(&self, output: impl Into<Output>) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        self.save_as_csv_with(output, Csv::new())
    }

    /// [`save_as_csv`](Self::save_as_csv), in a dialect such as [`Csv::tsv`] or [`Csv::spreadsheet`].
    #[track_caller]
    fn save_as_csv_with(&self, output: impl Into<Output>, dialect: Csv) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let _operation = operation("save_as_csv");
        dialect.check()?;
        self.saving().save(Rows(dialect), output.into())
    }

    /// Saves each record as a line of JSON.
    #[track_caller]
    fn save_as_json_lines(&self, output: impl Into<Output>) -> Result<()>
    where
        T: Serialize,
    {
        let _operation = operation("save_as_json_lines");
        self.saving().save(Rows(JsonLines), output.into())
    }

    /// Saves the records as Parquet, with a column for each field.
    #[cfg(feature = "parquet")]
    #[track_caller]
    fn save_as_parquet(&self, output: impl Into<Output>) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        self.save_as_parquet_with(output, crate::Parquet::new())
    }

    /// [`save_as_parquet`](Self::save_as_parquet), with column types or a row group size.
    #[cfg(feature = "parquet")]
    #[track_caller]
    fn save_as_parquet_with(&self, output: impl Into<Output>, options: crate::Parquet) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let _operation = operation("save_as_parquet");
        self.saving().save(options, output.into())
    }

    /// Saves records of any type in the engine's own format, for [`object_file`](crate::Sources::object_file).
    #[track_caller]
    fn save_as_object_file(&self, output: impl Into<Output>) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let _operation = operation("save_as_object_file");
        self.saving().save(Objects, output.into())
    }
}

impl<T> Saves<T> for Rdd<T> {}

impl<T> Saves<T> for InFolders<T> {}

/// Partitioned output, as a method of [`Rdd`].
pub trait IntoFolders<T> {
    /// Gives each record a Hive-style folder, such as `year=2024/month=2`, for any of the [`Saves`] to put it in.
    /// Values are escaped, and the records keep all of their fields. For Parquet, no name may be that of a field.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let (sc, folder) = (firesteel::context()?, tempfile::tempdir()?);
    /// # let out = folder.path().join("out");
    /// sc.parallelize([1, 2, 3]).in_folders(["odd"], |n| [n % 2 == 1]).save_as_text_file(&out)?;
    /// assert_eq!(sc.text_file(out.join("odd=true"))?.collect()?, ["1", "3"]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    fn in_folders<V: Display, const N: usize>(
        &self,
        names: [&str; N],
        values: impl Fn(&T) -> [V; N] + Portable,
    ) -> InFolders<T>;
}

impl<T: Data> IntoFolders<T> for Rdd<T> {
    #[track_caller]
    fn in_folders<V: Display, const N: usize>(
        &self,
        names: [&str; N],
        values: impl Fn(&T) -> [V; N] + Portable,
    ) -> InFolders<T> {
        let _operation = operation("in_folders");
        InFolders::new(self, names.map(str::to_owned).into(), values)
    }
}
