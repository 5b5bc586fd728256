//! Serving map outputs and cached partitions to other executors.

use std::{
    io,
    sync::{Arc, Weak},
};

use firesteel_rdd_core::{CachedBlocks, TaskEnv};
use firesteel_shuffle::{Block, BlockSource, Error};
use tokio::task::spawn_blocking;

use crate::{
    net::Connection,
    protocol::{BlockReply, BlockRequest, POOL_IDLE},
};

/// A larger block may take a while to read from disk and verify, so that is done aside, with heartbeats.
const LARGEST_QUICK_BLOCK: u64 = 4 << 20;

/// Answers one peer's requests in turn. Blocks go from where they are stored to the socket, at the pace that it sets.
pub(super) async fn serve(env: Weak<TaskEnv>, mut connection: Connection) -> io::Result<()> {
    loop {
        let request = connection.receive_within(POOL_IDLE * 2).await?;
        let env = env.upgrade().ok_or(io::ErrorKind::NotConnected)?;
        let found = match request {
            BlockRequest::Shuffle { outputs, reducer } => {
                let blocks = env.outputs().fetch(&outputs, reducer, &env.workspace(Arc::default()));
                blocks.map(|blocks| (blocks, true)).map_err(unavailable)
            }
            // This encodes the partition, with the user's code. If that fails, the peer computes it instead.
            BlockRequest::Cached { rdd, partition } => {
                match connection.beat_during(spawn_blocking(move || env.cached_blocks(rdd, partition))).await? {
                    Ok(Ok(Some(CachedBlocks { blocks, is_repeatable }))) => Ok((blocks, is_repeatable)),
                    _ => Err(BlockReply::Unavailable { origin: None, reason: "it is not in the cache".to_owned() }),
                }
            }
        };
        let last = match found {
            Ok((blocks, is_repeatable)) => write_blocks(blocks, &mut connection)
                .await?
                .map_or_else(unavailable, |()| BlockReply::Done { is_repeatable }),
            Err(refusal) => refusal,
        };
        connection.send(&last).await?;
    }
}

fn unavailable(error: Error) -> BlockReply {
    match error {
        Error::Lost { output, reason } => BlockReply::Unavailable { origin: output, reason },
        other => BlockReply::Unavailable { origin: None, reason: other.to_string() },
    }
}

/// The outer error is the connection's, and the inner one a block's.
async fn write_blocks(blocks: Vec<Block>, connection: &mut Connection) -> io::Result<Result<(), Error>> {
    for block in blocks {
        let (origin, header) = (block.origin(), block.header());
        let bytes = if header.len <= LARGEST_QUICK_BLOCK {
            block.bytes()
        } else {
            let block = block.clone();
            connection.beat_during(spawn_blocking(move || block.bytes())).await??
        };
        let Ok(bytes) = bytes else { return Ok(bytes.map(drop)) };
        connection.write(&BlockReply::Block { origin, header }).await?;
        connection.write_raw(&bytes).await?;
    }
    Ok(Ok(()))
}
