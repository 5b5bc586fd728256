//! What a format is given to write a file.

use std::io;

use serde::{Deserialize, Serialize};

use crate::{
    Compression,
    store::{Sink, Staged},
};

/// A way to write records of type `T` to files.
pub(crate) trait FileFormat<T> {
    /// Whether a partition with no records still gets a file.
    const KEEPS_EMPTY_FILES: bool = true;

    /// Refuses, before any work is done, what could never be written.
    fn check(&self, _options: &WriteOptions) -> io::Result<()> {
        Ok(())
    }

    /// The same, for the names in `name=value` folders.
    fn check_folders(&self, _names: &[String]) -> io::Result<()> {
        Ok(())
    }

    fn extension(&self, options: &WriteOptions) -> String;

    fn writer(&self, sink: Box<dyn Sink>, options: &WriteOptions) -> io::Result<Box<dyn Writer<T> + '_>>;
}

/// One file that is being written.
pub(crate) trait Writer<T> {
    fn write(&mut self, record: &T) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<Staged>;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WriteOptions {
    /// `None` leaves it to the format.
    pub(crate) compression: Option<Compression>,
    /// How many bytes a writer may hold back.
    pub(crate) memory: usize,
}
