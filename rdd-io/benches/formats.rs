//! Times each reader and writer against a plain single-threaded loop over the crate that it is built on.
//!
//!     cargo bench -p firesteel-rdd-io --features parquet --bench formats -- FOLDER [ROWS [REPEATS]]
//!
//! Writers start from records in memory and sync their file. Readers read the loop's file (object files differ, so
//! each reads its own) and must agree on a sum over every field. The files stay in FOLDER, for `peers.py`.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context as _, Result, ensure};
use arrow_schema::{FieldRef, Schema};
use firesteel::{Data, prelude::*, shuffle::codec};
use firesteel_rdd_io::Parquet;
use parquet::{
    arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder},
    file::properties::WriterProperties,
};
use serde::{Deserialize, Serialize};
use serde_arrow::schema::{SchemaLike, TracingOptions};

#[derive(Clone, Serialize, Deserialize)]
struct Sale {
    id: u64,
    city: String,
    price: f64,
    quantity: u32,
    paid: bool,
    note: Option<String>,
}

impl Sale {
    /// One in sixteen has a note that CSV must quote.
    fn new(id: u64) -> Self {
        let bits = firesteel::stable_hash(&id);
        let note = match bits % 16 {
            0 => Some(format!("late, see \"ticket {}\"", bits % 99_991)),
            1..8 => Some(format!("order {bits:x}")),
            _ => None,
        };
        let (city, price) = (format!("city-{}", bits % 1009), (bits % 100_003) as f64 / 100.0);
        Self { id, city, price, quantity: (bits % 97) as u32, paid: bits.is_multiple_of(3), note }
    }

    fn weight(self) -> u64 {
        let text = self.city.len() + self.note.map_or(0, |note| note.len());
        self.id + text as u64 + self.price as u64 + u64::from(self.quantity) + u64::from(self.paid)
    }
}

struct Bench {
    folder: PathBuf,
    repeats: usize,
}

impl Bench {
    fn write(
        &self,
        name: &str,
        plain: impl Fn(&mut BufWriter<File>) -> Result<()>,
        ours: impl Fn(&Path) -> firesteel::Result<()>,
    ) -> Result<()> {
        let (file, output) = (self.folder.join(format!("sales.{name}")), self.folder.join(format!("saved-{name}")));
        let (mut plain_best, mut our_best) = (f64::MAX, f64::MAX);
        for _ in 0..self.repeats {
            let _ = (fs::remove_file(&file), fs::remove_dir_all(&output));
            timed(&mut plain_best, || {
                let mut file = BufWriter::with_capacity(256 << 10, File::create(&file)?);
                plain(&mut file)?;
                Ok(file.into_inner()?.sync_data()?)
            })?;
            timed(&mut our_best, || Ok(ours(&output)?))?;
        }
        report(name, "write", plain_best, our_best);
        Ok(())
    }

    fn read<T: Data>(
        &self,
        name: &str,
        plain: impl Fn(BufReader<File>) -> Result<u64>,
        ours: impl Fn(&Path) -> firesteel::Result<Rdd<T>>,
        weight: impl Fn(T) -> u64 + firesteel::Portable,
    ) -> Result<()> {
        let file = self.folder.join(format!("sales.{name}"));
        let (mut plain_best, mut our_best) = (f64::MAX, f64::MAX);
        for _ in 0..self.repeats {
            let expected = timed(&mut plain_best, || plain(BufReader::with_capacity(256 << 10, File::open(&file)?)))?;
            let sum = timed(&mut our_best, || Ok(ours(&file)?.map(weight.clone()).fold(0, |a, b| a + b)?))?;
            ensure!(sum == expected, "the readers of {name} disagree");
        }
        report(name, "read", plain_best, our_best);
        Ok(())
    }
}

fn timed<R>(best: &mut f64, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let start = Instant::now();
    let result = work();
    *best = best.min(start.elapsed().as_secs_f64());
    result
}

fn report(name: &str, action: &str, plain: f64, ours: f64) {
    println!("{name:8} {action:6} loop {plain:.3} s   firesteel {ours:.3} s   {:.2}x", plain / ours);
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let folder = PathBuf::from(args.first().context("usage: formats FOLDER [ROWS [REPEATS]]")?);
    let count = args.get(1).map_or(Ok(3_000_000), |rows| rows.parse())?;
    let bench = Bench { folder, repeats: args.get(2).map_or(Ok(3), |repeats| repeats.parse())? };
    fs::create_dir_all(&bench.folder)?;

    let sc = firesteel::context()?;
    let sales: Vec<Sale> = (0..count).map(Sale::new).collect();
    let rdd = sc.parallelize(sales.clone());
    csv_files(&bench, &sales, &rdd)?;
    json_files(&bench, &sales, &rdd)?;
    parquet_files(&bench, &sales, &rdd)?;
    object_files(&bench, &sales, &rdd)?;
    text_files(&bench, &sc)
}

