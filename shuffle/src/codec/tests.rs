use std::{collections::BTreeMap, fmt::Debug};

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    a: Option<u8>,
    b: u8,
    c: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SparseTuple(u8, #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WriteOnly {
    a: u8,
    #[serde(skip_deserializing)]
    b: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flattened {
    #[serde(flatten)]
    rest: BTreeMap<String, u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(u64),
    Text(String),
}

/// The last record is refused, whatever came before it, and the fix that the error names carries them all.
fn assert_refused_then_carried<T: Record + Clone + PartialEq + Debug>(records: &[T], type_name: &str) {
    let (mut encoder, mut bytes) = (Encoder::default(), Vec::new());
    let (last, fine) = records.split_last().unwrap();
    fine.iter().for_each(|record| encoder.encode(record, &mut bytes).unwrap());
    let message = encoder.encode(last, &mut bytes).unwrap_err().to_string();
    assert!(message.contains(type_name) && message.contains("SelfDescribing"), "{message}");
    for record in records {
        let bytes = encode_checked(&SelfDescribing(record.clone())).unwrap();
        assert_eq!(decode::<SelfDescribing<T>>(&bytes).unwrap().0, *record);
    }
}

#[test]
fn types_that_need_field_names_are_refused_and_the_named_fix_works() {
    assert_refused_then_carried(&[Sparse { a: Some(1), b: 0, c: 5 }, Sparse { a: None, b: 0, c: 5 }], "Sparse");
    assert_refused_then_carried(&[SparseTuple(1, Some(2)), SparseTuple(1, None)], "SparseTuple");
    assert_refused_then_carried(&[WriteOnly { a: 1, b: 0 }], "WriteOnly");
    assert_refused_then_carried(&[Flattened { rest: [("a".to_owned(), 1)].into() }], "Flattened");
    assert_refused_then_carried(&[Untagged::Text("a".to_owned())], "Untagged");
    assert_refused_then_carried(&[Untagged::Number(u64::MAX)], "Untagged");
    assert_refused_then_carried(&[serde_json::json!({"a": [1, -2, 0.5, null, "b"]})], "Value");
}

#[test]
fn a_wrong_length_is_an_error_and_not_an_allocation() {
    assert!(decode::<String>(&u64::MAX.to_le_bytes()).is_err());
    assert!(decode::<serde_bytes::ByteBuf>(&(1u64 << 40).to_le_bytes()).is_err());
}

#[test]
fn heap_sizes_are_close_to_what_is_allocated() {
    #[derive(Serialize)]
    struct Nested {
        name: String,
        rows: Vec<Vec<u32>>,
        boxed: Box<[u64; 32]>,
    }
    let assert_near = |estimate: usize, bytes: usize| {
        assert!((bytes..=bytes + bytes / 8).contains(&estimate), "{estimate} for {bytes}");
    };
    assert_eq!(heap_size(&(1u64, [2.0f64; 8])), 0);
    assert_near(heap_size(&"x".repeat(1000)), 1000);
    assert_near(heap_size(&vec![0u8; 1000]), 1000);
    assert_near(heap_size(&vec![(0u64, 0u8); 1000]), 16_000);
    assert_near(heap_size(&vec![String::new(); 1000]), 24_000);
    let nested = Nested { name: "x".repeat(500), rows: vec![vec![0; 100]; 10], boxed: Box::new([0; 32]) };
    assert_near(heap_size(&nested), 500 + 10 * (24 + 400) + 256);
}

#[test]
fn equal_values_have_one_digest_whatever_order_they_are_written_in() {
    use std::collections::{BinaryHeap, HashMap, HashSet};
    let build = |numbers: Vec<u32>| {
        let map: HashMap<_, _> = numbers.iter().map(|&n| (n, n % 7)).collect();
        let set: HashSet<_> = numbers.iter().copied().collect();
        (SelfDescribing(map.clone()), map, set, numbers.into_iter().collect::<BinaryHeap<_>>())
    };
    let (up, down) = (build((0..50).collect()), build((0..50).rev().collect()));
    assert_ne!(encode(&up).unwrap(), encode(&down).unwrap());
    assert_eq!(digest(&up), digest(&down));
    assert_ne!(digest(&up), digest(&build((1..51).collect())));
    assert_ne!(digest(&vec![1, 2]), digest(&vec![2, 1]));
    assert_ne!(digest(&BTreeMap::from([(1, 2), (3, 4)])), digest(&BTreeMap::from([(1, 4), (3, 2)])));
}
