//! The writers and external algorithms against plain collections, from budgets that hold everything down to budgets
//! that hold almost nothing.

use std::{
    assert_matches,
    collections::BTreeMap,
    fs,
    hash::{Hash, Hasher},
    path::PathBuf,
};

use firesteel_shuffle::*;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde::{Deserialize, Serialize};

/// A key whose hash may have only one value, or only a few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Clashing {
    key: u32,
    hashes: u32,
}

impl Hash for Clashing {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.key % self.hashes).hash(state);
    }
}

type Pair = (Clashing, String);

fn pairs(most: usize, hashes: u32) -> impl Strategy<Value = Vec<Pair>> {
    let pair =
        move |keys| (0..keys, 0..40usize).prop_map(move |(key, len)| (Clashing { key, hashes }, "x".repeat(len)));
    prop_oneof![Just(2u32), Just(40), Just(5000)].prop_flat_map(move |keys| vec(pair(keys), 0..most))
}

fn hashes() -> impl Strategy<Value = u32> {
    prop_oneof![Just(1), Just(7), Just(u32::MAX), Just(u32::MAX)]
}

fn budget() -> impl Strategy<Value = u64> {
    prop_oneof![Just(1 << 10), Just(8 << 10), Just(64 << 10), Just(1 << 30)]
}

fn sorted<T: Ord>(mut records: Vec<T>) -> Vec<T> {
    records.sort();
    records
}

fn collect<T>(produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()>) -> Vec<T> {
    let mut records = Vec::new();
    produce(&mut |record| {
        records.push(record);
        Ok(())
    })
    .unwrap();
    records
}

fn grouped(pairs: &[Pair]) -> Vec<(Clashing, Vec<String>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.iter().for_each(|(key, value)| groups.entry(*key).or_default().push(value.clone()));
    groups.into_iter().map(|(key, values)| (key, sorted(values))).collect()
}

fn tidied(groups: Vec<(Clashing, Vec<String>)>) -> Vec<(Clashing, Vec<String>)> {
    sorted(groups.into_iter().map(|(key, values)| (key, sorted(values))).collect())
}

fn write<K: Record + Hash, V: Record>(space: &Workspace, pairs: &[(K, V)], maps: usize, reducers: usize) -> MapOutput {
    let mut writer = ShuffleWriter::new(space, Layout { maps, reducers, is_sliced: true });
    pairs.iter().for_each(|pair| writer.write(pair, Route::by_hash(&pair.0, reducers)).unwrap());
    writer.finish().unwrap()
}

fn write_combined(space: &Workspace, mut pairs: Vec<Pair>, reducers: usize) -> MapOutput {
    let locate = |_: &Clashing, hash| Ok::<_, Error>(hash_partition(hash, reducers));
    let mut writer = CombiningWriter::new(space, Layout { maps: 1, reducers, is_sliced: true }, &Group, locate);
    while !pairs.is_empty() {
        writer.write_all(&mut pairs.split_off(pairs.len().saturating_sub(7))).unwrap();
    }
    writer.finish().unwrap()
}

fn side<'a>(space: &Workspace, pairs: &'a [Pair], is_stream: bool) -> JoinSide<'a, Pair, Error> {
    match is_stream {
        true => JoinSide::Stream(Box::new(|visit| pairs.chunks(7).try_for_each(|few| visit(&mut few.to_vec())))),
        false => JoinSide::Bucket(write(space, pairs, 1, 1).bucket(0).unwrap()),
    }
}

fn files(space: &Workspace) -> Vec<PathBuf> {
    let entries = space.scratch().folders().flat_map(|folder| fs::read_dir(folder).unwrap());
    entries.map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("owner.lock")).collect()
}

