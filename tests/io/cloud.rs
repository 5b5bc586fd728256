use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::PathBuf,
    process::Stdio,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use firesteel::{Shared, prelude::*};

use crate::{minio::*, support::*};

fn marker(name: &str) -> Shared<PathBuf> {
    share(PathBuf::from(std::env::var("IO_TEST_FOLDER").unwrap()).join(name))
}

fn numbers(sc: &Context, path: &str) -> Vec<u32> {
    sc.text_file(path).unwrap().map(|line| line.trim().parse().unwrap()).collect().unwrap()
}

/// Lines of a thousand bytes.
fn padded(numbers: &Rdd<u32>) -> Rdd<String> {
    numbers.map(|number| format!("{number:999}"))
}

const OUT: &str = "s3://test/out";

fn masters() -> impl Iterator<Item = &'static str> {
    ["local[4]"].into_iter().chain(cfg!(all(feature = "cluster", target_os = "linux")).then_some("local-cluster[2,2]"))
}

#[test]
#[ignore = "needs MinIO"]
fn more_than_a_thousand_objects_are_saved_listed_read_and_replaced() {
    with_minio(|| {
        let sc = context_on(masters().last().unwrap());
        sc.range_with(0..1010u32, 1010).save_as_text_file(OUT).unwrap();
        assert!(numbers(&sc, OUT).into_iter().eq(0..1010));
        assert_eq!(numbers(&context(), "s3://test/o*/part-0100{1,7}*"), [1001, 1007]);

        let tens = context().text_file_with(OUT, 3).unwrap().filter(|line| line.ends_with('0'));
        assert_fails(tens.save_as_text_file(OUT), &["already exists"]);
        tens.save_as_text_file(Output::new(OUT).overwrite()).unwrap();
        assert!(numbers(&sc, OUT).into_iter().eq((0..1010).step_by(10)));
        assert_tidy(3);
    });
}

#[test]
#[ignore = "needs MinIO"]
fn a_large_file_is_written_in_parts_and_read_in_ranges() {
    with_minio(|| {
        for sc in masters().map(context_on) {
            padded(&sc.range_with(0..20_000, 1)).save_as_text_file(Output::new(OUT).overwrite()).unwrap();
            let tags = query("list-type=2", "ETag");
            assert!(tags[1].contains("-3&"), "the tag of a multipart object ends in its count of parts: {tags:?}");
            assert_eq!(sc.text_file_with(OUT, 5).unwrap().num_partitions(), 5);
            assert!(numbers(&sc, OUT).into_iter().eq(0..20_000));
            assert_tidy(1);
        }
    });
}

#[test]
#[ignore = "needs MinIO"]
fn every_format_and_checkpoints_go_to_a_bucket() {
    with_minio(|| {
        for master in masters() {
            let sc = firesteel::builder().master(master).checkpoint_dir("s3://test/checkpoints").build().unwrap();
            let expected = Vec::from_iter((0..3000u32).map(|number| (number, format!("a/{}\n", number % 2))));
            let (rows, out) = (sc.parallelize_with(expected.clone(), 2), || Output::new(OUT).overwrite());
            rows.save_as_csv(out()).unwrap();
            assert!(sc.csv_file_with(OUT, Csv::new(), 7).unwrap().collect() == Ok(expected.clone()));
            rows.in_folders(["key"], |row| [row.1.clone()])
                .save_as_json_lines(out().compression(Compression::Zstd))
                .unwrap();
            assert!(objects()[1].starts_with("out/key=a%2F0%0A/part-00000"), "{:?}", objects());
            assert!(sc.json_lines_file(OUT).unwrap().collect().map(sorted) == Ok(expected.clone()));
            #[cfg(feature = "parquet")]
            {
                rows.save_as_parquet_with(out(), Parquet::new().row_group_rows(500)).unwrap();
                assert!(sc.parquet_file_with(OUT, 7).unwrap().collect() == Ok(expected.clone()));
            }
            let checkpoint = rows.checkpoint().unwrap();
            assert!(checkpoint.collect() == Ok(expected) && objects()[0].starts_with("checkpoints/"));
            drop((checkpoint, rows, sc));
            assert!(objects().iter().all(|key| key.starts_with("out/")));
        }
    });
}

