//! Random samples. The two programs draw differently, so only the sizes of their samples are compared.

use std::{hint::black_box, iter::repeat_n};

use foldhash::HashMap;
use rand::{
    RngExt, SeedableRng,
    rngs::Xoshiro256PlusPlus as Generator,
    seq::{IndexedRandom, index},
};
use rand_distr::Poisson;

use super::{Cases, case};
use crate::{
    answer::{Answer, answer},
    plain::scan_from,
    shapes::View,
};

pub fn for_scalars() -> Cases<u64> {
    vec![
        case(
            "sample",
            |i| answer(&i.records.sample(0.1, 7)).map(Answer::drawn),
            |i| draw(&i.records, |_, generator| usize::from(generator.random_bool(0.1))),
        ),
        case(
            "sample_with_replacement",
            |i| answer(&i.records.sample_with_replacement(0.5, 7)).map(Answer::drawn),
            |i| {
                let copies = poisson(0.5);
                draw(&i.records, |_, generator| generator.sample(copies) as usize)
            },
        ),
        case(
            "random_split",
            |i| answer(&i.records.context().union(i.records.random_split(&[0.8, 0.2], 7))),
            |i| {
                let part = |is_first: bool| {
                    scan_from(&i.records, |start, part| {
                        let mut generator = Generator::seed_from_u64(start as u64);
                        Answer::of(part.iter().filter(|_| generator.random_bool(0.8) == is_first))
                    })
                };
                part(true).then(part(false))
            },
        ),
        case(
            "take_sample",
            |i| Ok(Answer::of(i.records.take_sample(i.layout.records as usize / 10, 7)?).drawn()),
            |i| {
                let positions = index::sample(&mut Generator::seed_from_u64(7), i.records.len(), i.records.len() / 10);
                black_box(Answer::of(positions.into_iter().map(|position| i.records[position]))).drawn()
            },
        ),
        case(
            "take_sample_with_replacement",
            |i| Ok(Answer::of(i.records.take_sample_with_replacement(i.layout.records as usize / 10, 7)?).drawn()),
            |i| {
                let mut generator = Generator::seed_from_u64(7);
                black_box(Answer::of((0..i.records.len() / 10).map(|_| i.records.choose(&mut generator)))).drawn()
            },
        ),
    ]
}

pub fn for_few_keys() -> Cases<(u64, u64)> {
    vec![
        case(
            "sample_by_key",
            |i| answer(&i.records.sample_by_key(fractions(), 7)).map(Answer::drawn),
            |i| {
                let fractions: HashMap<_, _> = fractions().collect();
                draw(&i.records, |(key, _), generator| usize::from(generator.random_bool(fractions[key])))
            },
        ),
        case(
            "sample_by_key_with_replacement",
            |i| answer(&i.records.sample_by_key_with_replacement(fractions(), 7)).map(Answer::drawn),
            |i| {
                let copies: HashMap<_, _> = fractions().map(|(key, mean)| (key, poisson(mean))).collect();
                draw(&i.records, |(key, _), generator| generator.sample(copies[key]) as usize)
            },
        ),
    ]
}

fn fractions() -> impl Iterator<Item = (u64, f64)> {
    (0..1000).map(|key| (key, (key % 9 + 1) as f64 / 10.0))
}

fn poisson(mean: f64) -> Poisson<f64> {
    Poisson::new(mean).expect("the mean is positive")
}

fn draw<T: View>(records: &[T], copies: impl Fn(&T, &mut Generator) -> usize + Sync) -> Answer {
    let answer = scan_from(records, |start, part| {
        let mut generator = Generator::seed_from_u64(start as u64);
        Answer::of(part.iter().flat_map(|record| repeat_n(record, copies(record, &mut generator))))
    });
    answer.drawn()
}
