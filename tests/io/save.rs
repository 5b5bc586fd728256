use std::fs;

use firesteel::{Event, TaskMetrics, Volume, io::Paths, prelude::*};
use serde::{Deserialize, Serialize};

use crate::support::*;

fn numbers(path: impl Into<Paths>) -> Vec<u32> {
    context().text_file(path).unwrap().map(|line| line.parse().unwrap()).collect().unwrap()
}

#[test]
fn an_output_has_a_file_for_each_partition_and_a_success_marker() {
    let folder = Folder::new();
    context().parallelize_with([1, 2], 3).save_as_text_file(folder.path("deep/out")).unwrap();
    assert_eq!(folder.names("deep/out"), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
    assert_eq!(folder.names("deep"), ["out"]);
    assert_eq!(numbers(folder.path("deep/out")), [1, 2]);
}

#[test]
fn an_existing_output_is_replaced_only_on_request() {
    let folder = Folder::new();
    let out = folder.path("out");
    context().parallelize_with(0..4, 4).save_as_text_file(&out).unwrap();
    let newer = context().parallelize_with([9], 1);
    assert_fails(newer.save_as_text_file(&out), &["out already exists", "overwrite()"]);
    assert_eq!(numbers(&out), [0, 1, 2, 3]);

    newer.save_as_text_file(Output::new(&out).overwrite()).unwrap();
    assert_eq!(folder.names("out"), ["_SUCCESS", "part-00000"]);
    assert_eq!((numbers(&out), folder.names("")), (vec![9], vec!["out".to_owned()]));
}

#[test]
fn a_failed_save_leaves_the_old_output_and_nothing_else() {
    let folder = Folder::new();
    let failing =
        context().parallelize_with(0..8, 8).map(|number| if number < 7 { number } else { panic!("the last") });
    assert_fails(failing.save_as_text_file(folder.path("out")), &["the last"]);
    assert!(folder.names("").is_empty());

    folder.write("out/old", "1\n");
    assert_fails(failing.save_as_text_file(Output::new(folder.path("out")).overwrite()), &["the last"]);
    assert_eq!((folder.names(""), numbers(folder.path("out"))), (vec!["out".to_owned()], vec![1]));
}

#[test]
fn an_output_can_replace_its_own_input() {
    let folder = Folder::new();
    let out = folder.path("out");
    context().parallelize_with(0..4, 2).save_as_text_file(&out).unwrap();
    context().text_file(&out).unwrap().map(|line| line + "0").save_as_text_file(Output::new(&out).overwrite()).unwrap();
    assert_eq!(numbers(&out), [0, 10, 20, 30]);
}

#[test]
fn an_attempt_that_fails_midway_leaves_no_second_copy() {
    let folder = Folder::new();
    let marker = share(folder.path("failed once"));
    let flaky = context_on("local[2,2]").parallelize_with(0..200_000, 2).map(move |number| {
        assert!(number != 90_000 || !is_first_to_claim(&marker), "once");
        number
    });
    flaky.save_as_text_file(folder.path("out")).unwrap();
    assert_eq!(folder.names(""), ["failed once", "out"]);
    assert!(numbers(folder.path("out")).into_iter().eq(0..200_000));
}

#[cfg(unix)]
#[test]
fn a_driver_killed_during_an_overwrite_leaves_the_old_data_and_the_next_save_clears_up() {
    if let Some(out) = child_role() {
        let sc = firesteel::builder().master("local[1]").local_dirs([format!("{out}/../.scratch")]).build().unwrap();
        let doomed = sc.parallelize_with(0..8, 8).map(|number| if number < 7 { number } else { die() });
        return doomed.save_as_text_file(Output::new(out).overwrite()).unwrap();
    }
    let folder = Folder::new();
    let out = folder.write("out/old", "1\n").parent().unwrap().to_owned();
    assert_eq!(child(out.to_str().unwrap()).output().unwrap().status.code(), None);
    fs::remove_dir_all(folder.path(".scratch")).unwrap();
    assert_eq!((folder.names("").len(), numbers(&out)), (2, vec![1]));

    context().parallelize([2]).save_as_text_file(Output::new(&out).overwrite()).unwrap();
    assert_eq!((folder.names("").len(), numbers(&out)), (1, vec![2]));
}

#[cfg(unix)]
#[test]
fn overwriting_through_a_link_replaces_its_target() {
    let folder = Folder::new();
    folder.write("target/old", "1\n");
    std::os::unix::fs::symlink("target", folder.path("link")).unwrap();
    context().parallelize([2]).save_as_text_file(Output::new(folder.path("link")).overwrite()).unwrap();
    assert_eq!((numbers(folder.path("target")), numbers(folder.path("link"))), (vec![2], vec![2]));
}

#[cfg(unix)]
#[test]
fn a_private_output_stays_private_when_it_is_overwritten() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    folder.write("out/old", "1\n");
    fs::set_permissions(folder.path("out"), fs::Permissions::from_mode(0o700)).unwrap();
    context().parallelize([2]).save_as_text_file(Output::new(folder.path("out")).overwrite()).unwrap();
    assert_eq!(fs::metadata(folder.path("out")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_working_directory_is_never_overwritten() {
    if child_role().is_some() {
        return assert_fails(
            context_on("local").parallelize([1]).save_as_text_file(Output::new(".").overwrite()),
            &["folder of its own"],
        );
    }
    let folder = Folder::new();
    folder.write("work/precious", "1\n");
    assert!(child("in the folder").current_dir(folder.path("work")).output().unwrap().status.success());
    assert_eq!(folder.names("work"), ["precious"]);
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Visit {
    page: String,
    number: u32,
}

#[test]
fn folder_values_are_escaped_and_stay_inside_the_output() {
    let folder = Folder::new();
    let pages = ["../../up", "a=b c%", "", "*é"];
    let visits = Vec::from_iter(pages.map(|page| Visit { page: page.into(), number: 1 }));
    let by_page = context()
        .parallelize_with(visits.clone(), 1)
        .in_folders(["page", "n"], |visit| [visit.page.clone(), visit.number.to_string()]);
    by_page.save_as_csv(folder.path("out")).unwrap();

    let expected =
        ["_SUCCESS", "page=%2Aé", "page=..%2F..%2Fup", "page=__HIVE_DEFAULT_PARTITION__", "page=a%3Db%20c%25"];
    assert_eq!((folder.names("out"), folder.names("")), (expected.map(String::from).to_vec(), vec!["out".to_owned()]));
    assert_eq!(folder.read("out/page=a%3Db%20c%25/n=1/part-00000.csv"), "page,number\na=b c%,1\n");
    assert_eq!(sorted(context().csv_file::<Visit>(folder.path("out")).unwrap().collect().unwrap()), sorted(visits));
}

#[test]
fn a_task_with_more_folders_than_it_keeps_open_writes_one_file_in_each_and_keeps_the_order() {
    let folder = Folder::new();
    let sc = firesteel::builder().master("local[2]").memory(64 << 10).build().unwrap();
    sc.parallelize_with(0..300_000u32, 1)
        .in_folders(["key"], |number| [number % 200])
        .save_as_text_file(folder.path("out"))
        .unwrap();
    for key in 0..200 {
        assert_eq!(folder.names(&format!("out/key={key}")), ["part-00000"]);
        assert!(numbers(folder.path(&format!("out/key={key}"))).into_iter().eq((key..300_000).step_by(200)));
    }
}

#[test]
fn a_folder_whose_name_starts_with_a_dot_is_not_hidden_from_readers() {
    let folder = Folder::new();
    context().parallelize([1]).in_folders([".key"], |&number| [number]).save_as_text_file(folder.path("out")).unwrap();
    assert_eq!(numbers(folder.path("out")), [1]);
}

#[cfg(all(feature = "cluster", target_os = "linux"))]
#[test]
fn on_a_cluster_an_executor_killed_during_a_save_leaves_exactly_one_copy() {
    let (folder, sc) = (Folder::new(), context_on("local-cluster[2,1]"));
    let visits = Vec::from_iter((0..100_000).map(|number| Visit { page: format!("page\n{}", number % 3), number }));
    sc.parallelize_with(visits.clone(), 1).save_as_csv(folder.path("in")).unwrap();

    let marker = share(folder.path("killed"));
    let input = sc.csv_file_with::<Visit>(folder.path("in"), Csv::new(), 4).unwrap();
    let fatal =
        input.map(move |visit| if visit.number == 70_000 && is_first_to_claim(&marker) { die() } else { visit });
    fatal.in_folders(["page"], |visit| [visit.page.clone()]).save_as_json_lines(folder.path("out")).unwrap();
    assert_eq!(folder.names(""), ["in", "killed", "out"]);
    assert!(sorted(sc.json_lines_file::<Visit>(folder.path("out")).unwrap().collect().unwrap()) == sorted(visits));
}

#[test]
fn tasks_report_the_records_and_bytes_that_they_save_and_read() {
    let (folder, (sender, metrics)) = (Folder::new(), std::sync::mpsc::channel());
    let listener = move |event: &Event| {
        if let Event::TaskEnded { metrics, .. } = event {
            sender.send(*metrics).unwrap();
        }
    };
    let sc = firesteel::builder().master("local[2]").listener(listener).build().unwrap();
    let total = |part: fn(TaskMetrics) -> Volume| {
        metrics.try_iter().map(part).fold((0, 0), |sum, volume| (sum.0 + volume.records, sum.1 + volume.bytes))
    };
    sc.range_with(100..1000u32, 2).save_as_text_file(folder.path("out")).unwrap();
    assert_eq!(total(|metrics| metrics.output), (900, 3600));
    sc.text_file_with(folder.path("out"), 7).unwrap().count().unwrap();
    assert_eq!(total(|metrics| metrics.input), (900, 3600));
}
