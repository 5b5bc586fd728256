//! Shuffle write, fetch and round-trip throughput, by record shape and number of reducers, in memory and on disk.
//!
//! `cargo bench -p firesteel-shuffle`

use std::{hash::Hash, hint::black_box, time::Duration};

use criterion::{BenchmarkId, Criterion, Throughput};
use firesteel_shuffle::{Error, Layout, MapOutput, Purpose, Record, Route, ShuffleWriter, Workspace, stable_hash};

const BUDGET: u64 = 1 << 30;

fn write<K: Record + Hash, V: Record>(space: &Workspace, pairs: &[(K, V)], reducers: usize) -> MapOutput {
    let mut writer = ShuffleWriter::new(space, Layout { maps: 16, reducers, is_sliced: true });
    for pairs in pairs.chunks(64) {
        let routes: Vec<_> = pairs.iter().map(|(key, _)| Route::by_hash(key, reducers)).collect();
        writer.write_all(pairs, &routes).unwrap();
    }
    writer.finish().unwrap()
}

fn fetch<T: Record>(output: &MapOutput, reducers: usize) {
    let consume = |record: T| {
        black_box(record);
        Ok::<_, Error>(())
    };
    for block in (0..reducers).flat_map(|reducer| output.bucket(reducer).unwrap()) {
        block.for_each(consume).unwrap();
    }
}

fn measure<K: Record + Hash, V: Record>(criterion: &mut Criterion, shape: &str, pairs: &[(K, V)]) {
    for place in ["memory", "file"] {
        let space = Workspace::with_budget(BUDGET).unwrap();
        // Outputs go to a file once the budget's share for blocks is taken.
        let taken = if place == "file" { space.budget().ceiling(Purpose::Blocks) } else { 0 };
        let _taken = space.budget().try_reserve(Purpose::Blocks, taken);
        let mut group = criterion.benchmark_group(format!("{shape}/{place}"));
        for reducers in [1, 16, 2000] {
            let output = write(&space, pairs, reducers);
            let id = |step| BenchmarkId::new(step, reducers);
            group.throughput(Throughput::Bytes(output.bytes));
            group.bench_function(id("write"), |b| b.iter(|| write(&space, pairs, reducers)));
            group.bench_function(id("fetch"), |b| b.iter(|| fetch::<(K, V)>(&output, reducers)));
            group.bench_function(id("round_trip"), |b| {
                b.iter(|| fetch::<(K, V)>(&write(&space, pairs, reducers), reducers));
            });
        }
    }
}

fn main() {
    let brief = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100));
    let criterion = &mut brief.measurement_time(Duration::from_millis(400)).configure_from_args();
    let keys = |count: u64| (0..count).map(|n| stable_hash(&n));
    measure(criterion, "two_integers", &keys(1 << 20).map(|key| (key, key)).collect::<Vec<_>>());
    let word = |key: u64| format!("{:x}", key >> (key % 48));
    measure(criterion, "word_and_count", &keys(1 << 19).map(|key| (word(key), 1u64)).collect::<Vec<_>>());
    let filled = |count, len| keys(count).map(|key| (key, vec![7u8; len])).collect::<Vec<_>>();
    measure(criterion, "hundred_bytes", &filled(1 << 18, 92));
    measure(criterion, "kilobyte_value", &filled(1 << 14, 1000));
    criterion.final_summary();
}
