//! What passes between a driver's surroundings and its executors', and what is left of them afterwards.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{self, Command},
    thread,
    time::Duration,
};

use firesteel::prelude::*;
use rustix::process::Signal;

use crate::support::{
    Board, Cluster, Events, Process, SECRET, assert_mentions, driver_process, is_alive, local, local_cluster, numbers,
    signal, wait_until,
};

#[test]
fn what_closures_print_and_log_reaches_the_driver_tagged() {
    let mut driver = Process::start(&mut driver_process(|| {
        tracing_subscriber::fmt().with_writer(std::io::stderr).init();
        let noisy = numbers(&local_cluster(1).build().unwrap(), 5_000, 2).map(|n| {
            println!("line {n}");
            if n == 4_999 {
                eprintln!("a complaint");
                tracing::warn!(n, "traced");
                tracing::debug!("too quiet");
                log::info!("logged");
                print!("no newline");
            }
        });
        noisy.count().unwrap();
    }));
    assert!(driver.wait().success());
    let lines: String = (0..5_000).map(|n| format!("[executor 1] line {n}\n")).collect();
    assert!(driver.stdout().ends_with(&(lines + "[executor 1] no newline\n")));
    let expected =
        ["[executor 1] a complaint\n", "WARN firesteel::executor: traced n=4999 executor=1", "[executor 1] logged"];
    assert_mentions(driver.stderr(), &expected);
    assert!(!driver.stderr().contains("too quiet"));
}

fn on(cluster: &Cluster, driver: &mut Command) -> Process {
    Process::start(
        driver.env("FIRESTEEL_MASTER", format!("firesteel://{}", cluster.address)).env("FIRESTEEL_SECRET", SECRET),
    )
}

#[test]
fn named_variables_and_the_working_directory_reach_executors() {
    let mut driver = driver_process(|| {
        let seen = numbers(&firesteel::context().unwrap(), 1, 1)
            .map(|_| (env::var("NAMED").ok(), env::var("UNNAMED").ok(), fs::read_to_string("here").ok()));
        assert_eq!(seen.collect().unwrap(), [(Some("é, and more".into()), None, Some("found".into()))]);
    });
    let cluster = Cluster::start(1);
    fs::write(cluster.folder().join("here"), "found").unwrap();
    driver.envs([("FIRESTEEL_EXECUTOR_ENV", "UNSET, NAMED"), ("NAMED", "é, and more"), ("UNNAMED", "private")]);
    assert!(on(&cluster, driver.current_dir(cluster.folder())).wait().success());
}

#[test]
fn a_driver_with_no_logger_warns_of_an_agent_that_cannot_start_its_executors() {
    let mut driver = driver_process(|| {
        let _sc = firesteel::context().unwrap();
        loop {
            thread::park();
        }
    });
    let cluster = Cluster::start(2);
    fs::remove_dir(cluster.scratch(1)).unwrap();
    fs::write(cluster.scratch(1), "not a folder").unwrap();
    on(&cluster, &mut driver).wait_for_log("warning: an executor could not start on host1");
}

#[test]
fn a_side_file_is_the_same_on_every_backend_and_goes_with_its_handle() {
    let content: String = (0..1_200_000).map(|n| format!("{n}\n")).collect();
    for sc in [local(), local_cluster(2).build().unwrap()] {
        let folder = tempfile::tempdir().unwrap();
        let original = folder.path().join("a tool.sh");
        assert_mentions(sc.add_file(&original).err().unwrap(), &["a tool.sh", "No such file"]);
        assert_mentions(sc.add_file(folder.path()).err().unwrap(), &["not a file"]);
        fs::write(&original, &content).unwrap();
        fs::set_permissions(&original, fs::Permissions::from_mode(0o755)).unwrap();
        let file = sc.add_file(&original).unwrap();
        drop(folder);

        let copies = numbers(&sc, 2, 2).map(move |_| {
            let is_executable = fs::metadata(&file).unwrap().permissions().mode() & 0o100 != 0;
            (file.path().to_owned(), is_executable, fs::read_to_string(&file).unwrap())
        });
        let seen = copies.collect().unwrap();
        drop(copies);
        for (path, is_executable, text) in seen {
            assert!(path.ends_with("a tool.sh") && is_executable && text == content);
            wait_until("the copy to go", || !path.exists());
        }
    }
}

#[test]
fn a_dropped_context_leaves_no_process_or_file_and_drops_resources() {
    struct Farewell(Board);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.post("dropped", "");
        }
    }
    let (scratch, (board, _folder)) = (tempfile::tempdir().unwrap(), Board::new());
    let sc = local_cluster(2).memory(16 << 10).local_dirs([scratch.path()]).build().unwrap();
    let notes = board.clone();
    let resource = sc.resource(move || Farewell((*notes).clone()));
    let handle = resource.clone();
    let pairs = numbers(&sc, 20_000, 2).map(move |n| (size_of_val(&*handle), (process::id(), n)).1);
    let pids = pairs.group_by_key().map(|(pid, _)| pid).collect().unwrap();
    drop((sc, pairs));
    assert!(pids.len() == 2 && !pids.into_iter().any(is_alive));
    assert_eq!((files_in(scratch.path()), board.notes("dropped").len()), (0, 2));
}

