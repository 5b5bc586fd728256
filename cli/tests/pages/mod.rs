//! The pages that the command serves.

use std::{
    assert_matches,
    fs::{self, File},
    io::{BufRead, BufReader},
    time::SystemTime,
};

use super::{Running, firesteel};

const LOG: &str = include_str!("../../../observers/samples/v1-group-by-test.jsonl");

fn get(url: &str) -> Result<String, ureq::Error> {
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    client.get(url).call()?.body_mut().read_to_string()
}

#[test]
fn history_shows_the_latest_log_of_a_folder_even_if_it_is_cut_short() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("older.jsonl"), LOG).unwrap();
    File::open(home.path().join("older.jsonl")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    fs::write(home.path().join("crashed.jsonl"), &LOG[..LOG.rfind("task_ended").unwrap()]).unwrap();

    let arguments = ["history", home.path().to_str().unwrap(), "--port", "0"];
    let mut history = Running(firesteel(home.path(), &arguments).spawn().unwrap());
    let page = get(&history.logged("crashed.jsonl is at ")).unwrap();
    assert!(page.contains(">succeeded<") && page.contains(">unfinished<") && !page.contains("Cancel"), "{page}");
}

#[test]
fn history_names_a_path_that_holds_no_log() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("notes.txt"), "hello").unwrap();
    for (name, reason) in [("", "has no event log"), ("notes.txt", "not a Firesteel event log"), ("gone", "No such")] {
        let path = home.path().join(name).display().to_string();
        let output = firesteel(home.path(), &["history", &path]).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(&path) && message.contains(reason), "{message}");
    }
}

#[test]
fn the_masters_page_lists_its_agents_for_whoever_has_the_token() {
    let home = tempfile::tempdir().unwrap();
    let mut master = Running(firesteel(home.path(), &["master", "--listen", "127.0.0.1:0"]).spawn().unwrap());
    let mut log = BufReader::new(master.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut logged = |text| log.find_map(|line| Some(line.split_once(text)?.1.to_owned())).expect(text);
    let (address, url) = (logged("listening at "), logged("page is at "));
    let agent = ["agent", "--master", &address, "--cores", "3", "--memory", "1GiB", "--host", "<i>anvil"];
    let _agent = Running(firesteel(home.path(), &agent).spawn().unwrap());
    logged("joined with");

    let page = get(&url).unwrap();
    assert!(page.contains("&lt;i&gt;anvil") && page.contains("0 of 3"), "{page}");
    assert!(get(&format!("{url}api/cluster")).unwrap().contains(r#""total":{"cpus":3,"memory":1073741824}"#));
    let without_token = url.trim_end_matches('/').rsplit_once('/').unwrap().0;
    assert_matches!(get(without_token), Err(ureq::Error::StatusCode(403)));
}
