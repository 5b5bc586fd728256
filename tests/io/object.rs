use std::collections::BTreeMap;

use firesteel::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Tree {
    Leaf(Option<Option<i128>>),
    Fork { name: String, children: BTreeMap<char, Tree> },
}

fn trees() -> Vec<(f64, Tree)> {
    let children = BTreeMap::from([('é', Tree::Leaf(Some(None))), ('z', Tree::Leaf(Some(Some(-7))))]);
    vec![(0.5, Tree::Leaf(None)), (f64::INFINITY, Tree::Fork { name: "root".into(), children })]
}

#[test]
fn a_stored_file_of_the_first_format_version_opens() {
    for name in ["trees-v1.objects", "trees-v1-zstd.objects"] {
        assert_eq!(context().object_file::<(f64, Tree)>(stored(name)).unwrap().collect().unwrap(), trees());
    }
}

#[test]
fn one_file_is_split_among_tasks_whether_or_not_it_is_compressed() {
    let folder = Folder::new();
    let records = Vec::from_iter((0..2000u32).map(|number| (number, "x".repeat(1000))));
    for compression in [Compression::None, Compression::Zstd] {
        let output = Output::new(folder.path("out")).compression(compression).overwrite();
        context().parallelize_with(records.clone(), 1).save_as_object_file(output).unwrap();
        let read = context().object_file_with::<(u32, String)>(folder.path("out"), 3).unwrap();
        assert!(read.collect().unwrap() == records);
        assert!(partition_sizes(&read).iter().all(|&count| count > 0));
    }
}

#[test]
fn reading_as_the_wrong_type_is_an_error_even_when_the_bytes_would_fit() {
    mod earlier {
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        pub struct Size {
            pub width: u64,
            pub height: u64,
        }
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Size {
        height: u64,
        width: u64,
    }
    let (folder, sc) = (Folder::new(), context());
    sc.parallelize([earlier::Size { width: 1, height: 2 }]).save_as_object_file(folder.path("out")).unwrap();
    let stored_type = "holds records of type `Size {width: u64, height: u64}`";
    assert_fails(sc.object_file::<Size>(folder.path("out")).unwrap().collect(), &[stored_type]);
    assert_fails(
        sc.object_file::<(u64, f64)>(folder.path("out")).unwrap().collect(),
        &[stored_type, "not `(u64, f64)`"],
    );
}
