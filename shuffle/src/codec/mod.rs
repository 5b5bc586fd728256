//! Records as bytes, and how much memory they take.
//!
//! The format is compact because it names no fields, so a type that writes other fields than it reads would come
//! back scrambled. An [`Encoder`] refuses such a type, and [`SelfDescribing`] carries it.

mod compact;
mod probe;
mod self_describing;

use std::{io, marker::PhantomData, mem::needs_drop};

pub(crate) use compact::Decoder;
pub use compact::{decode, encode};
use foldhash::HashSet;
pub use self_describing::SelfDescribing;
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use crate::{error::Result, hash::mix};

/// A value that can be written and read back.
pub trait Record: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Record for T {}

/// About how many bytes a value owns on the heap, judged by what it serializes.
#[inline]
pub fn heap_size<T: Serialize>(value: &T) -> usize {
    if needs_drop::<T>() { probe::survey(value).heap } else { 0 }
}

/// About how many bytes a value takes in all.
#[inline]
pub fn memory_size<T: Serialize>(value: &T) -> usize {
    size_of::<T>() + heap_size(value)
}

/// A hash of a value's encoding, which is the same in every process.
#[inline]
pub fn digest<T: Serialize>(value: &T) -> u64 {
    mix(digest_onto(0x243f_6a88_85a3_08d3, value), 0x1319_8a2e_0370_7344)
}

/// Stirs a value's encoding into `hash`.
#[inline]
pub(crate) fn digest_onto<T: Serialize>(hash: u64, value: &T) -> u64 {
    let mut sink = DigestSink(hash);
    compact::write_what_can_be(&mut sink, value);
    sink.0
}

struct DigestSink(u64);

impl io::Write for DigestSink {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0 = mix(self.0, bytes.try_into().map_or_else(|_| xxh3_64(bytes), u64::from_le_bytes));
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Encodes one of the user's values, after making sure that it will read back.
pub fn encode_checked<T: Record>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Encoder::default().encode(value, &mut bytes)?;
    Ok(bytes)
}

/// Encodes records, and reads back the first of each shape to make sure that it can.
pub struct Encoder<T> {
    last_shape: Option<u128>,
    proven_shapes: HashSet<u128>,
    records: PhantomData<fn(T)>,
}

impl<T> Default for Encoder<T> {
    fn default() -> Self {
        Self { last_shape: None, proven_shapes: HashSet::default(), records: PhantomData }
    }
}

impl<T: Record> Encoder<T> {
    const MOST_SHAPES: usize = 1024;

    /// Appends a record to `bytes`.
    #[inline(always)]
    pub fn encode(&mut self, record: &T, bytes: &mut Vec<u8>) -> Result<()> {
        let start = bytes.len();
        compact::write(&mut *bytes, record)?;
        let survey = probe::survey(record);
        if survey.omits_a_field {
            return Err(compact::error::<T>("it leaves out a field"));
        }
        if self.last_shape != Some(survey.shape) {
            self.prove(survey.shape, &bytes[start..])?;
        }
        Ok(())
    }

    #[cold]
    fn prove(&mut self, shape: u128, encoded: &[u8]) -> Result<()> {
        if !self.proven_shapes.contains(&shape) {
            decode::<T>(encoded)?;
            if self.proven_shapes.len() < Self::MOST_SHAPES {
                self.proven_shapes.insert(shape);
            }
        }
        self.last_shape = Some(shape);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
