//! A million tasks on ten thousand executors: the real master, bidder and scheduler, with executors that do no work.

#[path = "../tests/simulation/planner.rs"]
mod planner;

use std::{cmp::Reverse, collections::BinaryHeap, hint::black_box, sync::mpsc::channel, time::Duration};

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use firesteel_dag_scheduler::{Command, DagScheduler, ExecutorInfo, ExecutorLoss, Policy, TaskKind};
use firesteel_rdd_core::{ExecutorId, Job, MapStatus, OutputId, Payload, TaskId, TaskOutput, TaskReport, stable_hash};
use firesteel_scheduler_cluster::{
    News,
    offers::{
        AgentId, AgentMessage, Appetite, Bidder, BidderCommand, BidderEvent, DriverId, MasterCommand, MasterEvent,
        OfferId, OfferMaster, Opaque, Resources,
    },
};
use planner::Planner;

const EXECUTORS: u64 = 10_000;
const SLOTS: u32 = 4;
const TASKS: usize = 1_000_000;

fn host(index: u64) -> String {
    format!("host-{}", index % EXECUTORS)
}

/// Has a driver take one executor from each agent.
fn launch_executors() -> Vec<ExecutorInfo> {
    let (now, patience) = (Duration::ZERO, Duration::from_secs(10));
    let mut master = OfferMaster::new(patience, OfferId(0));
    let mut bidder = Bidder::new("scale".to_owned(), Opaque::default(), Appetite::default(), patience);
    for agent in 0..EXECUTORS {
        let total = Resources { cpus: SLOTS, memory: 1 << 30 };
        let register = AgentMessage::Register { host: host(agent), total, executors: Vec::new() };
        master.handle(now, MasterEvent::FromAgent(AgentId(agent), register));
    }
    bidder.handle(now, BidderEvent::Connected);
    bidder.handle(now, BidderEvent::FromDriver(News::Demand(true)));
    let mut executors = Vec::new();
    loop {
        while let Some(command) = bidder.poll_command() {
            if let BidderCommand::ToMaster(message) = command {
                master.handle(now, MasterEvent::FromDriver(DriverId(0), message));
            }
        }
        match master.poll_command() {
            Some(MasterCommand::ToDriver(_, message)) => bidder.handle(now, BidderEvent::FromMaster(message)),
            Some(MasterCommand::ToAgent(agent, launch)) => {
                let (id, slots) = (launch.key.executor, launch.resources.cpus as usize);
                bidder.handle(now, BidderEvent::FromDriver(News::ExecutorReady(id)));
                executors.push(ExecutorInfo { id, host: host(agent.0), slots });
            }
            None => return executors,
        }
    }
}

/// Runs jobs whose tasks take from one to two virtual seconds, and loses this many executors in the first twenty.
fn run(jobs: Vec<Job>, losses: u32, publishes_events: bool) {
    let mut dag = DagScheduler::new(Policy::cluster()).with_events(publishes_events);
    let (mut now, mut jobs_left, mut launched, mut lost) = (Duration::ZERO, jobs.len(), 0, 0);
    let executors = launch_executors();
    assert_eq!(executors.len() as u64, EXECUTORS);
    executors.into_iter().for_each(|executor| dag.executor_added(now, executor));
    jobs.into_iter().for_each(|job| _ = dag.submit_job(now, job));
    let mut ends = BinaryHeap::new();
    loop {
        while let Some(command) = dag.poll_command() {
            match command {
                Command::SubmitTasks(tasks) => ends.extend(tasks.into_iter().map(|task| {
                    launched += 1;
                    let end = now + Duration::from_micros(1_000_000 + stable_hash(&task.input.id) % 1_000_000);
                    Reverse((end, task.input.id, task.executor, task.kind == TaskKind::ResultTask))
                })),
                Command::EndJob { result, .. } => jobs_left -= result.map(|_| 1).expect("every job succeeds"),
                command => drop(black_box(command)),
            }
        }
        if jobs_left == 0 {
            return assert!(launched >= TASKS && lost == losses);
        }
        let next_end = ends.peek().map(|&Reverse((end, ..))| end);
        if lost < losses && now > Duration::from_secs(20) / losses * lost {
            lost += 1;
            dag.executor_lost(now, ExecutorId(lost), ExecutorLoss { reason: String::new(), caused_by_tasks: false });
        } else if let Some(timer) = dag.poll_timer().filter(|&timer| next_end.is_none_or(|end| timer < end)) {
            now = timer;
            dag.timer_fired(now);
        } else {
            let Reverse((end, task, executor, is_result)) = ends.pop().expect("a job that has not ended has tasks");
            now = end;
            dag.task_ended(now, task, success(task, executor, is_result));
        }
    }
}

fn success(task: TaskId, executor: ExecutorId, is_result: bool) -> TaskReport {
    let output = OutputId { executor: executor.0, task: task.0 };
    let output = match is_result {
        true => TaskOutput::Result(Payload::new(0u64)),
        false => TaskOutput::Map(MapStatus { output, fingerprint: 0, bytes_by_reducer: Vec::new() }),
    };
    TaskReport { outcome: Ok(output), metrics: Default::default(), accumulators: vec![], cache_changes: vec![] }
}

fn million_tasks(criterion: &mut Criterion) {
    let planner = Planner::new(channel().0);
    let anywhere = |partitions| planner.declare(partitions, Vec::new(), |_| Vec::new());
    let replicas = |partition| (0..3).map(|replica| host(stable_hash(&(partition, replica)))).collect();
    let replicated = planner.declare(TASKS, Vec::new(), replicas);
    let cases = [
        ("one_stage", anywhere(TASKS), 1, 0, false),
        ("one_stage_with_events", anywhere(TASKS), 1, 0, true),
        ("three_replicas", replicated, 1, 0, false),
        ("one_preferred_host", planner.declare(TASKS, Vec::new(), |_| vec![host(0)]), 1, 0, false),
        ("shuffle_losing_500_executors", anywhere(TASKS * 3 / 4).partition_by(TASKS / 4), 1, 500, false),
        ("thousand_jobs", anywhere(TASKS / 1_000), 1_000, 0, false),
    ];
    let mut group = criterion.benchmark_group("million_tasks");
    group.throughput(Throughput::Elements(TASKS as u64)).sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(1));
    for (name, rdd, jobs, losses, publishes_events) in cases {
        let jobs = || (0..jobs).map(|_| planner.job(&rdd, 0..rdd.num_partitions(), false)).collect();
        group.bench_function(name, |bencher| bencher.iter(|| run(jobs(), losses, publishes_events)));
    }
}

criterion_group!(benches, million_tasks);
criterion_main!(benches);
