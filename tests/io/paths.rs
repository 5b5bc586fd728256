//! Finding, splitting and opening files, whatever their format.

use std::{fs, io::BufRead};

use firesteel::prelude::*;

use crate::support::*;

#[test]
fn one_large_file_is_shared_among_the_cores_and_small_files_are_packed() {
    let folder = Folder::new();
    let large = context().text_file(folder.write("large", "some words\n".repeat(100_000))).unwrap();
    assert_eq!(partition_sizes(&large), [50_001, 49_999]);

    (0..300).for_each(|number| drop(folder.write(&format!("many/{number:03}"), format!("{number}\n"))));
    let many = context().text_file(folder.path("many")).unwrap();
    assert_eq!(many.num_partitions(), 2);
    assert_eq!(many.collect().unwrap(), Vec::from_iter((0..300).map(|number| number.to_string())));
}

#[test]
fn a_file_that_changes_after_planning_is_an_error_that_names_it() {
    let folder = Folder::new();
    for later in ["one\n", "one\ntwo\nthree\n", "ONE\nTWO\n"] {
        let path = folder.write("moving", "one\ntwo\n");
        // A clock can be too coarse to tell two quick writes apart.
        fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let lines = context().text_file(&path).unwrap();
        fs::write(&path, later).unwrap();
        assert_fails(lines.collect(), &["moving changed after the job was planned"]);
        fs::remove_file(&path).unwrap();
        assert_fails(lines.collect(), &["moving"]);
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let folder = Folder::new();
    let path = share(folder.write("shrinking", "line\n".repeat(200_000)));
    let lines = context().text_file_with(&*path, 1).unwrap();
    let truncating = lines.filter(move |_| fs::write(&*path, "").is_ok());
    assert_fails(truncating.count(), &["shrinking changed"]);
}

#[test]
fn a_name_that_exists_is_never_taken_as_a_glob_or_a_list() {
    let folder = Folder::new();
    let paths = ["a[1].txt", "a,b.txt", "{c}.txt", "a1.txt"].map(|name| folder.write(name, name));
    assert_eq!(context().text_file(paths).unwrap().collect().unwrap(), ["a[1].txt", "a,b.txt", "{c}.txt", "a1.txt"]);
}

#[test]
fn nested_folders_are_read_on_request() {
    let folder = Folder::new();
    ["tree/a", "tree/x/b", "tree/x/y/c", "tree/_hidden/d"].iter().for_each(|name| drop(folder.write(name, name)));
    let lines = context().text_file_with(folder.path("tree"), ReadOptions::new().recursive()).unwrap();
    assert_eq!(lines.collect().unwrap(), ["tree/a", "tree/x/b", "tree/x/y/c"]);
    assert_fails(context().text_file(folder.path("tree/**/c")).map(drop), &["ReadOptions::recursive"]);
}

#[cfg(unix)]
#[test]
fn folders_that_are_linked_in_a_loop_are_an_error() {
    let folder = Folder::new();
    ["a", "b"].iter().for_each(|name| std::os::unix::fs::symlink(".", folder.path(name)).unwrap());
    assert_fails(context().text_file_with(folder.root(), ReadOptions::new().recursive()), &["link"]);
}

#[test]
fn files_open_decompressed_for_the_users_own_parser() {
    let folder = Folder::new();
    let output = Output::new(folder.path("numbers")).compression(Compression::Gzip);
    context().parallelize_with(1..=100, 4).save_as_text_file(output).unwrap();
    let files = context().files(folder.path("numbers")).unwrap();
    let sums =
        files.map(|file| file.open().unwrap().lines().map(|line| line.unwrap().parse::<u32>().unwrap()).sum::<u32>());
    assert_eq!(sums.collect().unwrap(), [325, 950, 1575, 2200]);
}
