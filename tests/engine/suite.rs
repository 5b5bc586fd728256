//! The benchmark suite at a small scale, against the checksums of an independent engine (Renoir 0.6).

use crate::support::{Engine, ROOMY};

#[path = "../../examples/suite/workloads.rs"]
mod workloads;

#[test]
fn each_workload_gives_its_checksum_in_memory_and_spilling() {
    let checksums = [
        ("wordcount", 22),
        ("group_by_test", 652_926),
        ("reduce_few", 130_872_145_308_672_822),
        ("reduce_many", 6_977_181_072_718_527),
        ("sort", 4_745_883_713_515_399_927),
        ("join", 26_039_696_876),
        ("pagerank", 6_915_692_508_646),
        ("kmeans", 63_828_792),
        ("tiny_jobs", 138_053_850_000),
    ];
    let words = tempfile::NamedTempFile::with_prefix("words").unwrap();
    std::fs::write(&words, "a b a\nfire steel a\nb\n").unwrap();
    for memory in [ROOMY, 256 << 10] {
        let (engine, words) = (Engine::new(2, memory), words.path().to_str().unwrap().to_owned());
        let suite = workloads::Suite { sc: engine.sc.clone(), scale: 0.005, seed: 1, words };
        for (workload, checksum) in checksums {
            assert_eq!(suite.run(workload).unwrap(), checksum, "{workload} in {memory} bytes");
        }
        assert_eq!(engine.spilled() > 0, memory != ROOMY);
    }
}
