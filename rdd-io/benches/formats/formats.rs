//! Each format twice: as Firesteel's calls, and as plain code over the usual crate.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter, Read, Write},
    path::Path,
    sync::Arc,
};

use anyhow::Result;
use arrow_schema::{DataType, Field, FieldRef, Schema};
use firesteel::{prelude::*, shuffle::codec};
use parquet::{
    arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder},
    basic,
    file::properties::WriterProperties,
};
use serde_arrow::schema::{SchemaLike, TracingOptions};

use crate::shapes::{Line, Shape};

const BUFFER: usize = 256 << 10;

/// A value of it is one file that the plain code is writing.
pub trait Format<T: Shape>: Sized {
    const NAME: &str;

    fn save(records: &impl Saves<T>, output: Output) -> firesteel::Result<()>;
    fn load(sc: &Context, folder: &Path) -> firesteel::Result<Rdd<T>>;

    fn create(file: File, compression: Option<Compression>) -> Result<Self>;
    fn write(&mut self, record: T) -> Result<()>;
    fn finish(self) -> Result<()>;
    /// The weight of a file's records.
    fn sum(file: File, compression: Option<Compression>) -> Result<u64>;
}

/// Its compressor finishes when it is dropped.
type Sink = BufWriter<Box<dyn Write>>;

fn sink(file: File, compression: Option<Compression>) -> Result<Sink> {
    let sink: Box<dyn Write> = match compression {
        Some(Compression::Gzip) => Box::new(flate2::write::GzEncoder::new(file, Default::default())),
        Some(Compression::Zstd) => Box::new(zstd::Encoder::new(file, 0)?.auto_finish()),
        Some(Compression::Bzip2) => Box::new(bzip2::write::BzEncoder::new(file, Default::default())),
        _ => Box::new(file),
    };
    Ok(BufWriter::with_capacity(BUFFER, sink))
}

pub fn source(file: File, compression: Option<Compression>) -> Result<impl BufRead> {
    let source: Box<dyn Read> = match compression {
        Some(Compression::Gzip) => Box::new(flate2::read::GzDecoder::new(file)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(file)?),
        Some(Compression::Bzip2) => Box::new(bzip2::read::BzDecoder::new(file)),
        _ => Box::new(file),
    };
    Ok(BufReader::with_capacity(BUFFER, source))
}

pub struct Text(Sink);

impl<const LEN: usize> Format<Line<LEN>> for Text {
    const NAME: &str = "text";

    fn save(records: &impl Saves<Line<LEN>>, output: Output) -> firesteel::Result<()> {
        records.save_as_text_file(output)
    }

    fn load(sc: &Context, folder: &Path) -> firesteel::Result<Rdd<Line<LEN>>> {
        Ok(sc.text_file(folder)?.map(Line))
    }

    fn create(file: File, compression: Option<Compression>) -> Result<Self> {
        sink(file, compression).map(Self)
    }

    fn write(&mut self, line: Line<LEN>) -> Result<()> {
        self.0.write_all(line.0.as_bytes())?;
        Ok(self.0.write_all(b"\n")?)
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }

    fn sum(file: File, compression: Option<Compression>) -> Result<u64> {
        source(file, compression)?.lines().map(|line| Ok(Line::<LEN>(line?).weight())).sum()
    }
}

pub struct CsvFile(csv::Writer<Sink>);

impl<T: Shape> Format<T> for CsvFile {
    const NAME: &str = "csv";

    fn save(records: &impl Saves<T>, output: Output) -> firesteel::Result<()> {
        records.save_as_csv(output)
    }

    fn load(sc: &Context, folder: &Path) -> firesteel::Result<Rdd<T>> {
        sc.csv_file(folder)
    }

    fn create(file: File, compression: Option<Compression>) -> Result<Self> {
        Ok(Self(csv::Writer::from_writer(sink(file, compression)?)))
    }

    fn write(&mut self, record: T) -> Result<()> {
        Ok(self.0.serialize(record)?)
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }

    fn sum(file: File, compression: Option<Compression>) -> Result<u64> {
        csv::Reader::from_reader(source(file, compression)?).deserialize().map(|row| Ok(T::weight(&row?))).sum()
    }
}

pub struct Json(Sink);

impl<T: Shape> Format<T> for Json {
    const NAME: &str = "json";

    fn save(records: &impl Saves<T>, output: Output) -> firesteel::Result<()> {
        records.save_as_json_lines(output)
    }

    fn load(sc: &Context, folder: &Path) -> firesteel::Result<Rdd<T>> {
        sc.json_lines_file(folder)
    }

