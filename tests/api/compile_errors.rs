//! The likely mistakes do not compile, and the compiler names the cause of each.
//!
//! Each file in `mistakes` lists, after `//~`, what the compiler must say of it. It is checked against the library that
//! this test was built with, so nothing is built twice.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Other feature sets may have left builds of their own, but the newest cannot be stale.
fn newest_library(folder: &Path) -> PathBuf {
    let is_library = |name: &str| name.starts_with("libfiresteel-") && name.ends_with(".rlib");
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let libraries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_library));
    libraries.max_by_key(|entry| entry.metadata().unwrap().modified().unwrap()).expect("the library is built").path()
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let (test, scratch) = (env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let dependencies = test.parent().unwrap();
    let mistakes = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/mistakes")).unwrap();
    let mut checked = 0;
    for path in mistakes.map(|entry| entry.unwrap().path()) {
        let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "-Dunused-must-use"])
            .arg(format!("--extern=firesteel={}", newest_library(dependencies).display()))
            .arg(format!("-Ldependency={}", dependencies.display()))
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
