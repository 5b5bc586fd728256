//! Writing Parquet.

use std::io;

use arrow_schema::{DataType, Field, Schema};
use parquet::{arrow::ArrowWriter, basic, file::properties::WriterProperties};
use serde::{Serialize, de::DeserializeOwned};
use serde_arrow::ArrayBuilder;

use super::{
    Parquet,
    error::to_io,
    exact::{Fit, can_lose_digits},
    schema,
};
use crate::{
    Compression,
    error::invalid,
    output::{FileFormat, WriteOptions, Writer},
    record::{shape_of, walk},
    store::{Sink, Staged},
};

/// Records are handed to the encoder once they take about this much, or number this many.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_ROWS: usize = 4096;

fn codec(compression: Option<Compression>) -> io::Result<basic::Compression> {
    Ok(match compression {
        None => basic::Compression::SNAPPY,
        Some(Compression::None) => basic::Compression::UNCOMPRESSED,
        Some(Compression::Gzip) => basic::Compression::GZIP(Default::default()),
        Some(Compression::Zstd) => basic::Compression::ZSTD(Default::default()),
        Some(Compression::Bzip2) => return Err(invalid("Parquet has no bzip2 codec")),
    })
}

impl<T: Serialize + DeserializeOwned> FileFormat<T> for Parquet {
    fn check(&self, options: &WriteOptions) -> io::Result<()> {
        codec(options.compression).and(schema::columns(&shape_of::<T>(), self)).map(drop)
    }

    /// pyarrow refuses a column that is in both a file and its folder's name. Nor can the file leave it out, since the
    /// folder's value need not be the field's.
    fn check_folders(&self, names: &[String]) -> io::Result<()> {
        let columns = schema::columns(&shape_of::<T>(), self)?;
        match names.iter().find(|name| columns.find(name).is_some()) {
            Some(name) => Err(invalid(format!(
                "`{name}` names both a folder and a column, which other tools cannot read. Give the folder another name"
            ))),
            None => Ok(()),
        }
    }

    fn extension(&self, _: &WriteOptions) -> String {
        ".parquet".to_owned()
    }

    fn writer(&self, sink: Box<dyn Sink>, options: &WriteOptions) -> io::Result<Box<dyn Writer<T> + '_>> {
        let shape = shape_of::<T>();
        let columns = schema::columns(&shape, self)?;
        let mut properties = WriterProperties::builder().set_compression(codec(options.compression)?);
        if self.row_group_rows.is_some() {
            properties = properties.set_max_row_group_row_count(self.row_group_rows);
        }
        let root = Field::new("record", DataType::Struct(columns.clone()), false);
        Ok(Box::new(ParquetWriter {
            builder: ArrayBuilder::from_arrow(&columns).map_err(invalid)?,
            file: ArrowWriter::try_new(sink, Schema::new(columns).into(), Some(properties.build())).map_err(to_io)?,
            checks_every_record: can_lose_digits(root.data_type()),
            root,
            is_row: schema::is_row(&shape),
            memory: options.memory,
            rows: 0,
            bytes: 0,
        }))
    }
}

struct ParquetWriter {
    builder: ArrayBuilder,
    file: ArrowWriter<Box<dyn Sink>>,
    root: Field,
    is_row: bool,
    checks_every_record: bool,
    /// A row group ends when it takes this much.
    memory: usize,
    /// What the builder holds.
    rows: usize,
    bytes: usize,
}

impl ParquetWriter {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        if self.checks_every_record || self.rows == 0 {
            walk(row, &mut Fit::new(&self.root)).map_err(invalid)?;
        }
        self.builder.push(row).map_err(invalid)
    }

    fn write_batch(&mut self) -> io::Result<()> {
        self.file.write(&self.builder.to_record_batch().map_err(invalid)?).map_err(to_io)?;
        self.builder.reserve(self.rows);
        (self.rows, self.bytes) = (0, 0);
        if self.file.memory_size() >= self.memory { self.file.flush().map_err(to_io) } else { Ok(()) }
    }
}

impl<T: Serialize> Writer<T> for ParquetWriter {
    fn write(&mut self, record: &T) -> io::Result<()> {
        if self.is_row { self.push(record) } else { self.push(&(record,)) }?;
        self.rows += 1;
        self.bytes += firesteel_shuffle::codec::memory_size(record);
        if self.rows == BATCH_ROWS || self.bytes >= BATCH_BYTES { self.write_batch() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> io::Result<Staged> {
        self.write_batch()?;
        self.file.into_inner().map_err(to_io)?.finish()
    }
}
