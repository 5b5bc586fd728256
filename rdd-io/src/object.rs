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
    record::Shape,
    store::{FileStatus, Sink, Staged},
};

const MAGIC: &[u8; 8] = b"FSTLOBJS";
const FORMAT_VERSION: u32 = 1;
const TRAILER_LEN: u64 = 24;
const BLOCK_SIZE: usize = 256 << 10;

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

fn damaged() -> io::Error {
    invalid("the file is damaged")
}

impl Footer {
    fn read(input: &Input) -> io::Result<Self> {
        let read = |range| {
            let mut bytes = Vec::new();
            input.peek(range)?.read_to_end(&mut bytes).map(|_| bytes)
        };
        let end = input.split.file.len.saturating_sub(TRAILER_LEN);
        let trailer = read(end..input.split.file.len)?;
        let Some((len, crc, version)) = parse_trailer(&trailer) else {
            return Err(invalid("it is not an object file, or it was cut short"));
        };
        if version != FORMAT_VERSION {
            return Err(invalid(format!("it has format version {version}, which needs a later Firesteel")));
        }
        let start = end.checked_sub(len).ok_or_else(damaged)?;
        let json = read(start..end)?;
        let footer = (crc32fast::hash(&json) == crc).then(|| serde_json::from_slice::<Self>(&json).ok()).flatten();
        let total = |footer: &Self| footer.blocks.iter().try_fold(0u64, |sum, block| sum.checked_add(block.stored_len));
        footer.filter(|footer| total(footer) == Some(start)).ok_or_else(damaged)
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
        let wanted = Shape::of::<T>().to_string();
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
            if crc32fast::hash(&stored) != block.crc {
                return Err(at(path, damaged()).into());
            }
            let mut rest = stored.as_slice();
            if compression != Compression::None {
                decompressed.clear();
                compression.decoder(rest)?.take(block.len).read_to_end(&mut decompressed).at(path)?;
                rest = &decompressed;
            }
            while let Some((len, after)) = rest.split_first_chunk() {
                let record;
                (record, rest) =
                    after.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or_else(damaged).at(path)?;
                records.push(codec::decode(record).map_err(invalid).at(path)?)?;
            }
        }
        Ok(())
    }
}

impl<T: Record + 'static> FileFormat<T> for Objects {
    fn extension(&self, _: &WriteOptions) -> String {
        String::new()
    }

    fn writer(&self, sink: Box<dyn Sink>, options: &WriteOptions) -> io::Result<Box<dyn Writer<T> + '_>> {
        let compression = options.compression.unwrap_or(Compression::None);
        let footer = Footer { shape: Shape::of::<T>().to_string(), compression, blocks: Vec::new() };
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
