//! What the API and the metrics say of real runs and stored ones.

use firesteel::{EventLogReader, TaskContext};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::site::{Site, builder, client, column, sample};

#[test]
fn a_stage_that_an_earlier_job_ran_is_skipped_only_in_the_later_one() {
    let (sc, site) = Site::live();
    let sums = sc.range_with(0..100u64, 4).map(|n| (n % 5, n)).reduce_by_key_with(2, |a, b| a + b);
    assert_eq!((sums.count().unwrap(), sums.count().unwrap()), (5, 5));
    let jobs = site.api("jobs");
    assert_eq!(column(&jobs, "/stages"), json!([[0, 1], [0, 2]]));
    assert_eq!(column(&jobs, "/skipped"), json!([[], [0]]));
    assert!(!site.get("job?id=0").contains("skipped"));
    assert!(site.get("job?id=1").contains(r#"class="stage skipped""#));
    assert_eq!(client().get(format!("{}job?id=2", site.url)).call().unwrap().status(), 404);
}

#[test]
fn a_retried_task_shows_both_attempts_and_the_metrics_count_them() {
    let (sc, site) = Site::watching(builder().master("local[2,2]"));
    let flaky = sc.range_with(0..2u64, 2).transform(false, |n, task: &TaskContext, out| {
        assert!(n == 0 || task.attempt() > 0, "not this time");
        out.emit((n, n))
    });
    flaky.group_by_key().count().unwrap();
    let tasks = site.api("stages/0/tasks");
    let second: Value = tasks.as_array().unwrap().iter().filter(|task| task["partition"] == 1).cloned().collect();
    assert_eq!(column(&second, "/status"), json!(["failed", "succeeded"]));
    assert_eq!(column(&second, "/attempt"), json!([0, 1]));
    assert!(second[0]["error"].as_str().unwrap().contains("not this time"));

    let metrics = site.get("metrics");
    for line in [
        r#"firesteel_jobs_ended_total{outcome="succeeded"} 1"#,
        r#"firesteel_tasks_ended_total{outcome="succeeded"} 4"#,
        r#"firesteel_tasks_ended_total{outcome="failed"} 1"#,
        r#"firesteel_records_total{flow="shuffle_read"} 2"#,
        "firesteel_tasks_running 0",
        "firesteel_slots 2",
    ] {
        assert!(metrics.lines().any(|own| own == line), "{line} in {metrics}");
    }
}

#[test]
fn storage_and_accumulators_follow_the_program() {
    let (sc, site) = Site::live();
    let seen = sc.accumulator("seen", 0u64);
    let numbers = sc.range_with(0..100u64, 4).map(move |n| {
        seen.add(1);
        n
    });
    numbers.cache().count().unwrap();
    let cached = &site.api("storage")[0];
    assert_eq!((&cached["cached_partitions"], &cached["is_released"]), (&json!(4), &json!(false)));
    assert!(cached["size"]["memory"].as_u64().unwrap() >= 800);
    assert_eq!(site.api("application")["accumulators"], json!([["seen", "100"]]));

    numbers.unpersist();
    assert_eq!(site.api("storage")[0]["is_released"], true);
    assert!(site.get("metrics").contains("firesteel_cached_bytes{place=\"memory\"} 0\n"));
}

#[test]
fn the_event_log_gives_the_same_ui_as_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let (sc, live) = Site::watching(builder().event_log(folder.path()));
    let pairs = sc.range_with(0..100u64, 4).map(|n| (n % 5, n)).cache();
    pairs.group_by_key().count().unwrap();
    pairs.map(|(key, _)| 1 / key).count().unwrap_err();

    let log = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let (_ui, history) = Site::replay(EventLogReader::open(&log).unwrap().map(Result::unwrap));
    assert_eq!(column(&history.api("jobs"), "/status"), json!(["succeeded", "failed"]));
    for path in ["jobs", "stages", "stages/0/tasks", "storage", "executors"] {
        assert_eq!(history.api(path), live.api(path), "{path}");
    }
}

#[test]
fn an_event_log_folder_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = builder().event_log(file.path()).build().err().unwrap().to_string();
    assert!(error.contains("FIRESTEEL_EVENT_LOG") && error.contains(file.path().to_str().unwrap()), "{error}");
}

#[test]
fn a_lost_executor_takes_its_cache_and_its_stage_is_run_again() {
    let (_ui, site) = Site::replay(sample("v1-failures"));
    assert_eq!(column(&site.api("executors"), "/loss"), json!(["killed by signal 9", null]));
    assert_eq!(column(&site.api("storage"), "/cached_partitions"), json!([1]));
    assert_eq!(column(&site.api("stages"), "/attempts"), json!([2, 2]));
    assert_eq!(column(&site.api("jobs"), "/status"), json!(["failed"]));
}

#[test]
fn a_log_that_stops_or_lacks_an_event_anywhere_still_shows() {
    let events = sample("v1-failures");
    for cut in 0..events.len() {
        let (before, after) = (&events[..cut], &events[cut + 1..]);
        for events in [before.to_vec(), [before, after].concat()] {
            let (_ui, site) = Site::replay(events);
            let jobs = site.api("jobs").as_array().unwrap().len();
            let details = ["job?id=0", "stage?id=0", "stage?id=1"].into_iter().filter(|_| jobs > 0);
            for path in ["", "stages", "storage", "executors"].into_iter().chain(details) {
                assert!(!site.get(path).contains(">running<"), "{path} without event {cut}");
            }
        }
    }
}

/// Replaces about one number in ten with another id, or with an absurd amount.
fn garble_numbers(value: &mut Value, random: &mut StdRng) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| garble_numbers(field, random)),
        Value::Array(items) => items.iter_mut().for_each(|item| garble_numbers(item, random)),
        Value::Number(_) if random.random_bool(0.1) => *value = json!([0, 1, 2, 1u64 << 48][random.random_range(0..4)]),
        _ => {}
    }
}

#[test]
fn a_log_with_garbled_numbers_still_shows() {
    let stored = [sample("v1-failures"), sample("v1-group-by-test")];
    for seed in 0..100 {
        let mut random = StdRng::seed_from_u64(seed);
        let events = stored[seed as usize % 2].iter().filter_map(|event| {
            let mut event = json!(event);
            garble_numbers(&mut event, &mut random);
            serde_json::from_value(event).ok()
        });
        let (_ui, site) = Site::replay(events);
        let details = |list, page| {
            let ids = column(&site.api(list), "/id");
            Vec::from_iter(ids.as_array().unwrap().iter().map(|id| format!("{page}?id={id}")))
        };
        let lists = ["", "stages", "storage", "executors", "settings"].map(String::from).to_vec();
        for path in [lists, details("jobs", "job"), details("stages", "stage")].concat() {
            assert!(site.get(&path).ends_with("</html>"), "{path} with seed {seed}");
        }
    }
}
