//! Object files: records of any type in the engine's own encoding.
//!
//! ```text
//! file     block… footer trailer
//! block    (length: u32, record)…            compressed as a whole, if at all
//! footer   JSON: the type's shape, the codec, and each block's sizes and CRC-32
//! trailer  the footer's length: u64, its CRC-32: u32, the format version: u32, "FSTLOBJS"
//! ```
//!
//! Numbers are little-endian. A block belongs to the split in which it starts.

use std::io::{self, Read, Write};

use firesteel_shuffle::codec::{self, Encoder, Record};
use serde::{Deserialize, Serialize};

use crate::{
    Compression,
    error::{At, at, invalid},
    input::{Decoding, Format, Halt, Input, Records},
    output::{FileFormat, WriteOptions, Writer},
    record::shape_of,
    store::{FileStatus, Sink, Staged},
};

const MAGIC: &[u8; 8] = b"FSTLOBJS";
const FORMAT_VERSION: u32 = 1;
const TRAILER_LEN: u64 = 24;
const BLOCK_SIZE: usize = 256 << 10;
/// Room for a record of 4 GiB that grows when it is compressed.
const LARGEST_BLOCK: u64 = 5 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Objects;

#[derive(Serialize, Deserialize)]
struct Footer {
    shape: String,
    compression: Compression,
    blocks: Vec<BlockInfo>,
}

#[derive(Serialize, Deserialize)]
struct BlockInfo {
    stored_len: u64,
    len: u64,
    crc: u32,
}

impl BlockInfo {
    /// The block's records, or `None` if it is not the block that this describes.
    fn unpack<'a>(&self, compression: Compression, stored: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if crc32fast::hash(stored) != self.crc {
            return None;
        }
        let mut records = stored;
        if compression != Compression::None {
            buffer.clear();
            compression.decoder(stored).ok()?.take(self.len + 1).read_to_end(buffer).ok()?;
            records = buffer;
        }
        (records.len() as u64 == self.len).then_some(records)
    }
}

fn damaged() -> io::Error {
    invalid("the file is damaged")
}

impl Footer {
    /// How the JSON of every footer begins.
    const OPENING: &[u8] = br#"{"shape":"#;

    fn read(input: &Input) -> io::Result<Self> {
        let (end, mut trailer) = (input.split.file.len.saturating_sub(TRAILER_LEN), Vec::new());
        input.peek(end..input.split.file.len)?.read_to_end(&mut trailer)?;
        let Some((len, crc, version)) = parse_trailer(&trailer) else {
            return Err(invalid("it is not an object file, or it was cut short"));
        };
        if version != FORMAT_VERSION {
            return Err(invalid(format!("it has format version {version}, which needs a later Firesteel")));
        }
        let start = end.checked_sub(len).ok_or_else(damaged)?;
        let (mut source, mut json) = (input.peek(start..end)?, Vec::new());
        // The length has no checksum, and a wrong one could take in the whole file.
        source.by_ref().take(Self::OPENING.len() as u64).read_to_end(&mut json)?;
        if json != Self::OPENING {
            return Err(damaged());
        }
        source.read_to_end(&mut json)?;
        let footer = (crc32fast::hash(&json) == crc).then(|| serde_json::from_slice::<Self>(&json).ok()).flatten();
        footer.filter(|footer| footer.stored_len() == Some(start)).ok_or_else(damaged)
    }

    /// The length of all the blocks, unless one is larger than any that is written.
    fn stored_len(&self) -> Option<u64> {
        self.blocks.iter().try_fold(0u64, |sum, block| {
            sum.checked_add(block.stored_len).filter(|_| block.len.max(block.stored_len) <= LARGEST_BLOCK)
        })
    }

    fn write(&self, sink: &mut impl Write) -> io::Result<()> {
        let json = serde_json::to_vec(self)?;
        let (len, crc) = ((json.len() as u64).to_le_bytes(), crc32fast::hash(&json).to_le_bytes());
        sink.write_all(&[&json[..], &len, &crc, &FORMAT_VERSION.to_le_bytes(), MAGIC].concat())
    }
}

