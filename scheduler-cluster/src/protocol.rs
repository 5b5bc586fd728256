//! What a driver, its executors and their agents say to each other. For the master, see [`offers`](crate::offers).

use std::{
    ffi::OsString,
    io::{self, Read},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use firesteel_dag_scheduler::{ExecutorInfo, ExecutorLoss, StageAttempt};
use firesteel_rdd_core::{
    ExecutorId, RddId, Released, Secret, ShuffleInputs, TaskFailure, TaskId, TaskReport, ValueId,
};
use firesteel_shuffle::{BlockHeader, OutputId, codec};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{
    application::Digest,
    logs::{LogLevels, LogRecord},
    offers::{AgentId, DriverId, Resources},
};

/// The first argument of a process that is to be an executor.
pub(crate) const EXECUTOR_ARGUMENT: &str = "--firesteel-executor";

/// A connection for data is not used again after it has been idle this long. Its server waits twice as long.
pub(crate) const POOL_IDLE: Duration = Duration::from_secs(60);

/// What an executor reads from its standard input, where no other user can see it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bootstrap {
    pub id: ExecutorId,
    pub driver: SocketAddr,
    pub secret: Secret,
    pub heartbeat_timeout: Duration,
    pub host: String,
    pub resources: Resources,
    /// Scratch folders that are this executor's alone.
    pub folders: Vec<OsString>,
}

impl Bootstrap {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let encoded = codec::encode(self).expect("it holds only plain data");
        [&(encoded.len() as u64).to_le_bytes(), &encoded[..]].concat()
    }

    pub(crate) fn read(mut input: impl Read) -> io::Result<Self> {
        let (mut len, mut encoded) = ([0; 8], Vec::new());
        input.read_exact(&mut len)?;
        input.take(u64::from_le_bytes(len).min(1 << 20)).read_to_end(&mut encoded)?;
        codec::decode(&encoded).map_err(io::Error::other)
    }
}

/// The first message on a connection to the master.
#[derive(Serialize, Deserialize)]
pub(crate) enum MasterHello {
    Agent(AgentId),
    Driver(DriverId),
}

/// The first message on a connection to a driver.
#[derive(Serialize, Deserialize)]
pub(crate) enum DriverHello {
    /// From the agent of this executor. [`FromSupervisor`] messages follow.
    Supervisor(ExecutorId),
    /// Answered with a [`Welcome`]. Then [`ToExecutor`] and [`FromExecutor`] messages follow.
    Executor(Registration),
    /// [`DriverRequest`]s follow.
    Requests,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Registration {
    pub info: ExecutorInfo,
    pub executable: Digest,
    pub block_server: SocketAddr,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub log_levels: LogLevels,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum FromSupervisor {
    /// The program has been fetched, and its process exists.
    Spawned,
    /// Whole lines, each with its newline.
    Printed {
        stream: Stream,
        #[serde(with = "serde_bytes")]
        lines: Vec<u8>,
    },
    Ended(ExecutorLoss),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToExecutor {
    /// What the tasks of a stage share. It comes once, before the first of them.
    Stage {
        id: StageAttempt,
        body: Arc<ByteBuf>,
        shuffles: Arc<ShuffleInputs>,
    },
    Task {
        stage: StageAttempt,
        id: TaskId,
        partition: usize,
        attempt: u32,
    },
    Kill(TaskId),
    StageEnded(StageAttempt),
    Release(Released),
    RemoveOutput(OutputId),
    /// Stop waiting for this executor's blocks.
    PeerLost(ExecutorId),
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum FromExecutor {
    TaskEnded(TaskId, Box<TaskReport>),
    TaskNotStarted(TaskId, TaskFailure),
    Logged(LogRecord),
}

/// A question for the driver.
#[derive(Serialize, Deserialize)]
pub(crate) enum DriverRequest {
    /// Answered with a `u64` length, then that many raw bytes.
    Executable,
    /// A broadcast or a slice. Answered with a `Result<usize, String>` length, then that many raw bytes.
    Value { id: ValueId, part: usize },
    /// Answered with an `Option<SocketAddr>`, which is `None` if the executor is gone.
    BlockServerOf(ExecutorId),
    /// Answered with a `Vec<ExecutorId>`.
    CacheLocations { rdd: RddId, partition: usize },
}

/// A question for an executor's block server. It is answered with [`BlockReply`]s.
#[derive(Serialize, Deserialize)]
pub(crate) enum BlockRequest {
    Shuffle { outputs: Vec<OutputId>, reducer: usize },
    Cached { rdd: RddId, partition: usize },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum BlockReply {
    /// The block's raw bytes follow.
    Block { origin: Option<OutputId>, header: BlockHeader },
    /// Every block has been sent. For a cached partition, says whether computing it again would give the same order.
    Done { is_repeatable: bool },
    /// No more will be sent.
    Unavailable { origin: Option<OutputId>, reason: String },
}
