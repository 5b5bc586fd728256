//! What text, CSV and JSON lines share: records are appended to a buffer, which is compressed into the file.

use std::io;

use serde::{Deserialize, Serialize};

use super::{FileFormat, WriteOptions, Writer};
use crate::{
    Compression,
    compression::Encoder,
    store::{Sink, Staged},
};

const BUFFER_SIZE: usize = 256 << 10;

/// A format in which each record is a run of bytes.
pub(crate) trait RowFormat<T> {
    /// What it remembers within a file.
    type State: Default + 'static;

    /// See [`FileFormat::KEEPS_EMPTY_FILES`].
    const KEEPS_EMPTY_FILES: bool = true;

    fn extension(&self) -> &'static str;

    fn append(&self, state: &mut Self::State, record: &T, buffer: &mut Vec<u8>) -> io::Result<()>;
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rows<F>(pub(crate) F);

impl<T, F: RowFormat<T>> FileFormat<T> for Rows<F> {
    const KEEPS_EMPTY_FILES: bool = F::KEEPS_EMPTY_FILES;

    fn extension(&self, options: &WriteOptions) -> String {
        [self.0.extension(), options.compression.map_or("", Compression::extension)].concat()
    }

    fn writer(&self, sink: Box<dyn Sink>, options: &WriteOptions) -> io::Result<Box<dyn Writer<T> + '_>> {
        let file = options.compression.unwrap_or(Compression::None).encoder(sink)?;
        Ok(Box::new(RowWriter { format: &self.0, state: F::State::default(), buffer: Vec::new(), file }))
    }
}

struct RowWriter<'a, F, S> {
    format: &'a F,
    state: S,
    buffer: Vec<u8>,
    file: Encoder<Box<dyn Sink>>,
}

impl<T, F: RowFormat<T>> Writer<T> for RowWriter<'_, F, F::State> {
    fn write(&mut self, record: &T) -> io::Result<()> {
        self.format.append(&mut self.state, record, &mut self.buffer)?;
        if self.buffer.len() >= BUFFER_SIZE {
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<Staged> {
        self.file.write_all(&self.buffer)?;
        self.file.finish()?.finish()
    }
}