fn parse_trailer(trailer: &[u8]) -> Option<(u64, u32, u32)> {
    let (len, rest) = trailer.strip_suffix(MAGIC)?.split_first_chunk()?;
    let (crc, version) = rest.split_first_chunk()?;
    Some((u64::from_le_bytes(*len), u32::from_le_bytes(*crc), u32::from_le_bytes(version.try_into().ok()?)))
}

impl<T: Record> Format<T> for Objects {
    fn can_split(_: &FileStatus, _: &Decoding) -> bool {
        true
    }

    fn read(&self, input: &Input, records: &mut Records<T>) -> Result<(), Halt> {
        let path = input.path();
        let Footer { shape, compression, blocks } = Footer::read(input).at(path)?;
        let wanted = shape_of::<T>().to_string();
        if shape != wanted {
            return Err(at(path, invalid(format!("it holds records of type `{shape}`, not `{wanted}`"))).into());
        }
        let placed = blocks.iter().scan(0, |end, block| Some((std::mem::replace(end, *end + block.stored_len), block)));
        let own: Vec<_> = placed.filter(|(start, _)| input.split.range.contains(start)).collect();
        let (Some(&(start, _)), Some(&(last_start, last))) = (own.first(), own.last()) else { return Ok(()) };

        let mut source = input.read(start..last_start + last.stored_len)?;
        let (mut stored, mut decompressed) = (Vec::new(), Vec::new());
        for (_, block) in own {
            stored.resize(block.stored_len as usize, 0);
            source.read_exact(&mut stored).at(path)?;
            let mut rest = block.unpack(compression, &stored, &mut decompressed).ok_or_else(damaged).at(path)?;
            while !rest.is_empty() {
                let record = take_record(&mut rest).ok_or_else(damaged).at(path)?;
                records.push(codec::decode(record).map_err(invalid).at(path)?)?;
            }
        }
        Ok(())
    }
}

#[inline]
fn take_record<'a>(block: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, rest) = block.split_first_chunk()?;
    *block = rest;
    block.split_off(..u32::from_le_bytes(*len) as usize)
}

impl<T: Record + 'static> FileFormat<T> for Objects {
    fn extension(&self, _: &WriteOptions) -> String {
        String::new()
    }

    fn writer(&self, sink: Box<dyn Sink>, options: &WriteOptions) -> io::Result<Box<dyn Writer<T> + '_>> {
        let compression = options.compression.unwrap_or(Compression::None);
        let footer = Footer { shape: shape_of::<T>().to_string(), compression, blocks: Vec::new() };
        Ok(Box::new(ObjectWriter { sink, footer, encoder: Encoder::default(), block: Vec::new() }))
    }
}

struct ObjectWriter<T> {
    sink: Box<dyn Sink>,
    footer: Footer,
    encoder: Encoder<T>,
    block: Vec<u8>,
}

impl<T> ObjectWriter<T> {
    fn write_block(&mut self) -> io::Result<()> {
        let compressed;
        let mut stored = &self.block;
        if self.footer.compression != Compression::None {
            let mut encoder = self.footer.compression.encoder(Vec::new())?;
            encoder.write_all(&self.block)?;
            compressed = encoder.finish()?;
            stored = &compressed;
        }
        let (stored_len, len) = (stored.len() as u64, self.block.len() as u64);
        self.footer.blocks.push(BlockInfo { stored_len, len, crc: crc32fast::hash(stored) });
        self.sink.write_all(stored)?;
        self.block.clear();
        Ok(())
    }
}

impl<T: Record> Writer<T> for ObjectWriter<T> {
    fn write(&mut self, record: &T) -> io::Result<()> {
        self.block.extend([0; 4]);
        let start = self.block.len();
        self.encoder.encode(record, &mut self.block).map_err(invalid)?;
        let len = u32::try_from(self.block.len() - start).map_err(|_| invalid("it is larger than 4 GiB"))?;
        self.block[start - 4..start].copy_from_slice(&len.to_le_bytes());
        if self.block.len() >= BLOCK_SIZE { self.write_block() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> io::Result<Staged> {
        if !self.block.is_empty() {
            self.write_block()?;
        }
        self.footer.write(&mut self.sink)?;
        self.sink.finish()
    }
}
