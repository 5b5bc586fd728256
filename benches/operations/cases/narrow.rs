//! Sources, and transformations that need no shuffle.

use std::{
    io::{BufRead, BufReader, BufWriter, Write},
    process::{Command, Stdio},
};

use super::{Cases, Input, case};
use crate::{
    answer::{Answer, answer, fold},
    plain::{answer_each, map_parts, scan, scan_from},
    shapes::Field,
};

pub fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    vec![
        case("map", |i| answer(&i.records.map(halve)), halved),
        case("map_partitions", |i| answer(&i.records.map_partitions(|pairs| pairs.map(halve))), halved),
        case("filter", |i| answer(&i.records.filter(is_even)), evens),
        case(
            "zip",
            |i| answer(&i.records.zip(&i.records)),
            |i| scan(&i.records, |part| Answer::of(part.iter().cloned().zip(part.iter().cloned()))),
        ),
        case(
            "glom",
            |i| answer(&i.records.glom().flatten()),
            |i| scan(&i.records, |part| Answer::of(std::hint::black_box(part.to_vec()))),
        ),
    ]
}

pub fn for_numbers() -> Cases<(u64, u64)> {
    let doubled = |i: &Input<Vec<_>>| scan(&i.records, |part| Answer::of(part.iter().copied().flat_map(double)));
    vec![
        case("try_map", |i| answer(&i.records.try_map(|pair| Ok(halve(pair)))), halved),
        case("map_init", |i| answer(&i.records.map_init(|| (), |(), pair| halve(pair))), halved),
        case("try_map_init", |i| answer(&i.records.try_map_init(|| Ok(()), |(), pair| Ok(halve(pair)))), halved),
        case("map_values", |i| answer(&i.records.map_values(|n| n / 2)), halved),
        case("try_map_values", |i| answer(&i.records.try_map_values(|n| Ok(n / 2))), halved),
        case("keys", |i| answer(&i.records.keys()), |i| scan(&i.records, |part| Answer::of(part.iter().map(|p| p.0)))),
        case(
            "values",
            |i| answer(&i.records.values()),
            |i| scan(&i.records, |part| Answer::of(part.iter().map(|p| p.1))),
        ),
        case("try_filter", |i| answer(&i.records.try_filter(|pair| Ok(is_even(pair)))), evens),
        case("filter_map", |i| answer(&i.records.filter_map(|pair| Some(pair).filter(is_even))), evens),
        case("try_filter_map", |i| answer(&i.records.try_filter_map(|pair| Ok(Some(pair).filter(is_even)))), evens),
        case("flat_map", |i| answer(&i.records.flat_map(double)), doubled),
        case("try_flat_map", |i| answer(&i.records.try_flat_map(|pair| Ok(double(pair).map(anyhow::Ok)))), doubled),
        case("flat_map_values", |i| answer(&i.records.flat_map_values(|n| [n, n / 2])), doubled),
        case(
            "try_flat_map_values",
            |i| answer(&i.records.try_flat_map_values(|n| Ok([n, n / 2].map(anyhow::Ok)))),
            doubled,
        ),
        case(
            "try_flat_map_into",
            |i| {
                answer(&i.records.try_flat_map_into(|pair, out| {
                    out.extend(double(pair));
                    Ok(())
                }))
            },
            doubled,
        ),
        case("flat_map_into", |i| answer(&i.records.flat_map_into(|pair, out| out.extend(double(pair)))), doubled),
        case(
            "try_map_partitions",
            |i| answer(&i.records.try_map_partitions(|pairs| Ok(pairs.map(halve).map(anyhow::Ok)))),
            halved,
        ),
        case(
            "map_partitions_preserving",
            |i| answer(&i.records.map_partitions_preserving(|_, pairs| pairs.map(halve))),
            halved,
        ),
    ]
}

pub fn for_strings() -> Cases<(String, u64)> {
    vec![case(
        "flat_map_into",
        |i| answer(&i.records.flat_map_into(|(name, _), out| out.extend(name.split('-').map(str::to_owned)))),
        |i| scan(&i.records, |part| Answer::of(part.iter().flat_map(|(name, _)| name.split('-').map(str::to_owned)))),
    )]
}

