//! Squares some numbers, pairs each with each of three others, and sums by key.
//!
//! `cargo run --release --example cartesian_reduce`

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let squares = sc.parallelize([1, 2, 3]).map(|x| x * x);
    let sums = squares.cartesian(&sc.parallelize([4, 5, 6])).reduce_by_key(|a, b| a + b);

    let mut pairs = sums.collect()?;
    pairs.sort();
    let pairs: Vec<_> = pairs.iter().map(|(key, sum)| format!("({key},{sum})")).collect();
    println!("{}", pairs.join(", "));
    println!("{}", sums.to_debug_string());
    Ok(())
}
