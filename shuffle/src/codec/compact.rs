//! The wire format: bincode, with fixed-width integers. No other module names it.

use std::{any::type_name, io};

use bincode::{BincodeRead, Options};
use serde::{
    Serialize,
    de::{DeserializeOwned, Visitor},
};

use crate::error::{Error, Result};

#[inline]
fn options() -> impl Options {
    bincode::options().with_fixint_encoding()
}

#[cold]
pub(super) fn error<T: ?Sized>(reason: impl ToString) -> Error {
    Error::Codec { type_name: type_name::<T>(), reason: reason.to_string() }
}

#[inline]
pub(super) fn write<T: Serialize + ?Sized>(sink: impl io::Write, value: &T) -> Result<()> {
    value.serialize(&mut bincode::Serializer::new(sink, options())).map_err(error::<T>)
}

/// Encodes a value whose type is known to read back, such as a message.
pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(&mut bytes, value)?;
    Ok(bytes)
}

/// Decodes a value that takes up all of `bytes`.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut decoder = Decoder(bytes);
    let value = decoder.next()?;
    decoder.finish::<T>().map(|()| value)
}

/// The bytes that are still to be decoded.
pub(crate) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub(crate) fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        T::deserialize(&mut bincode::Deserializer::with_bincode_read(self, options())).map_err(error::<T>)
    }

    pub(crate) fn finish<T>(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(error::<T>("it writes more than it reads")) }
    }

    /// Lengths are checked against what is there, so a wrong one never becomes an allocation.
    #[inline]
    fn advance(&mut self, len: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

impl io::Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }

    #[inline]
    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(self.advance(buffer.len())?);
        Ok(())
    }
}

impl<'a> BincodeRead<'a> for &mut Decoder<'a> {
    #[inline]
    fn forward_read_str<V: Visitor<'a>>(&mut self, len: usize, visitor: V) -> bincode::Result<V::Value> {
        let text = str::from_utf8(self.advance(len)?).map_err(bincode::ErrorKind::InvalidUtf8Encoding)?;
        visitor.visit_borrowed_str(text)
    }

    #[inline]
    fn get_byte_buffer(&mut self, len: usize) -> bincode::Result<Vec<u8>> {
        Ok(self.advance(len)?.to_vec())
    }

    #[inline]
    fn forward_read_bytes<V: Visitor<'a>>(&mut self, len: usize, visitor: V) -> bincode::Result<V::Value> {
        visitor.visit_borrowed_bytes(self.advance(len)?)
    }
}