fn assert_nothing_is_left(space: &Workspace) {
    assert_eq!((space.budget().used(), files(space)), (0, vec![]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn aggregating_agrees_with_a_map(pairs in hashes().prop_flat_map(|hashes| pairs(400, hashes)), budget in budget()) {
        let space = Workspace::with_budget(budget)?;
        let mut table = ExternalAggregator::new(&space, &Group);
        pairs.iter().cloned().try_for_each(|(key, value)| table.insert(key, value))?;
        prop_assert_eq!(tidied(collect(|emit| table.drain(emit))), grouped(&pairs));
        prop_assert!(budget > 1 << 10 || pairs.len() < 100 || space.spilled().records > 0);
        drop(table);
        assert_nothing_is_left(&space);
    }

    #[test]
    fn a_combining_shuffle_agrees_with_a_map_and_its_fingerprint_ignores_order_and_spills(
        pairs in hashes().prop_flat_map(|hashes| pairs(400, hashes)),
        budget in budget(),
        reducers in 1..5usize,
    ) {
        let space = Workspace::with_budget(budget)?;
        let output = write_combined(&space, pairs.clone(), reducers);
        let mut table = ExternalAggregator::<Clashing, String, _>::new(&space, &Group);
        let mut groups = Vec::new();
        for [slice] in (0..reducers).flat_map(|reducer| slices(&space, [output.bucket(reducer).unwrap()])) {
            table.insert_slice(&slice)?;
            groups.extend(collect(|emit| table.drain(emit)));
        }
        prop_assert_eq!(tidied(groups), grouped(&pairs));

        let roomy = Workspace::with_budget(1 << 30)?;
        let mut reordered = sorted(pairs.clone());
        prop_assert_eq!(write_combined(&roomy, reordered.clone(), reducers).fingerprint, output.fingerprint);
        prop_assert_eq!(write(&roomy, &reordered, 1, reducers).fingerprint, write(&space, &pairs, 1, reducers).fingerprint);
        if let Some((_, value)) = reordered.first_mut() {
            value.push('!');
            prop_assert_ne!(write(&roomy, &reordered, 1, reducers).fingerprint, write(&roomy, &pairs, 1, reducers).fingerprint);
            prop_assert_ne!(write_combined(&roomy, reordered, reducers).fingerprint, output.fingerprint);
        }
    }

    #[test]
    fn every_join_agrees_with_nested_loops(
        (left, right) in hashes().prop_flat_map(|hashes| (pairs(150, hashes), pairs(150, hashes))),
        (matched, left_only, right_only, is_left_a_stream, is_right_a_stream) in any::<(bool, bool, bool, bool, bool)>(),
        budget in budget(),
    ) {
        let mut expected = Vec::new();
        for (key, v) in &left {
            let matches: Vec<_> = right.iter().filter(|(other, _)| other == key).collect();
            expected.extend(matches.iter().filter(|_| matched).map(|(_, w)| (*key, Some(v.clone()), Some(w.clone()))));
            expected.extend((left_only && matches.is_empty()).then(|| (*key, Some(v.clone()), None)));
        }
        let unmatched = right.iter().filter(|(key, _)| right_only && left.iter().all(|(other, _)| other != key));
        expected.extend(unmatched.map(|(key, w)| (*key, None, Some(w.clone()))));

        let space = Workspace::with_budget(budget)?;
        let (left, right) = (side(&space, &left, is_left_a_stream), side(&space, &right, is_right_a_stream));
        let kind = JoinKind { matched, left_only, right_only };
        let rows = collect(|emit| join(&space, kind, left, right, |key, v, w| emit((key, v, w))));
        prop_assert_eq!(sorted(rows), sorted(expected));
        assert_nothing_is_left(&space);
    }

    #[test]
    fn sorting_and_replaying_agree_with_a_vector(pairs in pairs(1000, 1), budget in budget()) {
        let space = Workspace::with_budget(budget)?;
        let mut sorter = ExternalSorter::new(&space, Pair::cmp);
        pairs.iter().cloned().try_for_each(|pair| sorter.insert(pair))?;
        prop_assert_eq!(collect(|emit| sorter.drain(emit)), sorted(pairs.clone()));
        prop_assert!(budget > 1 << 10 || pairs.len() < 100 || space.spilled().records > pairs.len() as u64);

        let tape = Tape::record(&space, |keep| pairs.iter().cloned().try_for_each::<_, Result<()>>(keep))?;
        for _ in 0..2 {
            prop_assert_eq!(&collect(|emit| tape.replay(|pairs| pairs.iter().cloned().try_for_each(&mut *emit))), &pairs);
        }
        drop((sorter, tape));
        assert_nothing_is_left(&space);
    }
}

#[test]
fn outputs_sliced_differently_are_read_as_slices_that_share_no_key() {
    let space = Workspace::with_budget(1 << 30).unwrap();
    let numbers = |count: u64| (0..count).map(|n| (n, n)).collect::<Vec<_>>();
    let outputs = [200_000, 3_000, 10].map(|count| write(&space, &numbers(count), 3, 1));
    let blocks: Vec<_> = outputs.iter().flat_map(|output| output.bucket(0).unwrap()).collect();

    let (mut owners, mut records) = (BTreeMap::new(), 0);
    for (index, [slice]) in slices(&space, [blocks]).enumerate() {
        for (key, _) in collect::<(u64, u64)>(|emit| slice.for_each_pair(emit)) {
            assert_eq!(*owners.entry(key).or_insert(index), index);
            records += 1;
        }
    }
    assert_eq!(records, 203_010);
    assert!(owners.values().any(|&index| index >= 7), "3 MB should be cut into several slices");
}

#[test]
fn any_flipped_byte_of_a_map_output_is_noticed() {
    let space = Workspace::with_budget(1 << 10).unwrap();
    let _no_room = space.budget().try_reserve(Purpose::Blocks, space.budget().ceiling(Purpose::Blocks));
    let pairs: Vec<_> = (0..12u32).map(|n| (n, n)).collect();
    let output = write(&space, &pairs, 1, 5);
    let read_all = || {
        let blocks = (0..5).map(|reducer| output.bucket(reducer)).collect::<Result<Vec<_>>>()?;
        blocks.iter().flatten().try_for_each(|block| block.bytes().map(drop))
    };
    let [path] = &files(&space)[..] else { panic!("a map output is one file") };
    let intact = fs::read(path).unwrap();
    let overwrite = |bytes: &[u8]| {
        std::io::Write::write_all(&mut fs::OpenOptions::new().write(true).open(path).unwrap(), bytes).unwrap();
    };
    for at in 0..intact.len() {
        let mut damaged = intact.clone();
        damaged[at] ^= 1 << (at % 8);
        overwrite(&damaged);
        assert_matches!(read_all(), Err(Error::Lost { .. }), "byte {at}");
    }
    overwrite(&intact);
    read_all().unwrap();
}

#[test]
fn small_blocks_are_joined_unless_their_order_is_still_to_be_restored() {
    let space = Workspace::with_budget(1 << 30).unwrap();
    for is_sliced in [false, true] {
        let (store, ids) = (OutputStore::default(), [0, 1, 2, 3, 4].map(|task| OutputId { executor: 0, task }));
        let ranges = [0..2u32, 2..4, 4..1000, 1000..1002, 1002..1004];
        for (id, numbers) in ids.into_iter().zip(ranges) {
            let mut writer = ShuffleWriter::new(&space, Layout { maps: 5, reducers: 1, is_sliced });
            numbers.into_iter().try_for_each(|n| writer.write(&n, Route::default())).unwrap();
            store.publish(id, writer.finish().unwrap());
        }
        let (part, whole) = (store.fetch(&ids, 0, &space).unwrap(), store.fetch_whole(&ids, 0, &space).unwrap());
        assert_eq!((part.len(), whole.len()), (if is_sliced { 3 } else { 5 }, 3));
        assert!(is_sliced || part.iter().map(|block| block.origin()).eq(ids.map(Some)));
        for blocks in [part, whole] {
            let numbers = collect::<u32>(|emit| blocks.iter().try_for_each(|block| block.for_each(&mut *emit)));
            assert!(numbers.into_iter().eq(0..1004));
        }
    }
    assert_nothing_is_left(&space);
}

#[test]
fn a_refused_record_leaves_no_trace() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Sparse(String, #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>);
    let space = Workspace::with_budget(1 << 20).unwrap();
    let mut writer = ShuffleWriter::new(&space, Layout { maps: 1, reducers: 1, is_sliced: false });
    let records = [("a", None), ("b", Some(1)), ("cc", None), ("ddd", Some(2)), ("e", None), ("f", Some(3))];
    let mut records = Vec::from(records.map(|(text, number)| Sparse(text.to_owned(), number)));
    records.retain(|record| writer.write(record, Route::default()).is_ok());
    assert_eq!(records.len(), 3);
    let blocks = writer.finish().unwrap().bucket(0).unwrap();
    assert_eq!(collect::<Sparse>(|emit| blocks.iter().try_for_each(|block| block.for_each(&mut *emit))), records);
}

/// Whether a map task that groups `keys` advises a pause, and how many records it writes.
fn combine(starts_paused: bool, keys: impl Iterator<Item = u32>) -> (bool, u64) {
    let (space, layout) = (Workspace::with_budget(1 << 30).unwrap(), Layout { maps: 2, reducers: 1, is_sliced: true });
    let mut writer = CombiningWriter::new(&space, layout, &Group, |_: &u32, _| Ok::<_, Error>(0));
    if starts_paused {
        writer.pause();
    }
    for batch in Vec::from_iter(keys.map(|key| (key, ()))).chunks(100) {
        writer.write_all(&mut batch.to_vec()).unwrap();
    }
    (writer.advises_pause(), writer.finish().unwrap().records)
}

#[test]
fn a_small_map_task_tells_the_next_whether_combining_pays() {
    assert_eq!(combine(false, (0..4000).map(|n| n % 2000)), (false, 2000));
    assert_eq!(combine(false, 0..4000), (true, 4000));
    assert_eq!(combine(true, 0..4000), (true, 4000));
    assert_eq!(combine(true, (0..1000).map(|n| n % 2)), (false, 1000));
}

#[test]
fn combining_resumes_when_keys_turn_out_to_repeat() {
    let written = |starts_paused, keys: u32| combine(starts_paused, (0..400_000).map(|n| n % keys)).1;
    assert!(written(true, 1) < 2000);
    assert!(written(true, 2000) < 10_000);
    // The first review finds no repeat among these.
    assert!(written(false, 20_000) < 100_000);
}

#[test]
fn two_attempts_at_one_map_task_keep_apart() {
    let space = Workspace::with_budget(1 << 10).unwrap();
    let layout = Layout { maps: 1, reducers: 1, is_sliced: false };
    let mut attempts = [(); 2].map(|()| ShuffleWriter::new(&space, layout));
    for n in 0..1000u32 {
        attempts[n as usize % 2].write(&n, Route { reducer: 0, position: 0 }).unwrap();
    }
    let (store, ids) = (OutputStore::default(), [0, 1].map(|task| OutputId { executor: 0, task }));
    ids.into_iter().zip(attempts).for_each(|(id, writer)| store.publish(id, writer.finish().unwrap()));
    assert_eq!(files(&space).len(), 2);

    store.remove(ids[0]);
    let blocks = store.fetch(&ids[1..], 0, &space).unwrap();
    let odd = collect::<u32>(|emit| blocks.iter().try_for_each(|block| block.for_each(&mut *emit)));
    assert!(odd.into_iter().eq((1..1000).step_by(2)));
    assert_matches!(store.fetch(&ids, 0, &space), Err(Error::Lost { output, .. }) if output == Some(ids[0]));
}

#[test]
#[ignore = "takes 13 GB of memory and 5 GB of disk"]
fn a_block_may_be_larger_than_four_gibibytes() {
    const LEN: usize = (1 << 32) + 5;
    let space = Workspace::with_budget(1 << 20).unwrap();
    let mut huge = serde_bytes::ByteBuf::from(vec![0; LEN]);
    huge[LEN - 1] = 9;
    let output = write(&space, &[(1u8, huge), (1, vec![3].into())], 1, 1);
    let blocks = output.bucket(0).unwrap();
    let ends = collect(|emit| {
        let mut note = |(_, value): (u8, serde_bytes::ByteBuf)| emit((value.len(), value[value.len() - 1]));
        blocks.iter().try_for_each(|block| block.for_each(&mut note))
    });
    assert_eq!(ends, [(LEN, 9), (1, 3)]);
}
