use std::sync::Arc;

use firesteel::prelude::*;

use crate::support::*;

fn context_with_checkpoints_in(folder: &Folder) -> Context {
    let builder = firesteel::builder().master("local[2]").strict();
    builder.checkpoint_dir(folder.root().to_str().unwrap()).build().unwrap()
}

#[test]
fn a_checkpoint_has_the_same_partitions_and_partitioner_but_no_parents() {
    let computed = context().accumulator("computed", 0);
    let counter = computed.clone();
    let sums =
        context().parallelize_with(0..100u32, 3).map(|number| (number % 5, number)).reduce_by_key_with(7, |a, b| a + b);
    let sums = sums.map_values(move |sum| {
        counter.add(1);
        sum
    });
    let checkpoint = sums.checkpoint().unwrap();
    assert_eq!(computed.value(), 5);
    let contents = |rdd: &Rdd<(u32, u32)>| rdd.run_job(|_, records| Ok(sorted(records.collect()))).unwrap();
    let partitions = contents(&checkpoint);
    assert_eq!(computed.value(), 5);

    assert_eq!(partitions, contents(&sums));
    assert!(checkpoint.lineage().dependencies().is_empty());
    assert!(checkpoint.partitioner().is_some() && checkpoint.partitioner() == sums.partitioner());
}

#[test]
fn a_checkpoint_lets_its_parents_go_and_its_files_go_with_its_last_handle() {
    let folder = Folder::new();
    let sc = context_with_checkpoints_in(&folder);
    let parent = sc.parallelize([1, 2, 3]);
    let (lineage, checkpoint) = (Arc::downgrade(parent.lineage()), parent.checkpoint().unwrap());
    let child = checkpoint.map(|number| number * 2);
    drop((parent, checkpoint));
    assert_eq!((child.collect().unwrap(), folder.names("").len()), (vec![2, 4, 6], 1));
    assert!(lineage.upgrade().is_none());
    drop((child, sc));
    assert!(folder.names("").is_empty());
}

#[test]
fn a_failed_checkpoint_leaves_no_files() {
    let folder = Folder::new();
    let failing = context_with_checkpoints_in(&folder).parallelize([1, 0]).map(|number: u8| 1 / number);
    assert_fails(failing.checkpoint(), &["checkpoint at checkpoint.rs", "divide by zero"]);
    assert!(folder.names("").is_empty());
}

#[test]
fn a_checkpoint_is_stored_as_object_files_of_the_first_format_version() {
    let folder = Folder::new();
    let sc = context_with_checkpoints_in(&folder);
    let pairs = vec![(1u64, "one".to_owned()), (2, "two".to_owned())];
    let _checkpoint = sc.parallelize_with(pairs.clone(), 2).checkpoint().unwrap();
    for path in [folder.path("checkpoint-*"), stored("checkpoint-v1")] {
        assert_eq!(sc.object_file::<(u64, String)>(path).unwrap().collect().unwrap(), pairs);
    }
}

#[cfg(all(feature = "cluster", target_os = "linux"))]
#[test]
fn a_cluster_on_one_machine_needs_no_checkpoint_folder() {
    let checkpoint = context_on("local-cluster[2,1]").parallelize_with(0..10, 4).checkpoint().unwrap();
    assert!(checkpoint.collect().unwrap().into_iter().eq(0..10));
}
