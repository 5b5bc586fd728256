//! The pages, in headless Chromium.

#[expect(dead_code, reason = "its `main` reads the command line")]
#[path = "../../examples/group_by_test.rs"]
mod group_by_test;

use std::assert_matches;

use firesteel::Error;
use serde_json::json;

use crate::{
    chromium::Chromium,
    site::{Site, builder, sample, wait_until},
};

/// The sum of cells such as `3.9 KiB 4 records`.
fn records(cells: Vec<String>) -> u64 {
    cells.iter().map(|cell| cell.rsplit(' ').nth(1).map_or(0, |count| count.parse().unwrap())).sum()
}

fn assert_shows_group_by_test(browser: &Chromium, site: &Site, file: &str) {
    browser.open(&site.url);
    assert_eq!(browser.column("#jobs", "Status"), ["succeeded"; 2]);
    assert!(browser.column("#jobs", "Action").iter().all(|action| action.starts_with(&format!("count at {file}:"))));

    browser.click("a[href='job?id=0']");
    assert_eq!(browser.column("#stages", "Tasks"), ["3/3"]);
    assert_eq!((browser.texts("#graph .stage").len(), browser.texts("#graph .rdd").len()), (1, 2));
    let cached = browser.texts("#graph .rdd.cached text");
    assert_eq!(cached[..2], ["MapPartitionsRdd[1]", "cached"]);
    assert!(cached.len() == 3 && cached[2].starts_with("flat_map at group_by_test.rs:"), "{cached:?}");

    browser.click("nav a");
    browser.click("a[href='job?id=1']");
    assert_eq!(browser.column("#stages", "Tasks"), ["3/3", "2/2"]);
    assert_eq!(browser.texts("#graph .edge.shuffle").len(), 1);
    browser.click("#graph a[href='stage?id=1']");
    assert_eq!(browser.column("#tasks", "Partition"), ["0", "1", "2"]);
    assert_eq!(records(browser.column("#tasks", "Input from cache")), 12);
    assert_eq!(records(browser.column("#tasks", "Shuffle write")), 12);
    assert_eq!(records(browser.column("#quartiles", "Median").split_off(1)[..2].to_vec()), 8);
    assert!(!browser.texts("#timeline rect.succeeded").is_empty());

    browser.click("nav a[href='stages']");
    browser.click("a[href='stage?id=2']");
    assert_eq!(browser.column("#tasks", "Partition"), ["0", "1"]);
    assert_eq!(records(browser.column("#tasks", "Shuffle read")), 12);

    browser.click("nav a[href='storage']");
    assert_eq!(browser.column("main", "Cached partitions"), ["3/3"]);
    browser.click("nav a[href='executors']");
    assert_eq!(browser.column("main", "Tasks"), ["8"]);
    assert_eq!(browser.console(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn group_by_test_shows_its_jobs_stages_and_records_live_and_from_its_log() {
    let browser = Chromium::start();
    let (sc, live) = Site::live();
    let pairs = group_by_test::random_pairs(&sc, 3, 4, 1000).cache();
    pairs.count().unwrap();
    pairs.group_by_key_with(2).count().unwrap();
    assert_shows_group_by_test(&browser, &live, "browser.rs");

    let (_ui, history) = Site::replay(sample("v1-group-by-test"));
    assert_shows_group_by_test(&browser, &history, "group_by_test.rs");
}

#[test]
#[ignore = "needs Chromium"]
fn markup_in_a_name_path_or_panic_shows_as_text() {
    const MARKUP: &str = "\"'><u>&amp;<script>";
    let folder = tempfile::tempdir().unwrap();
    let (sc, site) = Site::watching(builder().local_dirs([folder.path().join(MARKUP)]));
    let _counter = sc.accumulator(MARKUP, 0);
    let named = sc.range(0..4).named(MARKUP).cache();
    named.count().unwrap();
    named.for_each(|_| panic!("{MARKUP}")).unwrap_err();

    let browser = Chromium::start();
    for (path, place) in [
        ("", "details pre"),
        ("job?id=0", "#graph .rdd text"),
        ("job?id=1", ".failure"),
        ("stages", "details pre"),
        ("stage?id=1", "#tasks details pre"),
        ("storage", "td"),
        ("accumulators", "td"),
        ("settings", "td"),
    ] {
        browser.open(&format!("{}{path}", site.url));
        assert!(browser.texts(place).concat().contains(MARKUP), "{place} of {path}");
        assert_eq!(browser.texts("body u, body script").len(), 0, "{path}");
    }
    assert_eq!(browser.console(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_follows_a_job_cancels_it_and_notices_the_end_of_the_program() {
    let (sc, site) = Site::live();
    let browser = Chromium::start();
    browser.open(&site.url);
    let job = site.start_endless_job(&sc);
    wait_until("the job shows", || browser.texts("#jobs .status") == ["running"]);

    browser.click("#jobs button");
    browser.answer("dismiss");
    assert_eq!(site.api("jobs/0")["status"], "running");
    browser.click("#jobs button");
    browser.answer("accept");
    wait_until("its end shows", || browser.texts("#jobs .status") == ["cancelled"]);
    assert_matches!(job.join().unwrap(), Err(Error::Cancelled { .. }));

    drop(sc);
    wait_until("the page notices", || browser.texts("#state").concat().contains("has ended"));
    assert_eq!(browser.texts("#jobs .status"), ["cancelled"]);
}
