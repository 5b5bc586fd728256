//! A cluster gives the answers that the local backend gives, and moves each thing as few times as it can.

use std::{
    assert_matches,
    collections::HashSet,
    process,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use firesteel::{Data, Error, Portable, dag_scheduler::Event, prelude::*};
use serde::{Deserialize, Serialize, Serializer};
use serde_bytes::ByteBuf;

use crate::{
    support::{Board, Events, assert_mentions, local, local_cluster, numbers, sorted, wait_until},
    workloads::{pagerank, sort},
};

#[test]
fn workloads_agree_with_the_local_backend_in_memory_and_on_disk() {
    for memory in [256 << 20, 64 << 10] {
        let sc = local_cluster(2).memory(memory).build().unwrap();
        assert_eq!(pagerank(&sc), pagerank(&local()));
        assert_eq!(sort(&sc), sort(&local()));
    }
}

#[test]
fn tasks_run_in_other_processes_with_all_of_their_cores() {
    let sc = firesteel::builder().master("local-cluster[2,2]").build().unwrap();
    let (board, _folder) = Board::new();
    let pids = numbers(&sc, 4, sc.default_parallelism()).map(move |_| {
        board.post("running", "");
        wait_until("four tasks at once", || board.notes("running").len() == 4);
        process::id()
    });
    let pids: HashSet<_> = pids.collect().unwrap().into_iter().collect();
    assert!(pids.len() == 2 && !pids.contains(&process::id()));
}

#[test]
fn every_process_sends_a_key_to_the_same_partition() {
    let placed = |sc: &Context| {
        let counts = numbers(sc, 5_000, 6).map(|n| ((format!("key {}", n % 500), n % 2), 1u32));
        let partitions = counts
            .reduce_by_key_with(7, |a, b| a + b)
            .map_partitions(|records| [records.collect::<Vec<_>>()])
            .collect()
            .unwrap();
        partitions.into_iter().map(sorted).collect::<Vec<_>>()
    };
    assert_eq!(placed(&local_cluster(3).build().unwrap()), placed(&local()));
}

#[test]
fn blocks_results_and_broadcasts_may_be_many_frames_long() {
    const SIZE: usize = 20 << 20;
    let sc = local_cluster(2).build().unwrap();
    let big = sc.broadcast(ByteBuf::from(vec![7; SIZE]));
    let values = numbers(&sc, 2, 2).map(move |n| (0, (n, (*big).clone()))).group_by_key_with(1).collect().unwrap();
    assert_eq!(sorted(values[0].1.iter().map(|(n, _)| *n).collect()), [0, 1]);
    assert!(values[0].1.iter().all(|(_, bytes)| **bytes == vec![7; SIZE]));
}

#[test]
fn large_results_from_many_executors_are_refused_and_the_context_goes_on() {
    let events = Events::default();
    let sc = local_cluster(3).max_result_size(50 << 20).listener(events.listener()).build().unwrap();
    let large = numbers(&sc, 3, 3).map(|_| ByteBuf::from(vec![7; 40 << 20]));
    assert_matches!(large.collect(), Err(Error::ResultTooLarge { .. }));
    assert_eq!((numbers(&sc, 6, 6).count(), events.lost().len()), (Ok(6), 0));
}

#[test]
fn a_result_or_a_value_that_would_be_misread_is_refused_with_the_fix() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    fn errors<T: Data + std::fmt::Debug>(sc: &Context, make: impl Fn() -> T + Portable) -> [Error; 3] {
        let (broadcast, slices) = (sc.broadcast(make()), sc.parallelize([make()]));
        [
            numbers(sc, 2, 2).map(move |_| make()).collect().unwrap_err(),
            numbers(sc, 2, 2).for_each(move |_| drop(T::clone(&broadcast))).unwrap_err(),
            slices.for_each(drop).unwrap_err(),
        ]
    }
    let sc = local_cluster(2).build().unwrap();
    for (name, errors) in
        [("Sparse", errors(&sc, || Sparse { note: None })), ("Untagged", errors(&sc, || Untagged::Number(1)))]
    {
        errors.into_iter().for_each(|error| assert_mentions(error, &[name, "SelfDescribing"]));
    }
    assert_eq!(numbers(&sc, 6, 6).count(), Ok(6));
}

