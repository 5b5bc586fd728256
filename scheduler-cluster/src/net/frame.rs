//! Messages of any size, in frames of a bounded size.
//!
//! A frame is a 32-bit header and a body. The header holds the body's length, and a bit that says whether the message
//! goes on in the next frame. So memory is set aside only for bytes that are arriving. An empty frame is a heartbeat.

use std::io;

use firesteel_shuffle::codec;
use serde::{Serialize, de::DeserializeOwned};

pub(super) const LARGEST_BODY: usize = 1 << 20;
const CONTINUES: u32 = 1 << 31;

pub(super) const HEARTBEAT: [u8; 4] = [0; 4];

/// Appends a message's frames to `out`.
pub(super) fn write(message: &impl Serialize, out: &mut Vec<u8>) {
    let encoded = codec::encode(message).expect("messages hold only plain data");
    let mut bodies = encoded.chunks(LARGEST_BODY).peekable();
    out.reserve(encoded.len() + bodies.len() * HEARTBEAT.len());
    while let Some(body) = bodies.next() {
        let continues = if bodies.peek().is_some() { CONTINUES } else { 0 };
        out.extend_from_slice(&(body.len() as u32 | continues).to_le_bytes());
        out.extend_from_slice(body);
    }
}

/// A message that is arriving.
pub(super) struct Assembly {
    bytes: Vec<u8>,
    limit: usize,
    is_whole: bool,
}

impl Assembly {
    pub(super) fn new(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit, is_whole: false }
    }

    /// Takes a frame's header, and returns the place to read its body into.
    pub(super) fn body(&mut self, header: [u8; 4]) -> io::Result<&mut [u8]> {
        let header = u32::from_le_bytes(header);
        let (start, len) = (self.bytes.len(), (header & !CONTINUES) as usize);
        if len > LARGEST_BODY || start + len > self.limit {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it sent a message that is too large"));
        }
        self.is_whole = len > 0 && header & CONTINUES == 0;
        self.bytes.resize(start + len, 0);
        Ok(&mut self.bytes[start..])
    }

    pub(super) fn has_begun(&self) -> bool {
        !self.bytes.is_empty()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub(super) fn decode<T: DeserializeOwned>(self) -> io::Result<T> {
        codec::decode(&self.bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error.to_string()))
    }
}
