//! Fetching blocks from other executors, and values from the driver.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    io::{self, Read},
    net::SocketAddr,
    sync::{Arc, OnceLock, Weak},
    time::Instant,
};

use firesteel_rdd_core::{CachedBlocks, Error, ExecutorId, RddId, Remote, Result, TaskEnv, ValueId};
use firesteel_shuffle::{self as shuffle, Block, BlockReceiver, BlockSource, OutputId, Workspace};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;

use super::pool::Pool;
use crate::{
    net::{BlockingConnection, Patience, Transport},
    protocol::{BlockReply, BlockRequest, DriverHello, DriverRequest},
};

/// How many peers a task asks ahead of the one that it is reading. Each can fill its socket's buffers and no more, so
/// this also bounds the bytes in flight.
const PEERS_IN_FLIGHT: usize = 8;

/// An executor's way to the rest of its application.
pub(super) struct Peers {
    id: ExecutorId,
    env: OnceLock<Weak<TaskEnv>>,
    driver: SocketAddr,
    transport: Transport,
    /// Each block server that has been looked up, or `None` for one that is gone.
    addresses: RwLock<HashMap<ExecutorId, Option<SocketAddr>>>,
    pool: Pool,
}

/// A request whose reply is yet to be read.
struct Asked {
    peer: ExecutorId,
    asked_at: Instant,
    connection: BlockingConnection,
}

impl Peers {
    pub(super) fn new(id: ExecutorId, driver: SocketAddr, transport: Transport) -> Self {
        Self { id, env: OnceLock::new(), driver, transport, addresses: RwLock::default(), pool: Pool::default() }
    }

    /// Says where this executor's own outputs are.
    pub(super) fn attach(&self, env: &Arc<TaskEnv>) {
        self.env.get_or_init(|| Arc::downgrade(env));
    }

    /// Fails every fetch from a peer, even one that is waiting for it now.
    pub(super) fn forget(&self, peer: ExecutorId) {
        self.addresses.write().insert(peer, None);
        self.pool.forget(peer);
    }

    /// The driver's death ends this process, so waiting for it needs no second thoughts.
    fn ask_driver<T>(
        &self,
        request: &DriverRequest,
        read: impl FnOnce(&mut BlockingConnection, Patience) -> io::Result<T>,
    ) -> io::Result<T> {
        let patience: Patience = &|| Ok(());
        let open = || {
            let mut connection = BlockingConnection::open(&self.transport, self.driver, patience)?;
            connection.send(&DriverHello::Requests, patience).map(|()| connection)
        };
        let mut connection = self.pool.take(ExecutorId::DRIVER).map_or_else(open, Ok)?;
        let asked_at = Instant::now();
        connection.send(request, patience)?;
        let answer = read(&mut connection, patience)?;
        self.pool.put(ExecutorId::DRIVER, asked_at, connection);
        Ok(answer)
    }

    fn look_up<T: DeserializeOwned>(&self, request: &DriverRequest) -> io::Result<T> {
        self.ask_driver(request, |connection, patience| connection.receive(patience))
    }

    fn address(&self, peer: ExecutorId) -> io::Result<SocketAddr> {
        let known = self.addresses.read().get(&peer).copied();
        let address = known.map_or_else(|| self.look_up(&DriverRequest::BlockServerOf(peer)), Ok)?;
        self.addresses.write().entry(peer).or_insert(address).ok_or_else(gone)
    }

    fn patience(&self, peer: ExecutorId, space: &Workspace) -> impl Fn() -> io::Result<()> {
        move || {
            space.check_cancelled().map_err(io::Error::other)?;
            if self.addresses.read().get(&peer) == Some(&None) { Err(gone()) } else { Ok(()) }
        }
    }

    fn ask(&self, peer: ExecutorId, request: &BlockRequest, space: &Workspace) -> shuffle::Result<Asked> {
        let patience = &self.patience(peer, space);
        let open = || BlockingConnection::open(&self.transport, self.address(peer)?, patience);
        let mut connection = self.pool.take(peer).map_or_else(open, Ok).map_err(broken)?;
        let asked_at = Instant::now();
        connection.send(request, patience).map_err(broken)?;
        Ok(Asked { peer, asked_at, connection })
    }

