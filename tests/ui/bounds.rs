//! Long runs and large stages fill neither the driver nor a page.

use std::time::Duration;

use firesteel::{
    Event, TaskId,
    dag_scheduler::{JobId, StageId},
};
use serde_json::json;

use crate::site::{Site, column, sample};

/// The first job of a stored run, made over into job and stage `id`, with this many tasks on two cores.
fn job(stored: &[Event], id: u64, tasks: u64) -> impl Iterator<Item = Event> {
    let first = |is_wanted: fn(&Event) -> bool| {
        let mut event = stored.iter().find(|event| is_wanted(event)).unwrap().clone();
        match &mut event {
            Event::JobStarted { job, stages, .. } => (*job, stages[0].id) = (JobId(id), StageId(id)),
            Event::StageStarted { job, info, .. } => (*job, info.id) = (JobId(id), StageId(id)),
            Event::TaskStarted { task, .. } | Event::TaskEnded { task, .. } => task.stage.id = StageId(id),
            Event::StageEnded { stage, .. } => stage.id = StageId(id),
            Event::JobEnded { job, .. } => *job = JobId(id),
            _ => {}
        }
        event
    };
    let opening =
        [first(|e| matches!(e, Event::JobStarted { .. })), first(|e| matches!(e, Event::StageStarted { .. }))];
    let one_task = [first(|e| matches!(e, Event::TaskStarted { .. })), first(|e| matches!(e, Event::TaskEnded { .. }))];
    let closing = [first(|e| matches!(e, Event::StageEnded { .. })), first(|e| matches!(e, Event::JobEnded { .. }))];
    let tasks = (0..tasks).flat_map(move |index| {
        one_task.clone().map(|mut event| {
            if let Event::TaskStarted { time, task } | Event::TaskEnded { time, task, .. } = &mut event {
                (task.id, task.partition, task.launched) =
                    (TaskId(index), index as usize, Duration::from_secs(index / 2));
                *time = task.launched + Duration::from_millis(if index + 1 == tasks { 9_000 } else { 1_000 });
            }
            event
        })
    });
    opening.into_iter().chain(tasks).chain(closing)
}

#[test]
fn of_100_000_jobs_the_latest_1_000_are_kept_and_all_are_counted() {
    let stored = sample("v1-group-by-test");
    let (_ui, site) = Site::replay((0..100_000).flat_map(|id| job(&stored, id, 1)));
    let latest = json!(Vec::from_iter(99_000..100_000));
    assert_eq!(column(&site.api("jobs"), "/id"), latest);
    assert_eq!(column(&site.api("stages"), "/id"), latest);
    assert_eq!(site.api("application")["jobs"]["succeeded"], 100_000);
}

#[test]
fn a_stage_of_100_000_tasks_lists_them_all_on_small_pages() {
    let (_ui, site) = Site::replay(job(&sample("v1-group-by-test"), 0, 100_000));
    let page = site.get("stage?id=0&sort=Duration");
    assert!(page.len() < 200_000, "{} bytes", page.len());
    assert!(page.contains("1 to 100 of 100,000"));
    assert!(page.split_once(r#"id="tasks""#).unwrap().1.contains(r#"<tbody><tr><td class="n">99999<"#));
    assert_eq!(column(&site.api("stages/0/tasks?offset=99998&limit=5"), "/partition"), json!([99_998, 99_999]));
}

#[test]
fn larger_stages_keep_their_slowest_task_and_older_ones_only_their_totals() {
    let stored = sample("v1-group-by-test");
    let (_ui, site) = Site::replay((0..3).flat_map(|id| job(&stored, id, 150_000)));
    assert_eq!(column(&site.api("stages"), "/work/tasks/succeeded"), json!([150_000, 150_000, 150_000]));
    assert_eq!(site.api("stages/0/tasks"), json!([]));
    assert_eq!(site.api("stages/2/tasks?offset=120000"), json!([]));
    let page = site.get("stage?id=2");
    assert!(page.contains("of its 150,000 tasks are listed") && page.contains("Partition 149999 of stage 2 is skewed"));
}

#[test]
fn a_long_lineage_is_drawn_in_part() {
    let (sc, site) = Site::live();
    let mut pairs = sc.range_with(0..2u64, 1).map(|n| (n, n));
    for _ in 0..60 {
        pairs = pairs.map(|pair| pair).reduce_by_key_with(1, |a, b| a + b);
    }
    (0..1_000).fold(pairs, |pairs, _| pairs.map(|pair| pair)).count().unwrap();
    let page = site.get("job?id=0");
    assert!(page.contains("Only the last 40 stages are drawn") && page.contains("989 more RDDs"));
    assert_eq!(page.matches("edge shuffle").count(), 39);
}
