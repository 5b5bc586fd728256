//! Keeping records, moving them to and from the driver, and Pregel, which does both.

use std::{
    collections::HashMap,
    io::{Read, Seek, Write},
};

use firesteel::{
    Result,
    pregel::{Min, Pregel, Superstep},
    prelude::*,
    shuffle::codec,
};
use rayon::prelude::*;

use super::{Cases, Input, case};
use crate::{
    answer::{Answer, answer},
    plain::{Shards, answer_each, group, in_parallel, reduce, scan, shards_for},
    shapes::Field,
};

/// How many records a baseline encodes at a time.
const BLOCK_LEN: usize = 4096;

const SUPERSTEPS: u64 = 3;

pub fn main_paths<K: Field, V: Field>() -> Cases<(K, V)> {
    vec![
        case("cache", |i| persisted(i, StorageLevel::MemoryAndDisk), copied),
        case("collect", |i| Ok(scan(&i.records.collect()?, Answer::of)), collected),
    ]
}

pub fn for_two_shapes<K: Field>() -> Cases<(K, u64)> {
    vec![
        case("persist(MemorySerialized)", |i| persisted(i, StorageLevel::MemorySerialized), encoded),
        case("persist(Disk)", |i| persisted(i, StorageLevel::Disk), written),
        case("checkpoint", |i| answer(&i.records.checkpoint()?), written),
        case(
            "collect_as_map",
            |i| Ok(Answer::of(&i.others.collect_as_map()?)),
            |i| Answer::of(&i.others.iter().cloned().collect::<HashMap<_, _>>()),
        ),
        case(
            "to_local_iter",
            |i| i.records.to_local_iter().try_fold(Answer::default(), |answer, record| Ok(answer.with(record?))),
            |i| Answer::of(i.records.iter().cloned()),
        ),
    ]
}

pub fn for_numbers() -> Cases<(u64, u64)> {
    vec![
        case("persist(Memory)", |i| persisted(i, StorageLevel::Memory), copied),
        case("persist(MemoryAndDiskSerialized)", |i| persisted(i, StorageLevel::MemoryAndDiskSerialized), encoded),
        case(
            "parallelize",
            |i| answer(&i.records.context().parallelize(squares(i.layout.records))),
            |i| scan(&squares(i.layout.records), Answer::of),
        ),
        case(
            "broadcast",
            |i| {
                let squares = i.records.context().broadcast(squares(i.layout.keys()));
                answer(&i.records.map(move |(key, _)| squares[key as usize]))
            },
            |i| {
                let squares = squares(i.layout.keys());
                scan(&i.records, |part| Answer::of(part.iter().map(|(key, _)| squares[*key as usize])))
            },
        ),
        case("pregel", spread_labels, spread_labels_plainly),
    ]
}

fn squares(count: u64) -> Vec<u64> {
    (0..count).map(|n| n * n).collect()
}

/// Stores the records, and reads them back once.
fn persisted<K: Field, V: Field>(input: &Input<Rdd<(K, V)>>, level: StorageLevel) -> Result<Answer> {
    answer(&input.records.map(|pair| pair).persist(level))
}

fn copied<K: Field, V: Field>(input: &Input<Vec<(K, V)>>) -> Answer {
    scan(&input.records, |part| Answer::of(std::hint::black_box(&part.to_vec())))
}

fn collected<K: Field, V: Field>(input: &Input<Vec<(K, V)>>) -> Answer {
    scan(&input.records.par_iter().cloned().collect::<Vec<_>>(), Answer::of)
}

fn encode<K: Field>(pairs: &[(K, u64)]) -> impl Iterator<Item = Vec<u8>> {
    pairs.chunks(BLOCK_LEN).map(|block| codec::encode(block).expect("pairs encode"))
}

fn decode<K: Field>(answer: Answer, block: &[u8]) -> Answer {
    answer.then(Answer::of(codec::decode::<Vec<(K, u64)>>(block).expect("pairs decode")))
}

fn encoded<K: Field>(input: &Input<Vec<(K, u64)>>) -> Answer {
    scan(&input.records, |part| {
        Vec::from_iter(encode(part)).iter().map(Vec::as_slice).fold(<_>::default(), decode::<K>)
    })
}

fn written<K: Field>(input: &Input<Vec<(K, u64)>>) -> Answer {
    let through_a_file = |part| {
        let (mut file, mut block) = (tempfile::tempfile()?, Vec::new());
        let lengths = encode(part).map(|block| file.write_all(&block).map(|()| block.len()));
        let lengths = lengths.collect::<std::io::Result<Vec<_>>>()?;
        file.rewind()?;
        lengths.into_iter().try_fold(Answer::default(), |answer, length| {
            block.resize(length, 0);
            file.read_exact(&mut block).map(|()| decode::<K>(answer, &block))
        })
    };
    scan(&input.records, |part| through_a_file(part).expect("a temporary file can be written and read"))
}

/// Each pair is an edge. Each vertex takes the least label that it hears of, and passes it on.
fn spread_labels(input: &Input<Rdd<(u64, u64)>>) -> Result<Answer> {
    let keys = share(input.layout.keys());
    let vertices = input.records.map_values(move |to| to % *keys).group_by_key().map_values(|edges| (u64::MAX, edges));
    let pregel = Pregel::new().max_supersteps(SUPERSTEPS);
    let finished = pregel.run(&vertices, |id, (label, edges), offer, step: &mut Superstep<_, _>| {
        let Min(offer) = offer.unwrap_or(Min(*id));
        if offer < *label {
            *label = offer;
            edges.iter().for_each(|to| step.send(*to, Min(offer)));
        }
        step.vote_to_halt();
    })?;
    answer(&finished.vertices.map_values(|(label, _)| label))
}

/// Like the other baselines, it makes no use of the ids being dense.
fn spread_labels_plainly(input: &Input<Vec<(u64, u64)>>) -> Answer {
    struct Vertex {
        id: u64,
        label: u64,
        has_news: bool,
        edges: Vec<u64>,
    }

    let (keys, count) = (input.layout.keys(), shards_for(input.records.len()));
    let edges = Shards::of(&input.records, count, |&(from, to)| (from, to % keys));
    let vertex = |(id, edges)| Vertex { id, label: id, has_news: true, edges };
    let mut shards = in_parallel(count, &|shard| Vec::from_iter(group(edges.get(shard)).into_iter().map(vertex)));
    for _ in 1..SUPERSTEPS {
        let offers = Shards::of_parts(&shards, count, input.records.len(), |shards| {
            let senders = shards.iter().flatten().filter(|vertex| vertex.has_news);
            senders.flat_map(|vertex| vertex.edges.iter().map(|to| (*to, vertex.label)))
        });
        shards.par_iter_mut().enumerate().for_each(|(shard, vertices)| {
            let offers = reduce(offers.get(shard), u64::min);
            for vertex in vertices {
                let offer = offers.get(&vertex.id).filter(|offer| **offer < vertex.label);
                (vertex.has_news, vertex.label) = (offer.is_some(), *offer.unwrap_or(&vertex.label));
            }
        });
    }
    answer_each(count, |shard| Answer::of(shards[shard].iter().map(|vertex| (vertex.id, vertex.label))))
}
