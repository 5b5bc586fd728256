//! Learns tastes from ratings by alternating least squares: fits each user to the movies' factors, then each movie to
//! the users', and so on. The side that is held still is broadcast.

use std::{array::from_fn, collections::HashMap};

use firesteel::{Broadcast, prelude::*};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

const USERS: u64 = 500;
const MOVIES: u64 = 200;
const RANK: usize = 4;
const REGULARIZATION: f64 = 0.01;

type Factors = [f64; RANK];
type Side = Broadcast<HashMap<u64, Factors>>;

fn main() -> firesteel::Result<()> {
    let sc = firesteel::context()?;
    let pairs = sc.range(0..USERS).cartesian(&sc.range(USERS..USERS + MOVIES)).sample(0.2, 1);
    let ratings = pairs.map(|(user, movie)| (user, movie, dot(&random_factors(user), &random_factors(movie)))).cache();
    let by_user = ratings.map(|(user, movie, rating)| (user, (movie, rating))).group_by_key().cache();
    let by_movie = ratings.map(|(user, movie, rating)| (movie, (user, rating))).group_by_key().cache();

    let mut movies: Side = sc.broadcast((USERS..USERS + MOVIES).map(|movie| (movie, random_factors(!movie))).collect());
    for round in 1..=10 {
        let users = fit_all(&by_user, &movies)?;
        movies = fit_all(&by_movie, &users)?;
        let errors = ratings.map(capture!(users, movies => |(user, movie, rating)| {
            (dot(&users[&user], &movies[&movie]) - rating).powi(2)
        }));
        println!("round {round}: root mean square error {:.4}", errors.mean()?.unwrap_or(0.0).sqrt());
    }
    Ok(())
}

fn fit_all(ratings: &Rdd<(u64, Vec<(u64, f64)>)>, others: &Side) -> firesteel::Result<Side> {
    let fitted = ratings.map_values(capture!(others => |ratings| fit(&ratings, others)));
    Ok(ratings.context().broadcast(fitted.collect_as_map()?))
}

/// Solves the normal equations by Gauss-Jordan elimination. They are positive definite, so no pivot is zero.
fn fit(ratings: &[(u64, f64)], others: &HashMap<u64, Factors>) -> Factors {
    let mut rows: [(Factors, f64); RANK] = from_fn(|i| (from_fn(|j| if i == j { REGULARIZATION } else { 0.0 }), 0.0));
    let add_scaled = |row: &mut (Factors, f64), scale: f64, other: (Factors, f64)| {
        *row = (from_fn(|j| row.0[j] + scale * other.0[j]), row.1 + scale * other.1);
    };
    for (other, rating) in ratings {
        let x = others[other];
        (0..RANK).for_each(|i| add_scaled(&mut rows[i], x[i], (x, *rating)));
    }
    for pivot in 0..RANK {
        for i in (0..RANK).filter(|i| *i != pivot) {
            let (scale, pivot_row) = (-rows[i].0[pivot] / rows[pivot].0[pivot], rows[pivot]);
            add_scaled(&mut rows[i], scale, pivot_row);
        }
    }
    from_fn(|i| rows[i].1 / rows[i].0[i])
}

fn random_factors(seed: u64) -> Factors {
    SmallRng::seed_from_u64(seed).random()
}

fn dot(a: &Factors, b: &Factors) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
