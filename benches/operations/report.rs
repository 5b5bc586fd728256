//! The times, as Markdown.

use std::time::Duration;

use firesteel::Master;

/// An operation that takes longer than this many times its baseline is named in the summary.
const MOST_RATIO: f64 = 3.0;

pub struct Row {
    pub operation: &'static str,
    pub shape: &'static str,
    pub plain: Duration,
    /// A time for each backend.
    pub ours: Vec<Duration>,
}

impl Row {
    fn ratio(&self, backend: usize) -> f64 {
        self.ours[backend].div_duration_f64(self.plain)
    }
}

pub struct Report {
    backends: Vec<Master>,
    rows: Vec<Row>,
}

impl Report {
    /// Prints the head of the table.
    pub fn start(backends: &[Master]) -> Self {
        let columns: String = backends.iter().map(|backend| format!(" `{backend}`, ms | Ratio |")).collect();
        println!("| Operation | Shape | Plain Rust, ms |{columns}");
        println!("|---|---|--:|{}", "--:|--:|".repeat(backends.len()));
        Self { backends: backends.to_vec(), rows: Vec::new() }
    }

    /// Prints a row.
    pub fn add(&mut self, row: Row) {
        print!("| {} | {} | {} |", row.operation, row.shape, milliseconds(row.plain));
        for (backend, time) in row.ours.iter().enumerate() {
            print!(" {} | {:.1} |", milliseconds(*time), row.ratio(backend));
        }
        println!();
        self.rows.push(row);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Prints each backend's mean ratio, and the cases in which it is far behind, worst first.
    pub fn summarize(mut self) {
        for (backend, name) in self.backends.iter().enumerate() {
            self.rows.sort_by(|a, b| b.ratio(backend).total_cmp(&a.ratio(backend)));
            let cases = self.rows.len();
            let mean = (self.rows.iter().map(|row| row.ratio(backend).ln()).sum::<f64>() / cases as f64).exp();
            let behind = &self.rows[..self.rows.partition_point(|row| row.ratio(backend) > MOST_RATIO)];
            println!("\n`{name}` takes {mean:.2}x the time of plain Rust, as a geometric mean of {cases} cases.");
            println!("It takes over {MOST_RATIO}x in {}.\n", behind.len());
            behind.iter().for_each(|row| println!("- {} of {}: {:.1}x", row.operation, row.shape, row.ratio(backend)));
        }
    }
}

/// To three figures, or the nearest microsecond.
fn milliseconds(time: Duration) -> String {
    let milliseconds = time.as_secs_f64() * 1e3;
    let decimals = (2.0 - milliseconds.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{milliseconds:.decimals$}")
}
