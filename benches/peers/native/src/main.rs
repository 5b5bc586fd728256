//! The suite on two native peers: `native-peers renoir|by-hand WORKLOAD SCALE SEED WORDS REPEATS`.

mod by_hand;
mod common;
mod on_renoir;

use std::time::Instant;

use common::Input;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [engine, workload, scale, seed, words, repeats] = &args[..] else {
        panic!("usage: native-peers renoir|by-hand WORKLOAD SCALE SEED WORDS REPEATS");
    };
    let input = Input {
        scale: scale.parse().expect("SCALE is a number"),
        seed: seed.parse().expect("SEED is an integer"),
        words: words.into(),
    };
    let run = if engine == "renoir" { on_renoir::run } else { by_hand::run };
    for _ in 0..repeats.parse::<u32>().expect("REPEATS is an integer") {
        let start = Instant::now();
        let Some(checksum) = run(workload, &input) else { return };
        let seconds = start.elapsed().as_secs_f64();
        println!(r#"{{"seconds": {seconds}, "checksum": {}}}"#, checksum as i64);
    }
}
