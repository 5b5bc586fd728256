//! `capture!`, under a context that refuses whatever a cluster would.

use std::collections::HashMap;

use firesteel::{Broadcast, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{assert_fails, strict};

#[test]
fn a_plain_capture_is_refused_with_its_line_and_the_fix() {
    let offset = std::hint::black_box(1);
    let (shifted, line) = (strict().range(0..2).map(move |n| n + offset), line!());
    assert_fails(shifted.collect(), &format!("`map` at tests/api/capture.rs:{line}"));
    assert_fails(shifted.collect(), "capture!(a, b => |x| ..)");
}

#[test]
fn a_loop_captures_the_values_of_each_pass() {
    let (mut numbers, mut banned) = (strict().range(0..4), Vec::new());
    for factor in [2, 10] {
        banned.push(factor);
        numbers = numbers.map(capture!(factor => |n| n * factor)).filter(capture!(banned => |n| !banned.contains(n)));
    }
    assert_eq!(numbers.collect().unwrap(), [0, 40, 60]);
}

#[test]
fn handles_read_as_they_do_outside() {
    let sc = strict();
    let (one, table, seen) = (share(1), sc.broadcast(HashMap::from([(0, 10), (1, 20)])), sc.accumulator("seen", 0));
    let unsendable = sc.resource(|| std::sync::Mutex::new(100));
    let sums = sc.range(0..2).map(capture!(one, table, seen, unsendable => |n| {
        seen.add(1);
        *one + table[&n] + *unsendable.lock().unwrap()
    }));
    assert_eq!((sums.collect().unwrap(), seen.value()), (vec![111, 121], 2));
}

#[test]
fn a_side_file_is_a_handle_too() {
    let (sc, original) = (strict(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&original, "abc").unwrap();
    let file = sc.add_file(&original).unwrap();
    let texts = sc.range(0..1).try_map(capture!(file => |_| Ok(std::fs::read_to_string(file)?)));
    assert_eq!(texts.collect().unwrap(), ["abc"]);
}

#[test]
fn references_are_captured_by_what_they_point_to() {
    fn label(numbers: &Rdd<usize>, prefix: &str, widths: &[usize], names: &Broadcast<Vec<char>>) -> Rdd<String> {
        numbers.map(capture!(prefix, widths, names => |n| format!("{prefix}{:>1$}", names[n], widths[n])))
    }
    let sc = strict();
    assert_eq!(label(&sc.range(0..2), "#", &[1, 2], &sc.broadcast(vec!['a', 'b'])).collect().unwrap(), ["#a", "# b"]);
}

#[test]
fn every_way_of_writing_a_closure_is_understood() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Point {
        x: i32,
    }
    let (points, origin) = (strict().parallelize([Point { x: 5 }]), Point { x: 1 });
    let results = [
        points.map(capture!(origin => |Point { x }| x - origin.x)),
        points.map(capture!(origin, => move |mut point: Point| -> i32 {
            point.x -= origin.x;
            point.x
        })),
        points.map_init(capture!(origin => || origin.x), |start, point| point.x - *start),
        points.key_by(capture!(origin => |&Point { x }| (x - origin.x) | 4)).keys(),
    ];
    assert_eq!(results.map(|rdd| rdd.collect().unwrap()), [[4]; 4]);
}
