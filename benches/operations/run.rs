//! Timing cases on one shape of record: first the baselines, and then each backend.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use firesteel::{Data, Master, Portable, share};
use rayon::prelude::*;

use crate::{
    answer::Answer,
    cases::{Case, Input},
    report::{Report, Row},
    shapes::{Layout, Spread},
};

/// Times every operation beside plain Rust, and checks that the two agree.
#[derive(clap::Parser)]
pub struct Options {
    /// How many records each operation reads
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(100..=1 << 30))]
    records: u64,
    /// Only operations whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    operations: Vec<String>,
    /// Only shapes whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    shapes: Vec<String>,
    /// The backends, each as FIRESTEEL_MASTER would name it
    #[arg(long, num_args = 1.., default_values = ["local", "local-cluster"])]
    backends: Vec<Master>,
    /// A case runs up to five times, until its number of runs times the milliseconds that they took is past this
    #[arg(long, default_value_t = 1500)]
    patience: u64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

pub struct Bench {
    options: Options,
    report: Report,
}

impl Bench {
    pub fn new(options: Options) -> Self {
        Self { report: Report::start(&options.backends), options }
    }

    /// Times those of `cases` that are asked for, on the records that `make` makes of ids and seeds.
    pub fn run<T: Data>(
        &mut self,
        shape: &'static str,
        spread: Spread,
        make: impl Fn(u64, u64) -> T + Portable + Copy,
        mut cases: Vec<Case<T>>,
    ) -> Result<()> {
        let Options { records, operations, shapes, backends, .. } = &self.options;
        cases.retain(|case| is_among(case.operation, operations) && is_among(shape, shapes));
        if cases.is_empty() {
            return Ok(());
        }
        let layout = Layout { spread, records: *records };
        let record = move |(id, seed)| make(id, seed);

        let vectors = Input {
            records: (0..*records as usize).into_par_iter().map(|index| record(layout.draw(index as u64))).collect(),
            others: layout.others().into_par_iter().map(|index| record(layout.draw_other(index))).collect(),
            layout,
        };
        let (mut rows, mut expected) = (Vec::new(), Vec::new());
        for Case { operation, plain, .. } in &cases {
            let (plain, answer) = self.time(&|| Ok(plain(&vectors)))?;
            rows.push(Row { operation, shape, plain, ours: Vec::new() });
            expected.push(answer);
        }
        drop(vectors);

        for backend in backends {
            let sc = firesteel::builder().master(backend).strict().build()?;
            let (first, second) = (share(layout), share(layout));
            let rdds = Input {
                records: sc.range(0..*records).map(move |index| record(first.draw(index))).cache(),
                others: sc.range(layout.others()).map(move |index| record(second.draw_other(index))).cache(),
                layout,
            };
            rdds.records.union(&rdds.others).count()?;
            for ((case, row), expected) in cases.iter().zip(&mut rows).zip(&expected) {
                let name = format!("{} of {shape} on {backend}", case.operation);
                let (time, answer) = self.time(&|| (case.ours)(&rdds)).context(name.clone())?;
                ensure!(answer.agrees_with(*expected), "{name} gave {answer:?}, but plain Rust gave {expected:?}");
                row.ours.push(time);
            }
        }
        rows.into_iter().for_each(|row| self.report.add(row));
        Ok(())
    }

    /// The best time of a few, and the last answer. A first run may pay far more for fresh pages than for its work, so
    /// all but the longest cases get a second.
    fn time(&self, case: &dyn Fn() -> firesteel::Result<Answer>) -> Result<(Duration, Answer)> {
        let (patience, mut times) = (Duration::from_millis(self.options.patience), Vec::new());
        loop {
            let start = Instant::now();
            let answer = case()?;
            times.push(start.elapsed());
            if times.len() == 5 || times.iter().sum::<Duration>() * times.len() as u32 > patience {
                return Ok((times.into_iter().min().unwrap_or_default(), answer));
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        ensure!(!self.report.is_empty(), "no case matches the filters");
        self.report.summarize();
        Ok(())
    }
}

fn is_among(name: &str, filters: &[String]) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}