fn csv_files(bench: &Bench, sales: &[Sale], rdd: &Rdd<Sale>) -> Result<()> {
    let write = |file: &mut BufWriter<File>| {
        let mut writer = csv::Writer::from_writer(file);
        sales.iter().try_for_each(|sale| writer.serialize(sale))?;
        Ok(writer.flush()?)
    };
    bench.write("csv", write, |output| rdd.save_as_csv(output))?;
    let read = |file| csv::Reader::from_reader(file).deserialize().map(|sale| Ok(Sale::weight(sale?))).sum();
    bench.read("csv", read, |file| rdd.context().csv_file(file), Sale::weight)
}

fn json_files(bench: &Bench, sales: &[Sale], rdd: &Rdd<Sale>) -> Result<()> {
    let write = |file: &mut BufWriter<File>| {
        sales.iter().try_for_each(|sale| {
            serde_json::to_writer(&mut *file, sale)?;
            Ok(file.write_all(b"\n")?)
        })
    };
    bench.write("jsonl", write, |output| rdd.save_as_json_lines(output))?;
    let read = |file: BufReader<File>| file.lines().map(|line| Ok(Sale::weight(serde_json::from_str(&line?)?))).sum();
    bench.read("jsonl", read, |file| rdd.context().json_lines_file(file), Sale::weight)
}

fn parquet_files(bench: &Bench, sales: &[Sale], rdd: &Rdd<Sale>) -> Result<()> {
    const ROW_GROUP: usize = 250_000;
    let fields = Vec::<FieldRef>::from_type::<Sale>(TracingOptions::new().strings_as_large_utf8(false))?;
    let write = |file: &mut BufWriter<File>| {
        let properties = WriterProperties::builder().set_compression(parquet::basic::Compression::SNAPPY);
        let properties = properties.set_max_row_group_row_count(Some(ROW_GROUP)).build();
        let mut writer = ArrowWriter::try_new(file, Schema::new(fields.clone()).into(), Some(properties))?;
        for batch in sales.chunks(4096) {
            writer.write(&serde_arrow::to_record_batch(&fields, &batch)?)?;
        }
        Ok(writer.close().map(drop)?)
    };
    let options = Parquet::new().row_group_rows(ROW_GROUP);
    bench.write("parquet", write, |output| rdd.save_as_parquet_with(output, options.clone()))?;
    let read = |file: BufReader<File>| {
        let batches = ParquetRecordBatchReaderBuilder::try_new(file.into_inner())?.build()?;
        let weigh = |sales: Vec<Sale>| sales.into_iter().map(Sale::weight).sum::<u64>();
        batches.map(|batch| Ok(weigh(serde_arrow::from_record_batch(&batch?)?))).sum()
    };
    bench.read("parquet", read, |file| rdd.context().parquet_file(file), Sale::weight)
}

/// The loop frames each record with its length, and has no checksum.
fn object_files(bench: &Bench, sales: &[Sale], rdd: &Rdd<Sale>) -> Result<()> {
    let write = |file: &mut BufWriter<File>| {
        let (mut encoder, mut record) = (codec::Encoder::default(), Vec::new());
        sales.iter().try_for_each(|sale| {
            record.clear();
            encoder.encode(sale, &mut record)?;
            file.write_all(&u32::try_from(record.len())?.to_le_bytes())?;
            Ok(file.write_all(&record)?)
        })
    };
    bench.write("objects", write, |output| rdd.save_as_object_file(output))?;
    let read = |mut file: BufReader<File>| {
        let (mut sum, mut len, mut record) = (0, [0; 4], Vec::new());
        while file.read_exact(&mut len).is_ok() {
            record.resize(u32::from_le_bytes(len) as usize, 0);
            file.read_exact(&mut record)?;
            sum += Sale::weight(codec::decode(&record)?);
        }
        Ok(sum)
    };
    bench.read("objects", read, |_| rdd.context().object_file(bench.folder.join("saved-objects")), Sale::weight)
}

fn text_files(bench: &Bench, sc: &Context) -> Result<()> {
    let lines = sc.text_file(bench.folder.join("sales.jsonl"))?.collect()?;
    let rdd = sc.parallelize(lines.clone());
    let write = |file: &mut BufWriter<File>| Ok(lines.iter().try_for_each(|line| writeln!(file, "{line}"))?);
    bench.write("txt", write, |output| rdd.save_as_text_file(output))?;
    let read = |file: BufReader<File>| file.lines().map(|line| Ok(line?.len() as u64)).sum();
    bench.read("txt", read, |file| sc.text_file(file), |line| line.len() as u64)
}
