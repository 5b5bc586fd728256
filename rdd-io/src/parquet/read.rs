//! Reading Parquet: a row group belongs to the split that holds its middle, and only the type's columns are read.

use std::{io, sync::Arc};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema};
use itertools::Itertools;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    basic::Type,
    file::metadata::RowGroupMetaData,
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    ColumnType, Parquet,
    chunks::Chunks,
    columns::{Column, choose_columns, takes_all_columns},
    error::to_io,
    exact::has_stray_null,
    schema::is_row,
};
use crate::{
    error::{At, at, invalid},
    input::{Decoding, Format, Halt, Input, Records},
    record::{FolderValues, shape_of},
    store::FileStatus,
};

/// Rows are decoded about this much, or this many, at a time.
const BATCH_BYTES: i64 = 4 << 20;
const BATCH_ROWS: i64 = 2048;

impl<T: DeserializeOwned> Format<T> for Parquet {
    fn can_split(_: &FileStatus, _: &Decoding) -> bool {
        true
    }

    fn read(&self, input: &Input, records: &mut Records<T>) -> Result<(), Halt> {
        let (path, shape) = (input.path(), shape_of::<T>());
        let metadata = load_metadata(input).at(path)?;
        let columns = choose_columns(&shape, metadata.schema()).at(path)?;
        let fields = columns.iter().map(|column| column.field.clone()).collect_vec();
        let folder_values = FolderValues::new(path, &shape);
        let is_one_value = !is_row(&shape) && !takes_all_columns(&shape, metadata.schema());
        let mut rows_before = 0;
        for (index, group) in metadata.metadata().row_groups().iter().enumerate() {
            let mut row_number = rows_before;
            rows_before += group.num_rows();
            if !input.split.range.contains(&middle(group).min(input.split.file.len - 1)) {
                continue;
            }
            for batch in open_row_group(input, &metadata, index, &columns).at(path)? {
                // The store's failures reach here as text, so they cannot be told from damage and both are retried.
                let batch = batch.map_err(io::Error::other).at(path)?;
                let rows = serde_arrow::Deserializer::from_arrow(&fields, batch.columns()).map_err(invalid).at(path)?;
                let has_stray_nulls = stray_null(&columns, &batch, 0..batch.num_rows()).is_some();
                for (index, row) in rows.iter().enumerate() {
                    row_number += 1;
                    let place = format_args!("{path}, row {row_number}");
                    if has_stray_nulls && let Some(name) = stray_null(&columns, &batch, index..index + 1) {
                        records
                            .reject(|| at(place, invalid(format!("`{name}` has a null, so it needs an `Option`"))))?;
                        continue;
                    }
                    let record = if is_one_value {
                        <(T,)>::deserialize(row).map(|(value,)| value)
                    } else {
                        folder_values.complete(row)
                    };
                    match record {
                        Ok(record) => records.push(record)?,
                        // No row would fare better, so this is never skipped.
                        Err(error) if error.message().contains("missing field `") => {
                            return Err(at(path, invalid(error)).into());
                        }
                        Err(error) => records.reject(|| at(place, invalid(error)))?,
                    }
                }
            }
        }
        Ok(())
    }
}

/// The footer. Types come from Parquet's own schema, so that they do not depend on which tool wrote the file.
fn load_metadata(input: &Input) -> io::Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::load(&Chunks::new(input.file.clone(), []), options.clone()).map_err(to_io)?;
    let leaves = metadata.parquet_schema().columns();
    let mut is_int96 = leaves.iter().map(|leaf| leaf.physical_type() == Type::INT96);
    if !is_int96.clone().any(|is_int96| is_int96) {
        return Ok(metadata);
    }
    let fields = metadata.schema().fields().iter().map(|field| int96_as_micros(field, &mut is_int96)).collect_vec();
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options.with_schema(Schema::new(fields).into()))
        .map_err(to_io)
}

/// Spark writes instants as INT96. Read as nanoseconds, the default, years such as 9999 would wrap around.
fn int96_as_micros(field: &FieldRef, is_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(int96_as_micros(item, is_int96)),
        DataType::Map(entry, is_sorted) => DataType::Map(int96_as_micros(entry, is_int96), *is_sorted),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| int96_as_micros(field, is_int96)).collect())
        }
        _ if is_int96.next() == Some(true) => ColumnType::Timestamp.data_type(),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn middle(group: &RowGroupMetaData) -> u64 {
    let start = group.columns().first().map_or(0, |chunk| chunk.byte_range().0);
    start.saturating_add(group.compressed_size().unsigned_abs() / 2)
}

fn open_row_group(
    input: &Input,
    metadata: &ArrowReaderMetadata,
    index: usize,
    columns: &[Column],
) -> io::Result<ParquetRecordBatchReader> {
    let group = metadata.metadata().row_group(index);
    let mask = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().map(|column| column.index));
    let chunks =
        group.columns().iter().enumerate().filter(|&(leaf, _)| mask.leaf_included(leaf)).map(|(_, chunk)| chunk);
    // A dictionary makes a column's stored size no guide to its size in memory.
    let bytes: i64 =
        chunks.clone().map(|chunk| chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size())).sum();
    let batch_rows = (BATCH_BYTES / (bytes / group.num_rows().max(1)).max(1)).clamp(1, BATCH_ROWS);
    let ranges = chunks.map(|chunk| chunk.byte_range()).map(|(start, len)| start..start.saturating_add(len));
    ParquetRecordBatchReaderBuilder::new_with_metadata(Chunks::new(input.file.clone(), ranges), metadata.clone())
        .with_row_groups(vec![index])
        .with_projection(mask)
        .with_batch_size(batch_rows as usize)
        .build()
        .map_err(to_io)
}

/// The first column with a null in these rows that the type has no place for.
fn stray_null<'a>(columns: &'a [Column], batch: &RecordBatch, rows: std::ops::Range<usize>) -> Option<&'a String> {
    let mut columns = columns.iter().zip(batch.columns());
    columns
        .find(|(column, array)| has_stray_null(column.shape, array, rows.clone()))
        .map(|(column, _)| column.field.name())
}
