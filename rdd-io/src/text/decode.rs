//! From a file's encoding to UTF-8. A byte order mark or the user names the encoding; nothing is guessed.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_rw::{DecodingReader, MalformedError};

use crate::{error::invalid, input::Decoding};

fn first_bytes(source: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(4).read_to_end(&mut start)?;
    Ok(start)
}

pub(super) fn is_utf16(file: impl Read) -> io::Result<bool> {
    Ok(Encoding::for_bom(&first_bytes(file)?).is_some_and(|(encoding, _)| encoding != UTF_8))
}

/// The text after any byte order mark, and the length of the mark if it was UTF-8's. UTF-8 passes through unchecked.
pub(super) fn to_utf8(mut file: Box<dyn Read + Send>, decoding: &Decoding) -> io::Result<(Box<dyn Read + Send>, u64)> {
    let start = first_bytes(&mut file)?;
    if matches!(start[..], [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff]) {
        return Err(invalid("it is UTF-32, which cannot be read. Convert it to UTF-8"));
    }
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((decoding.encoding()?, 0));
    let rest = Cursor::new(start[mark..].to_vec()).chain(file);
    if encoding == UTF_8 {
        return Ok((Box::new(rest), mark as u64));
    }
    let reader =
        DecodingReader::new(BufReader::with_capacity(64 << 10, rest), encoding.new_decoder_without_bom_handling());
    Ok((Box::new(Decoded { reader, encoding, is_lossy: decoding.is_lossy }), 0))
}

struct Decoded<R> {
    reader: DecodingReader<R>,
    encoding: &'static Encoding,
    is_lossy: bool,
}

impl<R: BufRead> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_lossy {
            return self.reader.lossy().read(buffer);
        }
        self.reader.read(buffer).map_err(|error| match MalformedError::wrapped_in(&error) {
            Some(_) => invalid(format!("it is not {}. See `ReadOptions::lossy`", self.encoding.name())),
            None => error,
        })
    }
}
