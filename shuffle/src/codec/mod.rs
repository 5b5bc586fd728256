//! Records as bytes, and how much memory they take.
//!
//! The format is compact because it names no fields, so a type that writes other fields than it reads would come
//! back scrambled. An [`Encoder`] refuses such a type, and [`SelfDescribing`] carries it.

mod byte_vector;
mod compact;
mod digest;
mod inspection;
mod probe;
mod self_describing;

use std::{marker::PhantomData, mem::needs_drop};

pub(crate) use compact::Decoder;
pub use compact::{decode, encode};
pub use digest::digest;
pub(crate) use digest::digest_onto;
use foldhash::HashSet;
pub use self_describing::SelfDescribing;
use serde::{Serialize, de::DeserializeOwned};

use crate::error::Result;

/// A value that can be written and read back.
pub trait Record: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Record for T {}

/// About how many bytes a value owns on the heap, judged by what it serializes.
#[inline]
pub fn heap_size<T: Serialize>(value: &T) -> usize {
    if needs_drop::<T>() { probe::survey(value).heap } else { 0 }
}

/// Like [`heap_size`], and starts loading the value's strings and bytes into the CPU's cache.
#[inline]
pub fn prefetch_heap<T: Serialize>(value: &T) -> usize {
    if needs_drop::<T>() { probe::survey_and_prefetch(value).heap } else { 0 }
}

/// The same value with no spare capacity, which [`heap_size`] cannot see. Use it on what is to be kept.
#[inline]
pub fn trimmed<T: Clone>(value: T) -> T {
    if needs_drop::<T>() { value.clone() } else { value }
}

/// About how many bytes a value takes in all.
#[inline]
pub fn memory_size<T: Serialize>(value: &T) -> usize {
    size_of::<T>() + heap_size(value)
}

/// Encodes one of the user's values, after making sure that it will read back.
pub fn encode_checked<T: Record>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Encoder::default().encode(value, &mut bytes)?;
    Ok(bytes)
}

/// Encodes one of the user's values for a reader that is waiting to [`decode`] it, and will find out if it cannot.
pub fn encode_to_send<T: Record>(value: &T) -> Result<Vec<u8>> {
    let survey = readable_survey(value)?;
    let mut bytes = Vec::with_capacity(survey.heap);
    compact::append(&mut bytes, value).map(|()| bytes)
}

#[inline(always)]
fn readable_survey<T: Serialize>(value: &T) -> Result<probe::Survey> {
    let survey = probe::survey(value);
    if survey.omits_a_field { Err(compact::error::<T>("it leaves out a field")) } else { Ok(survey) }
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
        compact::append(bytes, record)?;
        let survey = readable_survey(record)?;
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