    /// Adds the reply's blocks to `blocks`, and returns whether their order is repeatable.
    fn read(
        &self,
        Asked { peer, asked_at, mut connection }: Asked,
        receiver: &mut BlockReceiver,
        blocks: &mut Vec<Block>,
        space: &Workspace,
    ) -> shuffle::Result<bool> {
        let patience = &self.patience(peer, space);
        let outcome = loop {
            match connection.receive(patience).map_err(broken)? {
                BlockReply::Block { origin, header } => {
                    blocks.push(receiver.add(origin, header, connection.reader(patience))?);
                }
                BlockReply::Done { is_repeatable } => break Ok(is_repeatable),
                BlockReply::Unavailable { origin, reason } => {
                    break Err(shuffle::Error::Lost { output: origin, reason });
                }
            }
        };
        self.pool.put(peer, asked_at, connection);
        outcome
    }
}

impl BlockSource for Peers {
    fn fetch(&self, outputs: &[OutputId], reducer: usize, space: &Workspace) -> shuffle::Result<Vec<Block>> {
        // Each executor starts with the peer after itself, so that they do not all descend on the same one.
        let mut by_peer = BTreeMap::<u32, Vec<OutputId>>::new();
        for &output in outputs {
            by_peer.entry(output.executor.wrapping_sub(self.id.0)).or_default().push(output);
        }
        let own = by_peer.remove(&0).unwrap_or_default();
        let env = self.env.get().and_then(Weak::upgrade).expect("a task holds its environment");
        let mut blocks = env.outputs().fetch(&own, reducer, space)?;
        if by_peer.is_empty() {
            return Ok(blocks);
        }

        let mut receiver = BlockReceiver::new(space.budget(), space.scratch());
        let (mut waiting, mut in_flight) = (by_peer.into_values(), VecDeque::new());
        loop {
            for outputs in waiting.by_ref().take(PEERS_IN_FLIGHT - in_flight.len()) {
                let first = outputs[0];
                let asked = self.ask(ExecutorId(first.executor), &BlockRequest::Shuffle { outputs, reducer }, space);
                in_flight.push_back((first, asked.map_err(|error| blame(first, error, space))?));
            }
            let Some((first, asked)) = in_flight.pop_front() else { break };
            self.read(asked, &mut receiver, &mut blocks, space).map_err(|error| blame(first, error, space))?;
        }

        let places: HashMap<_, _> = outputs.iter().enumerate().map(|(place, &output)| (Some(output), place)).collect();
        blocks.sort_by_cached_key(|block| places[&block.origin()]);
        Ok(blocks)
    }
}

impl Remote for Peers {
    fn fetch_cached(&self, rdd: RddId, partition: usize, space: &Workspace) -> Option<CachedBlocks> {
        let holders: Vec<ExecutorId> = self.look_up(&DriverRequest::CacheLocations { rdd, partition }).ok()?;
        holders.into_iter().filter(|&peer| peer != self.id).find_map(|peer| {
            let (mut receiver, mut blocks) = (BlockReceiver::new(space.budget(), space.scratch()), Vec::new());
            let asked = self.ask(peer, &BlockRequest::Cached { rdd, partition }, space).ok()?;
            let is_repeatable = self.read(asked, &mut receiver, &mut blocks, space).ok()?;
            Some(CachedBlocks { blocks, is_repeatable })
        })
    }

    fn fetch_value(&self, id: ValueId, part: usize) -> Result<Vec<u8>> {
        let answer = self.ask_driver(&DriverRequest::Value { id, part }, |connection, patience| {
            let len = match connection.receive::<Result<usize, String>>(patience)? {
                Ok(len) => len,
                Err(reason) => return Ok(Err(Error::Io(reason))),
            };
            let mut bytes = vec![0; len];
            connection.reader(patience).read_exact(&mut bytes).map(|()| Ok(bytes))
        });
        answer.map_err(|error| Error::Io(format!("cannot fetch a value from the driver: {error}")))?
    }
}

fn gone() -> io::Error {
    io::Error::other("it is gone")
}

fn broken(error: io::Error) -> shuffle::Error {
    shuffle::Error::Lost { output: None, reason: error.to_string() }
}

/// Puts a failed fetch down to one of the peer's outputs, unless the task was cancelled or the fault is on this side.
fn blame(first: OutputId, error: shuffle::Error, space: &Workspace) -> shuffle::Error {
    match space.check_cancelled().err().unwrap_or(error) {
        shuffle::Error::Lost { output, reason } => shuffle::Error::Lost {
            output: output.or(Some(first)),
            reason: format!("cannot fetch it from executor {}: {reason}", first.executor),
        },
        other => other,
    }
}