/// Posts its name each time that an executor decodes it.
#[derive(Clone, Serialize)]
struct Traced(Board, String);

impl<'de> Deserialize<'de> for Traced {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (board, name) = <(Board, String)>::deserialize(deserializer)?;
        if std::env::args().any(|argument| argument == "--firesteel-executor") {
            board.post(&name, process::id());
        }
        Ok(Self(board, name))
    }
}

#[test]
fn lineage_goes_once_a_stage_a_broadcast_once_an_executor_and_a_slice_to_its_task_alone() {
    let sc = local_cluster(2).build().unwrap();
    let (board, _folder) = Board::new();
    let traced = |name: &str| Traced((*board).clone(), name.to_owned());
    let (inline, broadcast) = (share(traced("inline")), sc.broadcast(traced("broadcast")));
    let slices = sc.parallelize_with(vec![traced("slice"); 10], 10);
    let lengths = slices.map(move |_| inline.1.len() + broadcast.1.len());
    for _ in 0..3 {
        lengths.collect().unwrap();
    }
    assert_eq!(["inline", "broadcast", "slice"].map(|name| board.notes(name).len()), [3 * 2, 2, 3 * 10]);
}

#[test]
fn tasks_go_to_their_cached_partitions_or_else_fetch_them() {
    let events = Events::default();
    let builder = local_cluster(2).listener(events.listener());
    let sc = builder.configure(|settings| settings.cluster.locality_wait = Some(std::time::Duration::from_secs(60)));
    let sc = sc.build().unwrap();
    let (board, _folder) = Board::new();
    let notes = board.clone();
    let cached = numbers(&sc, 6, 6).map(move |n| (notes.post("computed", n), process::id()).1).cache();
    cached.count().unwrap();
    assert_eq!(cached.filter(|&computed_in| computed_in != process::id()).count(), Ok(0));
    // Some pairs have their halves on different executors.
    assert_eq!(cached.cartesian(&cached).count(), Ok(36));
    assert_eq!(board.notes("computed").len(), 6);
}

#[test]
fn a_capture_that_cannot_be_shipped_is_refused_before_any_task_starts() {
    let events = Events::default();
    let sc = local_cluster(1).listener(events.listener()).build().unwrap();
    let offset = std::hint::black_box(1);
    let (shifted, line) = (numbers(&sc, 10, 2).map(move |n| (n + offset, n)), line!());
    let error = numbers(&sc, 10, 2).map(|n| (n, n)).join(&shifted).count().unwrap_err();
    assert_matches!(error, Error::Unshippable { .. });
    assert_mentions(error, &[&format!("{}:{line}", file!()), "share("]);
    assert!(events.pick(|event| matches!(event, Event::TaskStarted { .. }).then_some(())).is_empty());
}

#[derive(Clone, Deserialize)]
struct Unspeakable;

impl Serialize for Unspeakable {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        panic!("this must not be written")
    }
}

#[test]
fn a_value_that_panics_on_its_way_fails_its_job_alone() {
    let events = Events::default();
    let sc = local_cluster(1).listener(events.listener()).build().unwrap();
    let broadcast = sc.broadcast(Unspeakable);
    let outward = numbers(&sc, 1, 1).map(move |_| size_of_val(&*broadcast.clone())).collect();
    assert_mentions(outward.unwrap_err(), &["this must not be written"]);
    assert_mentions(numbers(&sc, 1, 1).map(|_| Unspeakable).collect().err().unwrap(), &["this must not be written"]);
    assert_eq!(numbers(&sc, 5, 2).count(), Ok(5));
    assert!(events.lost().is_empty());
}

static IS_CONSTRUCTED: AtomicBool = AtomicBool::new(false);

#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        IS_CONSTRUCTED.store(true, SeqCst);
    }
    construct
};

#[test]
fn executors_run_the_programs_constructors() {
    let sc = local_cluster(1).build().unwrap();
    assert_eq!(numbers(&sc, 1, 1).map(|_| IS_CONSTRUCTED.load(SeqCst)).collect().unwrap(), [true]);
}