fn files_in(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

/// Spills, starts a child process on each of two executors, and then never ends.
fn driver_that_hangs() {
    let board = share(Board::at(env::var("BOARD").unwrap()));
    let sc = firesteel::builder().memory(16 << 10).build().unwrap();
    let groups = numbers(&sc, 20_000, 2).map(|n| (n, n)).group_by_key_with(2);
    let stuck = groups.map(move |_| {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        board.post("pids", format!("{}\n{}", process::id(), child.id()));
        child.wait().unwrap();
        thread::park();
    });
    stuck.count().unwrap();
}

fn interrupt(mut driver: Process, board: &Board, with: Signal) {
    wait_until("both tasks to start", || board.notes("pids").len() == 4);
    signal(driver.id(), with);
    driver.wait();
    wait_until("every process to go", || !board.notes("pids").iter().any(|pid| is_alive(pid.parse().unwrap())));
}

#[test]
fn nothing_outlives_the_driver_of_a_local_cluster() {
    let mut driver = driver_process(driver_that_hangs);
    for with in [Signal::TERM, Signal::KILL] {
        let (scratch, (board, folder)) = (tempfile::tempdir().unwrap(), Board::new());
        driver.env("FIRESTEEL_MASTER", "local-cluster[2,1]").env("FIRESTEEL_LOCAL_DIRS", scratch.path());
        interrupt(Process::start(driver.env("BOARD", folder.path())), &board, with);
        assert_eq!(files_in(scratch.path()), 0);
    }
}

#[test]
fn nothing_outlives_a_driver_even_if_an_executor_is_frozen_and_the_master_is_down() {
    let mut driver = driver_process(driver_that_hangs);
    let (mut cluster, (board, folder)) = (Cluster::start(2), Board::new());
    let driver = on(&cluster, driver.env("BOARD", folder.path()));
    wait_until("both tasks to start", || board.notes("pids").len() == 4);
    cluster.master.kill();
    signal(cluster.executors()[0], Signal::STOP);
    interrupt(driver, &board, Signal::KILL);
    // Each agent keeps the program, for its next run.
    wait_until("scratch files to go", || (0..2).all(|agent| files_in(&cluster.scratch(agent)) == 1));
}

#[test]
fn a_build_with_the_cluster_feature_warns_once_of_a_bad_capture_when_it_runs_locally() {
    let mut driver = Process::start(&mut driver_process(|| {
        let sc = local();
        for offset in 0..3 {
            assert_eq!(numbers(&sc, 1, 1).map(move |n| n + offset).collect().unwrap(), [offset]);
        }
    }));
    assert!(driver.wait().success());
    assert_eq!(driver.stderr().matches("cannot be sent to executors").count(), 1);
}

#[test]
fn a_driver_that_was_suspended_until_its_executors_left_gets_new_ones() {
    let mut driver = driver_process(|| {
        let board = share(Board::at(env::var("BOARD").unwrap()));
        let job = numbers(&local_cluster(1).build().unwrap(), 5, 1).map(move |n| {
            board.post("pid", process::id());
            (board.wait("go"), n).1
        });
        assert_eq!(job.collect().unwrap(), [0, 1, 2, 3, 4]);
    });
    let (board, folder) = Board::new();
    let mut driver = Process::start(driver.env("BOARD", folder.path()).env("FIRESTEEL_HEARTBEAT_TIMEOUT", "2s"));
    let executor = board.wait("pid").parse().unwrap();
    signal(driver.id(), Signal::STOP);
    wait_until("the executor to leave", || !is_alive(executor));
    board.post("go", "");
    signal(driver.id(), Signal::CONT);
    assert!(driver.wait().success());
}

#[test]
fn a_slow_reader_of_the_drivers_output_misses_none_of_it() {
    let driver = driver_process(|| {
        let sc = local_cluster(1).build().unwrap();
        numbers(&sc, 2_000, 1).for_each(|n| println!("{n:0200}")).unwrap();
    });
    // The reader sleeps for longer than any process waits for another.
    let mut pipeline = Command::new("sh");
    pipeline
        .args(["-c", r#""$@" | (sleep 5; grep -c executor)"#, "sh"])
        .arg(driver.get_program())
        .args(driver.get_args());
    pipeline.envs(driver.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut pipeline = Process::start(pipeline.env("FIRESTEEL_HEARTBEAT_TIMEOUT", "2s"));
    pipeline.wait();
    assert_eq!(pipeline.stdout(), "2000\n");
}

#[test]
fn a_listener_that_blocks_for_longer_than_the_heartbeat_timeout_loses_no_executor() {
    let (timeout, events, mut has_blocked) = (Duration::from_secs(2), Events::default(), false);
    let block_once = move |event: &firesteel::Event| {
        if matches!(event, firesteel::Event::TaskEnded { .. }) && !std::mem::replace(&mut has_blocked, true) {
            thread::sleep(timeout * 2);
        }
    };
    let builder = local_cluster(2).configure(|settings| settings.cluster.heartbeat_timeout = timeout);
    let sc = builder.listener(block_once).listener(events.listener()).build().unwrap();
    assert_eq!(numbers(&sc, 100, 8).count(), Ok(100));
    assert_eq!(events.lost(), []);
}

#[test]
fn a_driver_whose_working_directory_has_been_deleted_gets_executors() {
    let mut driver = driver_process(|| {
        fs::remove_dir(env::current_dir().unwrap()).unwrap();
        assert_eq!(numbers(&local_cluster(1).build().unwrap(), 5, 2).count(), Ok(5));
    });
    let folder = tempfile::tempdir().unwrap();
    assert!(Process::start(driver.current_dir(&folder)).wait().success());
}
