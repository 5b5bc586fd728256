//! From a file's encoding to UTF-8. A byte order mark or the user names the encoding; nothing is guessed.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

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
    let transcoder = Transcoder {
        source: BufReader::with_capacity(64 << 10, rest),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        is_lossy: decoding.is_lossy,
        decoded: Cursor::default(),
        offset: mark,
    };
    Ok((Box::new(transcoder), 0))
}

/// A decoding reader that, unlike `encoding_rs_io`'s, can refuse malformed input.
struct Transcoder<R> {
    source: R,
    /// `None` once the source has ended.
    decoder: Option<Decoder>,
    is_lossy: bool,
    decoded: Cursor<Vec<u8>>,
    offset: usize,
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let input = self.source.fill_buf()?;
            let is_last = input.is_empty();
            let mut text = String::with_capacity(input.len() * 3 + 16);
            let used = if self.is_lossy {
                decoder.decode_to_string(input, &mut text, is_last).1
            } else {
                let (result, used) = decoder.decode_to_string_without_replacement(input, &mut text, is_last);
                if let DecoderResult::Malformed(..) = result {
                    let (name, offset) = (decoder.encoding().name(), self.offset + used);
                    return Err(invalid(format!("it is not {name} near byte {offset}. See `ReadOptions::lossy`")));
                }
                used
            };
            self.source.consume(used);
            self.offset += used;
            self.decoded = Cursor::new(text.into_bytes());
            self.decoder.take_if(|_| is_last);
        }
        self.decoded.read(buffer)
    }
}
