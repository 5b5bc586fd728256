//! What is refused, what is said about it, and what is never shown.

use std::{env, fs, path::PathBuf, process::Command};

use crate::support::{Cluster, Process, SECRET, assert_mentions, command, numbers, wait_until};

const OTHER_SECRET: &str = "quite-another-secret-that-is-just-as-long";

#[test]
fn a_wrong_secret_is_named_to_drivers_and_agents() {
    let cluster = Cluster::start(0);
    let driver = cluster.builder().configure(|settings| settings.cluster.secret = Some(OTHER_SECRET.parse().unwrap()));
    assert_mentions(driver.build().err().unwrap(), &[&cluster.address, "different secret"]);

    let mut agent = command();
    let mut agent =
        Process::start(agent.args(["agent", "--master", &cluster.address]).env("FIRESTEEL_SECRET", OTHER_SECRET));
    assert!(!agent.wait().success());
    assert_mentions(agent.stderr(), &[&cluster.address, "different secret"]);
    assert!(!cluster.master.stderr().contains("joined"));
}

#[test]
fn an_agent_keeps_its_executors_while_its_master_has_another_secret() {
    let mut cluster = Cluster::start(1);
    let sc = cluster.builder().build().unwrap();
    let executor = || numbers(&sc, 1, 1).map(|_| std::process::id()).collect().unwrap();
    let before = executor();
    cluster.restart_master_with_secret(OTHER_SECRET);
    cluster.agents[0].wait_for_log("different secret");
    cluster.restart_master();
    cluster.master.wait_for_log("joined with");
    assert_eq!(executor(), before);
}

#[test]
fn a_driver_that_knows_only_its_loopback_address_refuses_to_listen_on_every_interface() {
    let cluster = Cluster::start(0);
    let driver = cluster.builder().configure(|settings| settings.cluster.listen = "0.0.0.0:0".parse().ok());
    assert_mentions(driver.build().unwrap_err(), &["FIRESTEEL_LISTEN", "an IP address of this machine"]);
}

#[test]
fn no_secret_is_in_an_executors_arguments_or_environment_or_in_a_log() {
    let cluster = Cluster::start(1);
    let sc = cluster.builder().build().unwrap();
    let seen = numbers(&sc, 1, 1).map(|_| (env::args().collect::<Vec<_>>(), env::vars().collect::<Vec<_>>()));
    let (arguments, variables) = seen.collect().unwrap().remove(0);
    assert_eq!(arguments[1..], ["--firesteel-executor"]);
    let inherited: Vec<_> = env::vars().collect();
    assert_eq!(variables.iter().find(|variable| !inherited.contains(variable)), None);
    for text in [cluster.master.stderr(), cluster.agents[0].stderr(), format!("{:?}", sc.settings())] {
        assert!(!text.contains(SECRET), "{text}");
    }
}

/// The addresses, in the kernel's hexadecimal, on which a process listens.
fn listening_addresses(pid: u32) -> Vec<String> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    let sockets: Vec<_> = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).collect();
    let tables = ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default());
    let rows = tables.iter().flat_map(|table| table.lines()).map(|row| row.split_whitespace().collect::<Vec<_>>());
    let listening = rows.filter(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9]).into()));
    listening.map(|row| row[1].to_owned()).collect()
}

#[test]
fn drivers_and_executors_of_a_local_master_listen_on_loopback_alone() {
    let cluster = Cluster::start(1);
    let sc = cluster.builder().build().unwrap();
    numbers(&sc, 1, 1).count().unwrap();
    assert!(listening_addresses(cluster.agents[0].id()).is_empty());
    for pid in [std::process::id(), cluster.executors()[0]] {
        let addresses = listening_addresses(pid);
        assert!(!addresses.is_empty() && addresses.iter().all(|address| &address[6..9] == "7F:"), "{addresses:?}");
    }
}

fn fetched_program(cluster: &Cluster) -> PathBuf {
    let folders = fs::read_dir(cluster.scratch(0)).unwrap();
    folders.map(|folder| folder.unwrap().path().join("program")).find(|path| path.exists()).unwrap()
}

#[test]
fn an_executable_is_fetched_once_and_refused_if_it_then_differs() {
    let cluster = Cluster::start(1);
    let run = || {
        let count = numbers(&cluster.builder().build()?, 10, 2).count();
        wait_until("executors to go", || cluster.executors().is_empty());
        count
    };
    let fetches = || cluster.agents[0].stderr().matches("fetched").count();
    assert_eq!((run(), run(), fetches()), (Ok(10), Ok(10), 1));

    fs::remove_file(fetched_program(&cluster)).unwrap();
    assert_eq!((run(), fetches()), (Ok(10), 2));

    // Another process does the writing, since a file that any child of this one has open cannot be executed.
    assert!(Command::new("truncate").arg("--size=+1").arg(fetched_program(&cluster)).status().unwrap().success());
    assert_mentions(run().unwrap_err(), &["host0", "different executable"]);
}

#[test]
#[cfg(target_env = "gnu")]
fn an_agent_with_an_older_glibc_is_named_in_the_error() {
    let mut cluster = Cluster::start(0);
    let libraries = cluster.folder().to_owned();
    cluster.add_agent(|agent| _ = agent.env("LD_LIBRARY_PATH", &libraries));
    // From now on, what the agent starts finds a C library from long ago.
    fs::write(libraries.join("versions"), "GLIBC_2.0 { };").unwrap();
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-nostdlib", "-xc", "/dev/null", "-Wl,--version-script=versions,-soname=libc.so.6"]);
    assert!(compile.args(["-o", "libc.so.6"]).current_dir(&libraries).status().unwrap().success());

    let outcome = cluster.builder().build().and_then(|sc| numbers(&sc, 10, 2).count());
    assert_mentions(outcome.unwrap_err(), &["could not start on host0", "GLIBC_2.", "glibc is older"]);
}

#[test]
fn the_executor_argument_alone_starts_nothing() {
    let mut stray = Process::start(Command::new(env::current_exe().unwrap()).arg("--firesteel-executor"));
    assert!(!stray.wait().success());
    assert_mentions(stray.stderr(), &["only an agent can start an executor"]);
}
