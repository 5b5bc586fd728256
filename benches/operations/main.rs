//! Times every operation beside plain Rust, and checks that the two agree. See `docs/operations-speed.md`.
//!
//! `cargo bench --features cluster --bench operations -- --help`

mod answer;
mod cases;
mod plain;
mod report;
mod run;
mod shapes;

use clap::Parser;

use crate::{
    run::{Bench, Options},
    shapes::Spread::{Even, Few, Presorted, Skewed},
};

fn main() -> anyhow::Result<()> {
    let mut bench = Bench::new(Options::parse());
    bench.run("scalars", Even, shapes::scalar, cases::for_scalars())?;
    bench.run("numbers", Even, shapes::numbers, cases::for_numbers())?;
    bench.run("few-keys", Few, shapes::numbers, cases::for_few_keys())?;
    bench.run("skewed", Skewed, shapes::numbers, cases::for_every_shape())?;
    bench.run("presorted", Presorted, shapes::numbers, cases::for_every_shape())?;
    bench.run("strings", Even, shapes::string_key, cases::for_strings())?;
    bench.run("long-keys", Even, shapes::long_key, cases::for_every_shape())?;
    bench.run("nested", Even, shapes::nested, cases::for_every_shape())?;
    bench.run("bytes", Even, shapes::bytes, cases::for_every_shape())?;
    bench.finish()
}