#[test]
#[ignore = "needs MinIO"]
fn a_failed_attempt_leaves_no_second_copy_and_a_failed_save_leaves_the_old_output() {
    with_minio(|| {
        let (sc, once) = (context_on("local[1,2]"), marker("failed"));
        let flaky = sc
            .range_with(0..10u32, 2)
            .filter(move |&number| number != 8 || !is_first_to_claim(&once) || panic!("once"));
        flaky.save_as_text_file(OUT).unwrap();
        assert_tidy(2);
        let failing = sc.range_with(0..10u32, 3).filter(|&number| number != 8 || panic!("always"));
        assert_fails(failing.save_as_text_file(Output::new(OUT).overwrite()), &["always"]);
        assert!(numbers(&sc, OUT).into_iter().eq(0..10));
        assert_tidy(2);
    });
}

#[test]
#[ignore = "needs MinIO"]
fn an_object_that_appears_during_a_save_is_kept_and_fails_the_save() {
    with_minio(|| {
        let intruding = context().range_with(0..1u32, 1).map(|number| {
            curl(&endpoint(), "PUT", "test/out/theirs");
            number
        });
        assert_fails(intruding.save_as_text_file(OUT), &["already exists"]);
        assert_eq!(objects(), ["out/theirs"]);
        assert_eq!(query("uploads=", "Key"), [""; 0]);
    });
}

#[cfg(all(feature = "cluster", target_os = "linux"))]
#[test]
#[ignore = "needs MinIO"]
fn an_executor_killed_during_an_upload_leaves_exactly_one_copy() {
    with_minio(|| {
        let (sc, killed) = (context_on("local-cluster[2,1]"), marker("killed"));
        let lines = padded(&sc.range_with(0..40_000, 2));
        let fatal = lines.filter(move |line| !line.ends_with(" 39000") || !is_first_to_claim(&killed) || die());
        fatal.save_as_text_file(OUT).unwrap();
        assert!(marker("killed").exists());
        assert!(numbers(&sc, OUT).into_iter().eq(0..40_000));
        assert_tidy(2);
    });
}

#[test]
#[ignore = "needs MinIO"]
fn a_driver_killed_during_an_overwrite_leaves_the_old_data_and_the_next_save_clears_up() {
    let overwrite = |numbers: Rdd<u32>| numbers.save_as_text_file(Output::new(OUT).overwrite()).unwrap();
    match child_role().as_deref() {
        Some("doomed") => {
            overwrite(context_on("local[1]").range_with(10..20u32, 10).filter(|&number| number < 15 || die()))
        }
        Some("first") => {
            for path in [OUT, "s3://test/o*", "s3://test/out/part-*"] {
                assert_fails(context().text_file(path).map(drop), &["has not finished"]);
            }
            overwrite(context().range_with(0..4, 2));
        }
        Some(_) => {
            assert_eq!(numbers(&context(), OUT), [0, 1, 2, 3]);
            overwrite(context().range_with(7..8, 1));
            assert_tidy(1);
        }
        None => {
            let server = Minio::start();
            for survivor in ["first", "second"] {
                assert_eq!(server.client("doomed").output().unwrap().status.code(), None);
                assert_passes(&mut server.client(survivor));
            }
        }
    }
}

#[test]
#[ignore = "needs MinIO"]
fn wherever_a_driver_dies_in_its_commit_readers_see_the_old_data_or_the_new() {
    match child_role().as_deref() {
        Some("doomed") => {
            context_on("local[1]").range_with(5..9u32, 2).save_as_text_file(Output::new(OUT).overwrite()).unwrap()
        }
        Some(_) => {
            if !objects().is_empty() {
                let seen = numbers(&context(), OUT);
                assert_eq!(numbers(&context(), "s3://test/out/part-*"), seen);
                // Other tools see every part, and can rely on them when there is a success marker.
                let parts = objects().iter().filter(|key| key.starts_with("out/part-")).count();
                assert!(parts == 2 || !objects().contains(&"out/_SUCCESS".to_owned()));
                fs::write(&*marker("seen"), format!("{seen:?}")).unwrap();
            }
            context().range_with(0..4u32, 2).save_as_text_file(Output::new(OUT).overwrite()).unwrap();
            assert_eq!(objects().len(), 3);
        }
        None => {
            let server = Minio::start();
            assert_passes(&mut server.client("reader"));
            let mut seen = Vec::new();
            for writes_allowed in 0.. {
                let has_finished = run_until_write(&server, writes_allowed);
                assert_passes(&mut server.client("reader"));
                seen.push(server.folder.read("seen"));
                if has_finished {
                    break;
                }
            }
            assert!(seen.len() > 10);
            seen.dedup();
            assert_eq!(seen, ["[0, 1, 2, 3]", "[5, 6, 7, 8]"]);
        }
    }
}

