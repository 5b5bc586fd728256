//! The likely mistakes do not compile, and the compiler names the cause of each.
//!
//! Each file in `mistakes` lists, after `//~`, what the compiler must say of it. It is checked against the library that
//! this test was built with, so nothing is built twice.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// The folders of all that cargo has built, which it names `PACKAGE/HASH/out`.
fn output_folders() -> Vec<PathBuf> {
    let test = env::current_exe().unwrap();
    entries(test.ancestors().nth(4).unwrap()).flat_map(entries).map(|unit| unit.join("out")).collect()
}

/// Other feature sets may have left builds of their own, but the newest cannot be stale.
fn newest_library(folders: &[PathBuf]) -> PathBuf {
    let is_library = |name: &str| name.starts_with("libfiresteel-") && name.ends_with(".rlib");
    let libraries =
        folders.iter().flat_map(entries).filter(|path| is_library(&path.file_name().unwrap().to_string_lossy()));
    libraries.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).expect("the library is built")
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let (folders, scratch) = (output_folders(), tempfile::tempdir().unwrap());
    let metadata = newest_library(&folders).with_extension("rmeta");
    let mut checked = 0;
    for path in entries(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/mistakes")) {
        let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "-Dunused-must-use"])
            .arg(format!("--extern=firesteel={}", metadata.display()))
            .args(folders.iter().map(|folder| format!("-Ldependency={}", folder.display())))
            .arg(format!("--out-dir={}", scratch.path().display()))
            .arg(&path)
            .output()
            .unwrap();
        let (source, said) = (fs::read_to_string(&path).unwrap(), String::from_utf8_lossy(&output.stderr));
        assert!(!output.status.success(), "{} compiles", path.display());
        // The compiler quotes the source, which must not count as its advice.
        let said: Vec<_> = said.lines().filter(|line| !line.contains("//~")).collect();
        for advice in source.lines().filter_map(|line| line.strip_prefix("//~ ")) {
            assert!(said.iter().any(|line| line.contains(advice)), "`{advice}` is not in:\n{}", said.join("\n"));
            checked += 1;
        }
    }
    assert!(checked > 0);
}