    fn create(file: File, compression: Option<Compression>) -> Result<Self> {
        sink(file, compression).map(Self)
    }

    fn write(&mut self, record: T) -> Result<()> {
        serde_json::to_writer(&mut self.0, &record)?;
        Ok(self.0.write_all(b"\n")?)
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }

    fn sum(file: File, compression: Option<Compression>) -> Result<u64> {
        let (mut source, mut line, mut sum) = (source(file, compression)?, String::new(), 0);
        while source.read_line(&mut line)? > 0 {
            sum += serde_json::from_str::<T>(&line)?.weight();
            line.clear();
        }
        Ok(sum)
    }
}

/// The record codec, with a length before each record and no checksum.
pub struct Objects<T> {
    sink: Sink,
    encoder: codec::Encoder<T>,
    bytes: Vec<u8>,
}

impl<T: Shape> Format<T> for Objects<T> {
    const NAME: &str = "objects";

    fn save(records: &impl Saves<T>, output: Output) -> firesteel::Result<()> {
        records.save_as_object_file(output)
    }

    fn load(sc: &Context, folder: &Path) -> firesteel::Result<Rdd<T>> {
        sc.object_file(folder)
    }

    fn create(file: File, compression: Option<Compression>) -> Result<Self> {
        Ok(Self { sink: sink(file, compression)?, encoder: codec::Encoder::default(), bytes: Vec::new() })
    }

    fn write(&mut self, record: T) -> Result<()> {
        self.bytes.clear();
        self.encoder.encode(&record, &mut self.bytes)?;
        self.sink.write_all(&u32::try_from(self.bytes.len())?.to_le_bytes())?;
        Ok(self.sink.write_all(&self.bytes)?)
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.sink.flush()?)
    }

    fn sum(file: File, compression: Option<Compression>) -> Result<u64> {
        let (mut source, mut len, mut bytes, mut sum) = (source(file, compression)?, [0; 4], Vec::new(), 0);
        while source.read_exact(&mut len).is_ok() {
            bytes.resize(u32::from_le_bytes(len) as usize, 0);
            source.read_exact(&mut bytes)?;
            sum += codec::decode::<T>(&bytes)?.weight();
        }
        Ok(sum)
    }
}

pub struct ParquetFile<T> {
    writer: ArrowWriter<File>,
    fields: Vec<FieldRef>,
    batch: Vec<T>,
}

impl<T: Shape> ParquetFile<T> {
    fn write_batch(&mut self) -> Result<()> {
        self.writer.write(&serde_arrow::to_record_batch(&self.fields, &self.batch)?)?;
        self.batch.clear();
        Ok(())
    }
}

impl<T: Shape> Format<T> for ParquetFile<T> {
    const NAME: &str = "parquet";

    fn save(records: &impl Saves<T>, output: Output) -> firesteel::Result<()> {
        records.save_as_parquet(output)
    }

    fn load(sc: &Context, folder: &Path) -> firesteel::Result<Rdd<T>> {
        sc.parquet_file(folder)
    }

    fn create(file: File, compression: Option<Compression>) -> Result<Self> {
        let options = TracingOptions::new().strings_as_large_utf8(false).sequence_as_large_list(false);
        let mut fields = Vec::<FieldRef>::from_type::<T>(options)?;
        for field in &mut fields {
            if matches!(field.data_type(), DataType::List(item) if *item.data_type() == DataType::UInt8) {
                *field = Arc::new(Field::new(field.name(), DataType::Binary, false));
            }
        }
        let codec = compression.map_or(basic::Compression::SNAPPY, |_| basic::Compression::ZSTD(Default::default()));
        let properties = WriterProperties::builder().set_compression(codec).build();
        let writer = ArrowWriter::try_new(file, Schema::new(fields.clone()).into(), Some(properties))?;
        Ok(Self { writer, fields, batch: Vec::new() })
    }

    fn write(&mut self, record: T) -> Result<()> {
        self.batch.push(record);
        if self.batch.len() == 1024 { self.write_batch() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<()> {
        self.write_batch()?;
        Ok(self.writer.close().map(drop)?)
    }

    fn sum(file: File, _: Option<Compression>) -> Result<u64> {
        let weigh = |records: Vec<T>| records.iter().map(T::weight).sum::<u64>();
        let batches = ParquetRecordBatchReaderBuilder::try_new(file)?.build()?;
        batches.map(|batch| Ok(weigh(serde_arrow::from_record_batch(&batch?)?))).sum()
    }
}
