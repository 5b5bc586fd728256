//! The system's limits, and what a process leaves behind.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

use firesteel::prelude::*;

use crate::child;

fn context(memory: u64, scratch: &Path) -> Context {
    firesteel::builder().master("local[2]").memory(memory).local_dirs([scratch]).build().unwrap()
}

fn entries(folder: impl AsRef<Path>) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn scratch_files(root: &Path) -> usize {
    fs::read_dir(root).unwrap().map(|folder| entries(folder.unwrap().path())).sum()
}

#[test]
fn ten_thousand_jobs_leave_memory_files_maps_and_descriptors_flat() {
    // The allocator's per-thread caches take thousands of jobs to fill, which would look like a leak.
    child::alone(&["env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"], || {
        let scratch = tempfile::tempdir().unwrap();
        // So little memory that each job makes and maps files.
        let sc = context(1 << 10, scratch.path());
        let usage_after = |jobs| {
            for _ in 0..jobs {
                let (factor, seen) = (sc.broadcast(2u64), sc.accumulator("seen", 0u64));
                let pairs = sc.parallelize_with(0..16u64, 2).map(move |n| (seen.add(1), (n % 2, n * *factor)).1);
                assert_eq!(pairs.group_by_key().cache().count(), Ok(2));
            }
            let maps = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
            (child::anonymous_memory(), maps, (scratch_files(scratch.path()), entries("/proc/self/fd")))
        };
        let (early, late) = (usage_after(500), usage_after(9500));
        assert!(late.0 < early.0 + (128 << 10) && late.1 <= early.1 + 4 && late.2 == early.2, "{early:?} {late:?}");
    });
}

fn shuffle_widely(width: u64) {
    child::alone(&["prlimit", "--nofile=1024"], || {
        let scratch = tempfile::tempdir().unwrap();
        let sc = context(1 << 20, scratch.path());
        let groups = sc.range_with(0..width * 40, width as usize).map(|n| (n / 2, n)).group_by_key();
        assert_eq!(groups.filter(|(_, values)| values.len() == 2).count(), Ok(width * 20));
        assert!(scratch_files(scratch.path()) > 1024);
    });
}

#[test]
fn more_map_outputs_than_descriptors() {
    shuffle_widely(1200);
}

#[test]
#[ignore = "25 million fetches are slow in a debug build"]
fn five_thousand_maps_by_five_thousand_reducers() {
    shuffle_widely(5000);
}

#[test]
#[ignore = "mounts a small file system, which needs user namespaces or root"]
fn a_full_disk_is_an_error_that_names_the_folder() {
    child::alone(&["unshare", "--map-root-user", "--mount"], || {
        let disk = tempfile::tempdir().unwrap();
        let folder = disk.path().to_str().unwrap();
        assert!(
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]).status().unwrap().success()
        );
        let sc = context(1 << 20, disk.path());
        let pairs = |count: u64| sc.range_with(0..count, 2).map(|n| (n, n));
        let failures = [
            pairs(1_000_000).partition_by(2).count().map(drop),
            // The shuffle fits, and then its sort's spills do not.
            pairs(200_000).repartition_and_sort_within_partitions(1).count().map(drop),
            pairs(1_000_000).cache().count().map(drop),
            pairs(1_000_000).map(|(n, _)| n.to_string()).save_as_text_file(format!("{folder}/saved")),
        ];
        for message in failures.map(|failure| failure.unwrap_err().to_string()) {
            assert!(message.contains(folder) && message.contains("No space left"), "{message}");
        }
        assert_eq!(pairs(20_000).group_by_key().count(), Ok(20_000));
        drop(sc);
        assert!(Command::new("umount").args(["--lazy", folder]).status().unwrap().success());
    });
}

#[test]
fn the_files_of_a_killed_driver_go_at_the_next_start() {
    if let Some(root) = child::argument() {
        let sc = context(1 << 10, Path::new(&root));
        let stuck = sc.range(0..1000u64).map(|n| (n, n)).group_by_key().for_each(|_| {
            println!("running");
            std::thread::park();
        });
        panic!("the job ended with {stuck:?}");
    }
    for signal in ["-INT", "-KILL"] {
        let root = tempfile::tempdir().unwrap();
        // A shell's background job ignores Ctrl-C, and so would its children.
        let mut command = child::command(&["env", "--default-signal=INT"], root.path().to_str().unwrap());
        let mut driver = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut printed = BufReader::new(driver.stdout.take().unwrap()).lines();
        assert!(printed.any(|line| line.unwrap().ends_with("running")));
        drop(context(1 << 10, root.path()));
        assert!(scratch_files(root.path()) > 2, "a live driver's files are not swept");

        let kill = format!("kill {signal} {}", driver.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(!driver.wait().unwrap().success());
        drop(context(1 << 10, root.path()));
        assert_eq!(entries(&root), 0);
    }
}
