//! Finds a plane between two clouds of points by gradient descent. The points are cached, and each step is one job.

use std::array::from_fn;

use firesteel::prelude::*;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

const POINTS: u64 = 100_000;
const STEPS: usize = 20;

type Vector = [f64; 10];

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let points = sc.range(0..POINTS).map(labelled_point).cache();

    let mut weights = Vector::default();
    for _ in 0..STEPS {
        let gradient = points.aggregate(
            Vector::default(),
            capture!(weights => |gradient, (label, x)| {
                let chance = 1.0 / (1.0 + (-label * dot(&weights, x)).exp());
                add_scaled(gradient, (chance - 1.0) * label, x);
            }),
            |total, gradient| add_scaled(total, 1.0, &gradient),
        )?;
        add_scaled(&mut weights, -1.0 / POINTS as f64, &gradient);
    }

    let right = points.filter(capture!(weights => |(label, x)| label * dot(&weights, x) > 0.0)).count()?;
    println!("weights: {weights:.2?}\naccuracy: {:.3}", right as f64 / POINTS as f64);
    Ok(())
}

/// A label of 1 or -1, and a point in that label's cloud.
fn labelled_point(index: u64) -> (f64, Vector) {
    let (label, mut random) = (if index.is_multiple_of(2) { 1.0 } else { -1.0 }, SmallRng::seed_from_u64(index));
    (label, from_fn(|_| 0.4 * label + random.random_range(-1.0..1.0)))
}

fn dot(a: &Vector, b: &Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(total: &mut Vector, scale: f64, x: &Vector) {
    total.iter_mut().zip(x).for_each(|(total, x)| *total += scale * x);
}
