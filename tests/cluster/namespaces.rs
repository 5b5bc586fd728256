//! Machines that share no network interface and no scratch folder, and a network that fails between them.

use std::{env, process::Command};

use firesteel::dag_scheduler::Event;

use crate::{
    support::{Board, Events, Process, SECRET, command, driver_process, local, wait_until},
    workloads::pagerank_with_pauses,
};

const HOSTS: [&str; 5] = ["master", "driver", "agent0", "agent1", "agent2"];
const MASTER: &str = "10.77.0.1:7077";

/// A namespace for each host, and one for the switch that joins them. Nothing is added to the test's own.
struct Network {
    made: Vec<String>,
}

impl Network {
    fn new() -> Self {
        let mut network = Self { made: Vec::new() };
        for host in ["switch"].iter().chain(&HOSTS) {
            ip(&format!("netns add {}", namespace(host)));
            network.made.push(namespace(host));
        }
        let switch = namespace("switch");
        ip(&format!("-n {switch} link add name fabric up type bridge"));
        for (index, host) in HOSTS.iter().enumerate() {
            let inside = namespace(host);
            ip(&format!("-n {switch} link add name to-{host} up type veth peer name eth0 netns {inside}"));
            ip(&format!("-n {inside} address add 10.77.0.{}/24 dev eth0", index + 1));
            ip(&format!("-n {inside} link set eth0 up"));
            ip(&format!("-n {inside} link set lo up"));
            network.join(host);
        }
        network
    }

    /// The host's link stays up, so its packets vanish without a word.
    fn cut_off(&self, host: &str) {
        ip(&format!("-n {} link set to-{host} nomaster", namespace("switch")));
    }

    fn join(&self, host: &str) {
        ip(&format!("-n {} link set to-{host} master fabric", namespace("switch")));
    }

    fn start(&self, host: &str, command: &Command) -> Process {
        let mut inside = Command::new("ip");
        inside.args(["netns", "exec", &namespace(host)]).arg(command.get_program()).args(command.get_args());
        inside.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Process::start(inside.env("FIRESTEEL_HEARTBEAT_TIMEOUT", "3s").env("FIRESTEEL_SECRET", SECRET))
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for name in &self.made {
            let _ = Command::new("ip").args(["netns", "delete", name]).status();
        }
    }
}

fn namespace(host: &str) -> String {
    format!("firesteel-{}-{host}", std::process::id())
}

fn ip(arguments: &str) {
    let output = Command::new("ip").args(arguments.split(' ')).output().expect("iproute2 is installed");
    assert!(output.status.success(), "ip {arguments}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs root and iproute2"]
fn a_job_gets_through_a_partition_that_heals() {
    let mut driver = driver_process(|| {
        let (board, events) = (Board::at(env::var("BOARD").unwrap()), Events::default());
        let for_listener = board.clone();
        let post = move |event: &Event| match event {
            Event::ExecutorAdded { executor, .. } => for_listener.post("added", &executor.host),
            Event::ExecutorLost { loss, .. } => for_listener.post("lost", &loss.reason),
            _ => {}
        };
        let sc = firesteel::builder().listener(events.listener()).listener(post).build().unwrap();
        events.wait_for_executors(3);
        board.post("answer", pagerank_with_pauses(&sc, Some(board.clone())).unwrap());
    });

    let (network, (board, folder)) = (Network::new(), Board::new());
    let master = network.start("master", command().args(["master", "--listen", MASTER]));
    let agents = ["agent0", "agent1", "agent2"].map(|host| {
        let mut agent = command();
        agent.args(["agent", "--master", MASTER, "--cores", "1", "--host", host]);
        network.start(host, agent.arg("--local-dirs").arg(folder.path().join(host)))
    });
    master.wait_for_log("listening");
    driver.env("FIRESTEEL_MASTER", format!("firesteel://{MASTER}")).env("BOARD", folder.path());
    let mut driver = network.start("driver", &driver);

    board.wait("reached round 1");
    network.cut_off("agent2");
    network.cut_off("master");
    board.post("resume round 1", "");
    assert!(board.wait("lost").contains("nothing was heard"));

    // The job has gone on with two machines and no master.
    board.wait("reached round 3");
    network.join("agent2");
    network.join("master");
    wait_until("agent2 to return", || board.notes("added").iter().filter(|host| *host == "agent2").count() >= 2);
    board.post("resume round 3", "");

    assert!(driver.wait().success());
    assert_eq!(board.wait("answer"), pagerank_with_pauses(&local(), None).unwrap().to_string());
    drop(agents);
}
