//! What is kept on executors: persisted partitions, resources, and the work of start hooks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::prelude::*;

use crate::{assert_fails, strict_local};

#[test]
fn each_level_keeps_what_it_has_room_for_until_unpersist() {
    use StorageLevel::*;
    let on_disk_if_need_be = [
        (Memory, false),
        (MemorySerialized, false),
        (MemoryAndDisk, true),
        (MemoryAndDiskSerialized, true),
        (Disk, true),
    ];
    for (memory, has_room) in [(64 << 20, true), (1 << 10, false)] {
        let sc = strict_local().memory(memory).build().unwrap();
        for (level, uses_disk) in on_disk_if_need_be {
            let made = sc.accumulator("made", 0);
            let words = sc.range_with(0..2000, 2).inspect(capture!(made => |_| made.add(1))).map(|n| n.to_string());
            let read = || {
                assert!(words.collect().unwrap().into_iter().eq((0..2000).map(|n| n.to_string())));
                made.value() / 2000
            };
            let _ = words.persist(level);
            let passes = if has_room || uses_disk { 1 } else { 2 };
            assert_eq!([read(), read()], [1, passes], "{level:?} in {memory} bytes");
            words.unpersist();
            assert_eq!(read(), passes + 1, "{level:?} in {memory} bytes");
        }
    }
}

#[test]
fn a_resource_is_built_once_and_only_when_it_is_used() {
    static BUILT: AtomicU64 = AtomicU64::new(0);
    let sc = strict_local().build().unwrap();
    let serial = sc.resource(|| BUILT.fetch_add(1, Relaxed) + 1);
    let serials = sc.range_with(0..8, 8).map(move |_| *serial);
    assert_eq!(BUILT.load(Relaxed), 0);
    assert_eq!((serials.sum(), serials.sum(), BUILT.load(Relaxed)), (Ok(8), Ok(8), 1));

    let broken = sc.resource::<u8>(|| panic!("no model"));
    assert_fails(sc.range(0..8).map(move |_| *broken).sum(), "no model");
}

#[test]
fn a_start_hook_runs_once_before_any_task() {
    static STARTS: AtomicU64 = AtomicU64::new(0);
    let sc = strict_local().on_executor_start(|| _ = STARTS.fetch_add(1, Relaxed)).build().unwrap();
    let seen = sc.range_with(0..8, 8).map(|_| STARTS.load(Relaxed));
    assert_eq!((seen.collect(), seen.collect()), (Ok(vec![1; 8]), Ok(vec![1; 8])));
}
