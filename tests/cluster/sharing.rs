//! Several drivers and a changing set of agents.

use std::{collections::HashSet, num::NonZero, thread, time::Duration};

use firesteel::{Emitter, Flow, RddKind, TaskContext, dag_scheduler::Locality};
use rustix::process::Signal;

use crate::support::{Board, Cluster, Events, assert_mentions, numbers, signal, sorted, wait_until};

/// Short tasks that all prefer `host3`.
#[derive(Clone)]
struct Homesick<const TASKS: usize>;

impl<const TASKS: usize> RddKind for Homesick<TASKS> {
    type Item = ();

    fn num_partitions(&self) -> usize {
        TASKS
    }

    fn preferred_locations(&self, _: usize) -> Vec<String> {
        vec!["host3".to_owned()]
    }

    fn compute(&self, _: usize, _: &TaskContext, out: &mut Emitter<()>) -> Flow {
        thread::sleep(Duration::from_millis(5));
        out.emit(())
    }
}

#[test]
fn tasks_go_to_the_host_that_they_prefer_but_do_not_leave_nine_others_idle() {
    let (cluster, events) = (Cluster::start(10), Events::default());
    let sc = cluster.builder().listener(events.listener()).build().unwrap();
    events.wait_for_executors(10);
    assert_eq!(sc.new_rdd(Homesick::<1>).count(), Ok(1));
    let (task, home) = (events.successes(0)[0], events.added().into_iter().find(|executor| executor.host == "host3"));
    assert_eq!((task.executor, task.locality), (home.unwrap().id, Locality::Host));

    assert_eq!(sc.new_rdd(Homesick::<1000>).count(), Ok(1000));
    assert_eq!(events.successes(1).iter().map(|task| task.executor).collect::<HashSet<_>>().len(), 10);

    // Each reducer has more peers than it asks at once.
    let sums = numbers(&sc, 1000, 40).map(|n| (n % 2, n)).reduce_by_key_with(2, |a, b| a + b);
    assert_eq!(sorted(sums.collect().unwrap()), [(0, 249_500), (1, 250_000)]);
}

#[test]
fn a_driver_gets_what_satisfied_and_choosy_ones_leave() {
    let cluster = Cluster::start(3);
    let modest = cluster.builder().configure(|settings| settings.cluster.max_cores = NonZero::new(1)).build().unwrap();
    assert_eq!(numbers(&modest, 5, 2).count(), Ok(5));
    let _choosy = [(); 3].map(|()| cluster.builder().memory(1 << 40).build().unwrap());

    let events = Events::default();
    let hungry = cluster.builder().listener(events.listener()).build().unwrap();
    events.wait_for_executors(2);
    assert_eq!(numbers(&hungry, 5, 2).count(), Ok(5));
}

#[test]
fn an_idle_driver_gives_its_executor_back_and_gets_one_again() {
    let cluster = Cluster::start(1);
    let driver = || cluster.builder().configure(|settings| settings.cluster.idle_timeout = Duration::from_millis(300));
    let drivers = [(); 2].map(|()| driver().build().unwrap());
    for sc in drivers.iter().cycle().take(3) {
        assert_eq!(numbers(sc, 5, 2).count(), Ok(5));
    }
    wait_until("executors to go", || cluster.executors().is_empty());
}

#[test]
fn agents_join_and_leave_during_a_job() {
    let (mut cluster, events, (board, _folder)) = (Cluster::start(1), Events::default(), Board::new());
    let sc = cluster.builder().listener(events.listener()).build().unwrap();
    let notes = board.clone();
    let job = numbers(&sc, 2, 2).map(move |n| (notes.post("started", n), notes.wait("go"), n).2);
    thread::scope(|scope| {
        let job = scope.spawn(|| job.collect());
        board.wait("started");
        cluster.add_agent(|_| {});
        wait_until("the new agent to get a task", || board.notes("started").len() == 2);

        signal(cluster.agents[0].id(), Signal::TERM);
        assert!(cluster.agents[0].wait().success());
        board.post("go", "");
        assert_eq!(job.join().unwrap().unwrap(), [0, 1]);
    });
    let (_, loss) = &events.lost()[0];
    assert_mentions(&loss.reason, &["agent was stopped"]);
    assert!(!loss.caused_by_tasks);
    assert_eq!(cluster.scratch(0).read_dir().unwrap().count(), 0);
}