pub fn for_scalars() -> Cases<u64> {
    let unchanged = |i: &Input<Vec<u64>>| scan(&i.records, Answer::of);
    vec![
        case(
            "range",
            |i| answer(&i.records.context().range(0..i.layout.records)),
            |i| scan_from(&i.records, |start, part| Answer::of(start as u64..(start + part.len()) as u64)),
        ),
        case("inspect", |i| answer(&i.records.inspect(|n| assert!(*n < 1 << 32))), unchanged),
        case("coalesce", |i| answer(&i.records.coalesce(1)), |i| Answer::of(&i.records)),
        case(
            "key_by",
            |i| answer(&i.records.key_by(|n| n % 64)),
            |i| scan(&i.records, |part| Answer::of(part.iter().map(|n| (n % 64, n)))),
        ),
        case(
            "union",
            |i| answer(&i.records.union(&i.others)),
            |i| scan(&i.records, Answer::of).then(scan(&i.others, Answer::of)),
        ),
        case(
            "cartesian",
            |i| {
                let side = i.records.context().range(0..i.layout.records.isqrt());
                answer(&side.cartesian(&side))
            },
            |i| {
                let side = Vec::from_iter(0..i.layout.records.isqrt());
                scan(&side, |part| Answer::of(part.iter().flat_map(|a| side.iter().map(move |b| (a, b)))))
            },
        ),
        case(
            "zip_partitions",
            |i| answer(&i.records.zip_partitions(&i.records, |a, b| a.zip(b))),
            |i| scan(&i.records, |part| Answer::of(part.iter().zip(part))),
        ),
        case(
            "zip_partitions3",
            |i| answer(&i.records.zip_partitions3(&i.records, &i.records, |a, b, c| a.zip(b).zip(c))),
            |i| scan(&i.records, |part| Answer::of(part.iter().zip(part).zip(part))),
        ),
        case(
            "zip_with_index",
            |i| answer(&i.records.zip_with_index()),
            |i| scan_from(&i.records, |start, part| Answer::of(part.iter().zip(start as u64..))),
        ),
        case(
            "zip_with_unique_id",
            |i| fold(&i.records.zip_with_unique_id(), |answer, (n, _)| answer.with(n)),
            unchanged,
        ),
        case(
            "repartition",
            |i| answer(&i.records.repartition(16)),
            |i| {
                let parts = map_parts(&i.records, |_, part| {
                    let mut hands: Vec<_> = (0..16).map(|_| Vec::with_capacity(part.len() / 16 + 1)).collect();
                    part.iter().enumerate().for_each(|(index, n)| hands[index % 16].push(*n));
                    hands
                });
                answer_each(16, |hand| Answer::of(parts.iter().flat_map(|hands| &hands[hand])))
            },
        ),
        case("pipe", |i| answer(&i.records.pipe(["cat"])), |i| scan(&i.records, through_cat)),
    ]
}

fn halve<K>((key, n): (K, u64)) -> (K, u64) {
    (key, n / 2)
}

fn halved<K: Field>(input: &Input<Vec<(K, u64)>>) -> Answer {
    scan(&input.records, |part| Answer::of(part.iter().cloned().map(halve)))
}

fn double(pair: (u64, u64)) -> [(u64, u64); 2] {
    [pair, halve(pair)]
}

/// True of half of the records, at random.
fn is_even<K>((_, n): &(K, u64)) -> bool {
    n % 2 == 0
}

fn evens<K: Field>(input: &Input<Vec<(K, u64)>>) -> Answer {
    scan(&input.records, |part| Answer::of(part.iter().filter(|pair| is_even(pair))))
}

fn through_cat(numbers: &[u64]) -> Answer {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("cat starts");
    let (input, output) = cat.stdin.take().zip(cat.stdout.take()).expect("both are piped");
    let answer = std::thread::scope(|scope| {
        let mut input = BufWriter::with_capacity(32 << 10, input);
        scope.spawn(move || numbers.iter().try_for_each(|n| writeln!(input, "{n}")));
        Answer::of(BufReader::with_capacity(32 << 10, output).lines().map_while(Result::ok))
    });
    cat.wait().expect("cat ends");
    answer
}
