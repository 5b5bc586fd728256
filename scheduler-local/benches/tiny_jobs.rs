//! What a job costs when its tasks do next to nothing.

use std::sync::Arc;

use criterion::{Criterion, criterion_group, criterion_main};
use firesteel_rdd_core::{Context, Settings};

fn tiny_jobs(criterion: &mut Criterion) {
    let settings = Settings::default();
    let runtime = firesteel_scheduler_local::start(&settings, 2, 1, Vec::new()).unwrap();
    let sc = Context::new(settings, Arc::new(runtime)).unwrap();
    let (one, eight) = (sc.range_with(0..8u64, 1), sc.range_with(0..8u64, 8));
    criterion.bench_function("one_task", |bencher| bencher.iter(|| one.count().unwrap()));
    criterion.bench_function("two_stages_of_eight_tasks", |bencher| {
        bencher.iter(|| eight.map(|n| (n, n)).reduce_by_key_with(8, |a, b| a + b).count().unwrap());
    });
}

criterion_group!(benches, tiny_jobs);
criterion_main!(benches);
