//! A word count on plain threads with this crate alone, in a budget far smaller than its table of words.

use std::thread;

use firesteel_shuffle::{
    Error, ExternalAggregator, Layout, MapOutput, Reduce, Result, Route, ShuffleWriter, Workspace, slices,
};

const LAYOUT: Layout = Layout { maps: 4, reducers: 2, is_sliced: true };

fn main() -> Result<()> {
    let space = &Workspace::with_budget(1 << 20)?;
    let outputs = &on_threads(LAYOUT.maps, |_| write_words(space))?;
    for (reducer, (words, uses)) in on_threads(LAYOUT.reducers, |n| count_words(space, outputs, n))?.iter().enumerate()
    {
        println!("reducer {reducer}: {words} different words, used {uses} times");
    }
    Ok(())
}

/// The map side: each word goes to the bucket that its hash picks.
fn write_words(space: &Workspace) -> Result<MapOutput> {
    let mut writer = ShuffleWriter::new(space, LAYOUT);
    for word in (0..200_000).map(|n| format!("word{n}")) {
        let route = Route::by_hash(&word, LAYOUT.reducers);
        writer.write(&(word, 1u64), route)?;
    }
    writer.finish()
}

/// The reduce side: one bucket of every output, summed a slice at a time.
fn count_words(space: &Workspace, outputs: &[MapOutput], reducer: usize) -> Result<(u64, u64)> {
    let mut bucket = Vec::new();
    for output in outputs {
        bucket.extend(output.bucket(reducer)?);
    }
    let add = Reduce(|a: u64, b: u64| a + b);
    let (mut counts, mut words, mut uses) = (ExternalAggregator::new(space, &add), 0, 0);
    for [slice] in slices(space, [bucket]) {
        counts.insert_slice(&slice)?;
        counts.drain(|(_, count): (String, u64)| {
            (words, uses) = (words + 1, uses + count);
            Ok::<_, Error>(())
        })?;
    }
    Ok((words, uses))
}

fn on_threads<R: Send>(count: usize, work: impl Fn(usize) -> Result<R> + Send + Copy) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no thread panics")).collect()
    })
}