/// Kills the doomed driver when it tries to write for one time too many. True if it finished before that.
fn run_until_write(server: &Minio, writes_allowed: usize) -> bool {
    let (writes, (sender, has_finished)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
    let on_exit = sender.clone();
    let address = proxy(server.address.clone(), move |request| {
        let is_write = ["PUT ", "POST ", "DELETE "].iter().any(|method| request.starts_with(method));
        let is_held_back = is_write && writes.fetch_add(1, Relaxed) >= writes_allowed;
        if is_held_back {
            let _ = sender.send(false);
        }
        !is_held_back
    });
    let mut driver = server.client("doomed");
    let mut driver =
        driver.env("AWS_ENDPOINT_URL", format!("http://{address}")).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdout = driver.stdout.take().unwrap();
    thread::spawn(move || {
        let _ = stdout.read_to_end(&mut Vec::new());
        on_exit.send(true)
    });
    let has_finished = has_finished.recv().unwrap();
    driver.kill().unwrap();
    driver.wait().unwrap();
    has_finished
}

#[test]
#[ignore = "needs MinIO"]
fn a_save_and_a_read_ride_out_a_restart_of_the_server() {
    if let Some(master) = child_role() {
        let sc = context_on(&master);
        padded(&sc.range_with(0..20_000, 1)).save_as_text_file(Output::new(OUT).overwrite()).unwrap();
        assert!(numbers(&sc, OUT).into_iter().eq(0..20_000));
        return assert_tidy(1);
    }
    let mut server = Minio::start();
    for master in masters() {
        // The proxy holds back the first request of each kind until the server is dead.
        let (sender, outages) = mpsc::channel();
        let awaited = Arc::new(Mutex::new(vec!["partNumber=2", "GET /test/out/part-"]));
        let address = proxy(server.address.clone(), move |request| {
            let mut awaited = awaited.lock().unwrap();
            if awaited.extract_if(.., |kind| request.contains(*kind)).count() > 0 {
                let (is_dead, wait) = mpsc::channel();
                sender.send(is_dead).unwrap();
                wait.recv().unwrap()
            }
            true
        });
        let mut client = server.client(master);
        client.env("AWS_ENDPOINT_URL", format!("http://{address}"));
        let client = thread::spawn(move || assert_passes(&mut client));
        for _ in 0..2 {
            let Ok(is_dead) = outages.recv_timeout(Duration::from_secs(120)) else { panic!("{:?}", client.join()) };
            server.stop();
            is_dead.send(()).unwrap();
            server.process = Minio::spawn(&server.address, &server.folder);
        }
        client.join().unwrap();
    }
}

#[test]
#[ignore = "needs MinIO"]
fn an_object_that_is_replaced_after_planning_is_an_error_that_names_it() {
    with_minio(|| {
        context().parallelize_with([1], 1).save_as_text_file(OUT).unwrap();
        let (lines, key) = (context().text_file(OUT).unwrap(), objects().remove(1));
        curl(&endpoint(), "PUT", &format!("test/{key}"));
        assert_fails(lines.count(), &[&format!("{key} changed")]);
    });
}

#[test]
fn each_provider_is_reached_by_its_usual_settings_and_its_errors_show_no_credentials() {
    if child_role().is_some() {
        for url in ["s3://bucket/", "gs://bucket/", "az://bucket/"] {
            let message = context().text_file(url).unwrap_err().to_string();
            assert!(message.contains(url.trim_end_matches('/')) && message.contains("no entry for"), "{message}");
            assert!(![KEY, "signed request"].iter().any(|secret| message.contains(secret)), "{message}");
        }
        let message = context().text_file("s3://me:hunter2@bucket/file").unwrap_err().to_string();
        return assert!(
            message.contains("credentials in the environment") && !message.contains("hunter2"),
            "{message}"
        );
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = client_of(&listener.local_addr().unwrap().to_string(), "client");
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            BufReader::new(&connection).lines().map_while(Result::ok).find(String::is_empty);
            let body =
                format!("<Error><Message>no entry for {KEY}</Message><Quoted>the signed request</Quoted></Error>");
            let head = format!("HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: {}", body.len());
            write!(connection, "{head}\r\n\r\n{body}").unwrap();
        }
    });
    assert_passes(&mut client);
}
