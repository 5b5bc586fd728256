//! Timing one piece of work as plain code and on each backend, and printing its row.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use firesteel::Context;

/// Work is repeated until it has taken this long, and the best time is kept.
const ENOUGH: Duration = Duration::from_millis(200);

/// Who does the work.
pub enum Runner {
    Plain,
    Firesteel(Context),
}

pub struct Table {
    pub threads: u64,
    pub runners: [(&'static str, Runner); 3],
}

impl Table {
    pub fn new() -> Result<Self> {
        let threads = thread::available_parallelism()?.get() as u64;
        let start = |master: String| firesteel::builder().master(master).build().map(Runner::Firesteel);
        let runners = [
            ("plain", Runner::Plain),
            ("local", start(format!("local[{threads}]"))?),
            ("cluster", start(format!("local-cluster[{threads},1]"))?),
        ];
        println!("| Case | Records | Plain, ms | Local, ms | Ratio | Cluster, ms | Ratio |");
        println!("|---|--:|--:|--:|--:|--:|--:|");
        Ok(Self { threads, runners })
    }

    /// Runs `work` on every thread, with the thread's number, and adds up what it returns.
    pub fn on_threads(&self, work: impl Fn(u64) -> Result<u64> + Sync) -> Result<u64> {
        thread::scope(|scope| {
            let work = &work;
            let threads = Vec::from_iter((0..self.threads).map(|number| scope.spawn(move || work(number))));
            threads.into_iter().map(|thread| thread.join().expect("the plain code does not panic")).sum()
        })
    }

    /// `prepare` is not timed. Both get the runner's name, and `work` must return `expected`.
    pub fn row(
        &self,
        case: &str,
        records: u64,
        expected: u64,
        prepare: &dyn Fn(&str),
        work: &dyn Fn(&str, &Runner) -> Result<u64>,
    ) -> Result<()> {
        let mut best = [f64::MAX; 3];
        for ((name, runner), best) in self.runners.iter().zip(&mut best) {
            let first_start = Instant::now();
            while first_start.elapsed() < ENOUGH {
                prepare(name);
                let start = Instant::now();
                let answer = work(name, runner)?;
                *best = best.min(start.elapsed().as_secs_f64() * 1e3);
                ensure!(answer == expected, "{case}: {name} gave {answer}, not {expected}");
            }
        }
        let [plain, local, cluster] = best;
        let digits = if plain < 10.0 { 2 } else { 0 };
        let with_ratio = |time: f64| format!("{time:.digits$} | {:.2}", time / plain);
        println!("| {case} | {records} | {plain:.digits$} | {} | {} |", with_ratio(local), with_ratio(cluster));
        Ok(())
    }
}
