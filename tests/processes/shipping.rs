//! A lineage is packed here and run in a second process, which has loaded the executable at another address.

use std::{
    io::{Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    sync::{Arc, Mutex},
};

use firesteel::{
    CachedBlocks, CachedSize, ExecutorId, Job, OutputId, Payload, RddId, Released, Remote, Result, Scheduler, Settings,
    TaskBody, TaskEnv, TaskId, TaskInput, TaskOutput, TaskReport, ValueId,
    prelude::*,
    serve_value,
    shuffle::{self, Block, BlockSource, Record, Workspace, codec},
    stable_hash,
};
use serde::{Deserialize, Serialize};

use crate::child;

fn send(mut stream: &UnixStream, message: &impl Serialize) {
    let bytes = codec::encode(message).unwrap();
    stream.write_all(&[&bytes.len().to_le_bytes()[..], &bytes].concat()).unwrap();
}

fn receive<T: Record>(mut stream: &UnixStream) -> Option<T> {
    let mut len = [0; size_of::<usize>()];
    stream.read_exact(&mut len).ok()?;
    let mut bytes = vec![0; usize::from_le_bytes(len)];
    stream.read_exact(&mut bytes).unwrap();
    Some(codec::decode(&bytes).unwrap())
}

#[derive(Serialize, Deserialize)]
enum FromChild {
    Wants(ValueId, usize),
    Ended(Box<TaskReport>),
}

/// Runs jobs of one stage in the child, a task at a time.
struct Shipper {
    child: UnixStream,
    parcel_sizes: Mutex<Vec<usize>>,
}

impl Scheduler for Shipper {
    fn run_job(&self, job: Job) -> Result<Vec<Payload>> {
        let body = serde_bytes::ByteBuf::from(job.result_task().to_bytes()?);
        self.parcel_sizes.lock().unwrap().push(body.len());
        let run = |partition: &usize| {
            send(&self.child, &(&body, partition));
            let report = loop {
                match receive(&self.child).unwrap() {
                    FromChild::Wants(id, part) => send(&self.child, &serve_value(id, part)?),
                    FromChild::Ended(report) => break report,
                }
            };
            job.accumulate(report.accumulators);
            let TaskOutput::Result(payload) = report.outcome.unwrap() else { panic!("there is no shuffle") };
            Ok(payload)
        };
        job.partitions.iter().map(run).collect()
    }

    fn release(&self, _: Released) {}

    fn cached_partitions(&self, _: RddId) -> Vec<CachedSize> {
        Vec::new()
    }

    fn default_parallelism(&self) -> usize {
        2
    }

    fn ships_tasks(&self) -> bool {
        true
    }
}

struct Parent(UnixStream);

impl BlockSource for Parent {
    fn fetch(&self, _: &[OutputId], _: usize, _: &Workspace) -> shuffle::Result<Vec<Block>> {
        panic!("there is no shuffle")
    }
}

impl Remote for Parent {
    fn fetch_cached(&self, _: RddId, _: usize, _: &Workspace) -> Option<CachedBlocks> {
        None
    }

    fn fetch_value(&self, id: ValueId, part: usize) -> Result<Vec<u8>> {
        send(&self.0, &FromChild::Wants(id, part));
        Ok(receive(&self.0).unwrap())
    }
}

#[allow(unsafe_code)]
fn serve_tasks(socket: &str) {
    let parent = Arc::new(Parent(UnixStream::connect(socket).unwrap()));
    let env = TaskEnv::new(&Settings::default(), ExecutorId(1), 1, Some(parent.clone())).unwrap();
    while let Some((body, partition)) = receive::<(serde_bytes::ByteBuf, usize)>(&parent.0) {
        // SAFETY: the bytes come from this test's own parent, over a socket in a private folder.
        let body = unsafe { TaskBody::from_bytes(&body, &env) }.unwrap();
        let input = TaskInput { id: TaskId(0), partition, attempt: 0, shuffles: Arc::default() };
        send(&parent.0, &FromChild::Ended(body.run(&env, input, Arc::default()).into()));
    }
}

#[test]
fn a_lineage_runs_in_a_second_process() {
    if let Some(socket) = child::argument() {
        return serve_tasks(&socket);
    }
    let folder = tempfile::tempdir().unwrap();
    let (socket, text) = (folder.path().join("socket"), folder.path().join("words.txt"));
    let listener = UnixListener::bind(&socket).unwrap();
    let mut process =
        child::command(&[], socket.to_str().unwrap()).stdout(std::process::Stdio::null()).spawn().unwrap();
    let shipper = Arc::new(Shipper { child: listener.accept().unwrap().0, parcel_sizes: Mutex::default() });
    let sc = Context::new(Settings::default(), shipper.clone()).unwrap();
    let last_parcel_size = || *shipper.parcel_sizes.lock().unwrap().last().unwrap();

    // The code of this lineage comes from three crates: this one, the core, and the file formats.
    std::fs::write(&text, "flint\nsteel\n").unwrap();
    let (suffix, table) = (share("!".to_owned()), sc.broadcast(vec![7u8; 100_000]));
    let (pid, seen) = (sc.resource(std::process::id), sc.accumulator("seen", 0u32));
    let counter = seen.clone();
    let words = sc.text_file(text.to_str().unwrap()).unwrap().union(&sc.parallelize(["spark".to_owned()])).cache();
    let described = words.map(move |word| {
        counter.add(1);
        (stable_hash(&word), word + &suffix, table.len(), *pid)
    });
    let expected =
        ["flint", "steel", "spark"].map(|word| (stable_hash(word), format!("{word}!"), 100_000, process.id()));
    assert_eq!((described.collect().unwrap(), seen.value()), (expected.to_vec(), 3));
    assert!(last_parcel_size() < 10_000, "a broadcast is not part of the lineage");

    let zipped = (0..30).fold(sc.range(0..2u64), |rdd, _| rdd.zip(&rdd).map(|(a, b)| a + b));
    assert_eq!(zipped.run_job(|task, _| Ok(task.partition())).unwrap(), [0, 1]);
    assert!(last_parcel_size() < 100_000, "a shared parent is shipped once");
    let long = (0..20_000).fold(sc.range_with(0..1u32, 1), |rdd, _| rdd.map(|n| n + 1));
    assert_eq!(long.collect().unwrap(), [20_000]);

    shipper.child.shutdown(std::net::Shutdown::Both).unwrap();
    assert!(process.wait().unwrap().success());
}
