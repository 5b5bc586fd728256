//! What the engine costs apart from the user's work: starting, scheduling, wide shuffles, a second core and TLS.
//!
//! `cargo bench --features cluster --bench fixed_costs`. Without the feature, the shuffle over TLS is left out.

use std::{
    cell::LazyCell,
    sync::LazyLock,
    time::{Duration, Instant},
};

use criterion::{BatchSize, BenchmarkGroup, Criterion, SamplingMode, Throughput, measurement::WallTime};
use firesteel::{prelude::*, stable_hash};

const RECORDS: u64 = 10_000_000;

/// A context with no UI, whatever features the build has.
fn start(master: &str) -> Context {
    firesteel::builder().master(master).configure(|settings| settings.observers.ui = Some(false)).build().unwrap()
}

/// A group for jobs that are too long to repeat thousands of times.
fn long_jobs<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).sample_size(10).measurement_time(Duration::from_secs(3));
    group
}

/// Shuffles every record, since no key repeats.
fn count_distinct_keys(sc: &Context, records: u64, partitions: usize) {
    let pairs = sc.range_with(0..records, partitions).map(|n| (n, n));
    assert_eq!(pairs.reduce_by_key_with(partitions, |a, b| a + b).count().unwrap(), records);
}

fn context(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("context");
    group.bench_function("start", |bencher| bencher.iter_batched(|| "local", start, BatchSize::PerIteration));
    group.bench_function("stop", |bencher| bencher.iter_batched(|| start("local"), drop, BatchSize::PerIteration));
}

fn tiny_jobs(criterion: &mut Criterion) {
    let sc = start("local");
    criterion.bench_function("tiny_job/one_task", |bencher| bencher.iter(|| sc.range_with(0..8, 1).count().unwrap()));
    criterion.bench_function("tiny_job/two_stages_of_8", |bencher| bencher.iter(|| count_distinct_keys(&sc, 8, 8)));
}

fn empty_tasks(criterion: &mut Criterion) {
    const TASKS: usize = 100_000;
    let sc = start("local");
    long_jobs(criterion, "empty_tasks")
        .throughput(Throughput::Elements(TASKS as u64))
        .bench_function(TASKS.to_string(), |bencher| bencher.iter(|| sc.range_with(0..0, TASKS).count().unwrap()));
}

/// The same records through few large blocks and through millions of tiny ones.
fn shuffle_width(criterion: &mut Criterion) {
    let sc = start("local");
    let mut group = long_jobs(criterion, "shuffle_width");
    for width in [16, 2000] {
        let name = format!("{width}_by_{width}");
        group.bench_function(name, |bencher| bencher.iter(|| count_distinct_keys(&sc, RECORDS, width)));
    }
}

/// The same job, with the same partitions, on one thread and on two.
fn cores(criterion: &mut Criterion) {
    let mut group = long_jobs(criterion, "cores");
    for threads in [1, 2] {
        let sc = start(&format!("local[{threads}]"));
        group.bench_function(threads.to_string(), |bencher| bencher.iter(|| count_distinct_keys(&sc, RECORDS, 16)));
    }
}

/// A key, the process that made the record, and a filling that brings it to 100 bytes.
type Traveller = (u64, (u32, [u64; 11]));

static PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

/// A shuffle between two executors. About half of its records stay where they are: their time counts, and their bytes
/// do not.
fn tls(criterion: &mut Criterion) {
    const TRAVELLERS: u64 = 4_000_000;
    const EXPECTED_TO_CROSS: u64 = TRAVELLERS / 2;
    let sc = LazyCell::new(|| start("local-cluster[2,1]"));
    let shuffle = || -> Rdd<Traveller> {
        sc.range_with(0..TRAVELLERS, 16).map(|n| (n, (*PROCESS, [stable_hash(&n); 11]))).partition_by(16)
    };
    let count_crossings = |shuffled: &Rdd<Traveller>| shuffled.filter(|(_, (from, _))| *from != *PROCESS).count();
    // How many records cross depends on where the tasks land, so times are scaled to the expected number.
    let time = |runs: u64, shuffled: &dyn Fn() -> Rdd<Traveller>| {
        let started = Instant::now();
        let crossed: u64 = (0..runs).map(|_| count_crossings(&shuffled()).unwrap()).sum();
        assert!(crossed > 0, "one executor ran every task");
        started.elapsed().mul_f64((runs * EXPECTED_TO_CROSS) as f64 / crossed as f64)
    };
    // The warm-up writes its map outputs, and later runs only fetch them.
    let written = LazyCell::new(shuffle);
    long_jobs(criterion, "tls")
        .throughput(Throughput::BytesDecimal(EXPECTED_TO_CROSS * 100))
        .bench_function("round_trip", |bencher| bencher.iter_custom(|runs| time(runs, &shuffle)))
        .bench_function("fetch", |bencher| bencher.iter_custom(|runs| time(runs, &|| written.clone())));
}

fn main() {
    let brief = Criterion::default().warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    let criterion = &mut brief.configure_from_args();
    context(criterion);
    tiny_jobs(criterion);
    empty_tasks(criterion);
    shuffle_width(criterion);
    cores(criterion);
    if cfg!(feature = "cluster") {
        tls(criterion);
    }
    criterion.final_summary();
}
