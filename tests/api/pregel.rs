//! Vertex programs.

use firesteel::{
    Event,
    pregel::{Max, Min, Pregel, Sum, Superstep, connected_components},
    prelude::*,
};

use crate::{assert_fails, sorted, strict, strict_local};

#[test]
fn a_halted_vertex_sleeps_until_a_message_wakes_it() {
    // A token walks down a path and off its end. Each vertex notes its turns.
    let path = strict().range_with(0..4u64, 2).map(|id| (id, Vec::new()));
    for interval in [0, 1, 3] {
        let pregel = Pregel::new().checkpoint_interval(interval);
        let finished = pregel.run(&path, |id, turns, token, step: &mut Superstep<_, ()>| {
            turns.push(step.index());
            if *id == 0 || token.is_some() {
                step.send(id + 1, ());
            }
            step.vote_to_halt();
        });
        let finished = finished.unwrap();
        assert_eq!((finished.supersteps, finished.has_converged), (5, true));
        let turns = sorted(finished.vertices.collect().unwrap());
        assert_eq!(turns, [(0, vec![0]), (1, vec![0, 1]), (2, vec![0, 2]), (3, vec![0, 3])]);
    }
}

#[test]
fn messages_and_aggregates_are_combined_and_arrive_a_superstep_later() {
    type Turn<'a> = Superstep<'a, u64, (Vec<u64>, Min<u64>), (Sum<u64>, Max<u64>)>;
    let vertices = strict().range_with(1..5u64, 3).map(|id| (id, (None, None)));
    let finished = Pregel::new().max_supersteps(2).run(&vertices, |id, heard, inbox, step: &mut Turn| {
        *heard =
            (inbox.map(|(all, least)| (sorted(all), least.0)), step.aggregated().map(|(sum, most)| (sum.0, most.0)));
        step.send(1, (vec![*id], Min(*id)));
        step.aggregate((Sum(id + 100 * step.index()), Max(*id)));
    });
    let finished = finished.unwrap();
    assert_eq!(
        (finished.supersteps, finished.has_converged, finished.aggregated),
        (2, false, Some((Sum(410), Max(4))))
    );
    assert_eq!(finished.vertices.lookup(1).unwrap(), [(Some((vec![1, 2, 3, 4], 1)), Some((10, 4)))]);
    assert_eq!(finished.vertices.lookup(2).unwrap(), [(None, Some((10, 4)))]);
}

#[test]
fn only_messages_are_shuffled_and_each_turn_is_taken_once() {
    let (sender, shuffles) = std::sync::mpsc::channel();
    let listener = move |event: &Event| match event {
        Event::StageStarted { info, .. } if info.shuffle.is_some() => _ = sender.send(()),
        _ => {}
    };
    let sc = strict_local().listener(listener).build().unwrap();
    let (vertices, turns) = (sc.range(0..10).map(|id| (id, ())), sc.accumulator("turns", 0));
    let pregel = Pregel::new().max_supersteps(9).checkpoint_interval(4);
    let finished = pregel.run(&vertices, capture!(turns => |_, (), _, _: &mut Superstep<_, ()>| turns.add(1)));
    assert_eq!(finished.unwrap().vertices.count(), Ok(10));
    assert_eq!((shuffles.try_iter().count(), turns.value()), (1 + 9, 10 * 9));
}

#[test]
fn an_empty_graph_ends_and_a_panic_is_an_error() {
    let sc = strict();
    let program = |_: &i32, (): &mut (), _, _: &mut Superstep<_, ()>| panic!("a slip");
    assert!(Pregel::new().run(&sc.empty(), program).unwrap().has_converged);
    assert_fails(Pregel::new().run(&sc.parallelize([(1, ())]), program), "a slip");
}

#[test]
fn connected_components_agree_with_merging_one_edge_at_a_time() {
    let sc = strict();
    for size in [0, 1, 12, 25, 40, 90] {
        let vertex = |edge: u32, end: u32| (firesteel::stable_hash(&(size, edge, end)) % 50) as usize;
        let edges = Vec::from_iter((0..size).map(|edge| (vertex(edge, 0), vertex(edge, 1))));
        let mut labels = Vec::from_iter(0..50);
        for &(a, b) in &edges {
            let (low, high) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
            labels.iter_mut().filter(|label| **label == high).for_each(|label| *label = low);
        }
        let has_edge = |id| edges.iter().any(|&(a, b)| a == id || b == id);
        let expected = Vec::from_iter(labels.into_iter().enumerate().filter(|&(id, _)| has_edge(id)));
        let found = connected_components(&sc.parallelize_with(edges, 3)).unwrap();
        assert_eq!(sorted(found.collect().unwrap()), expected);
    }
}

#[cfg(target_os = "linux")]
mod memory {
    use std::{env, fs, process::Command};

    use super::*;

    fn resident_kib() -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim().trim_end_matches(" kB").parse().unwrap()
    }

    /// How many KiB the process gains from superstep 110 to the last, while numbers go round a ring.
    fn growth(pregel: Pregel, supersteps: u64) -> u64 {
        // The UI remembers its last thousand jobs, which would look like a leak.
        let sc = strict_local().configure(|settings| settings.observers.ui = Some(false)).build().unwrap();
        let ring = sc.range_with(0..100u64, 2).map(|id| (id, (id, 0, 0)));
        let finished =
            pregel.max_supersteps(supersteps).run(&ring, |id, state, passed, step: &mut Superstep<_, Sum<u64>>| {
                let (number, early, late) = state;
                *number = passed.map_or(*number, |passed| passed.0);
                step.send((id + 1) % 100, Sum(*number));
                if *id == 0 {
                    *if step.index() == 110 { early } else { late } = resident_kib();
                }
            });
        let (number, early, late) = finished.unwrap().vertices.lookup(0).unwrap()[0];
        assert_eq!(number, 1, "it has gone round a whole number of times, less one step");
        println!("{early} KiB at superstep 110, and {late} KiB after {supersteps}");
        late.saturating_sub(early)
    }

    #[test]
    fn stays_flat_over_a_thousand_supersteps() {
        // Other tests would disturb the measurement, so it gets a process of its own.
        if env::var_os("MEASURING_ALONE").is_none() {
            let name = "pregel::memory::stays_flat_over_a_thousand_supersteps";
            let mut alone = Command::new(env::current_exe().unwrap());
            let output = alone.args([name, "--exact", "--nocapture"]).env("MEASURING_ALONE", "1").output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
            println!("{printed}");
            return assert!(printed.contains("1 passed"));
        }
        assert!(growth(Pregel::new(), 1000) < 1024);
        assert!(growth(Pregel::new().checkpoint_interval(0), 400) > 1024, "the measurement would miss a leak");
    }
}
