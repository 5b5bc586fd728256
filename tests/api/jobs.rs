//! Jobs that run at the same time, and their handles.

use std::{
    assert_matches,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::SeqCst},
        mpsc::{Receiver, Sender, channel},
    },
    task::{self, Wake, Waker},
    thread,
};

use firesteel::{Error, Event, dag_scheduler::Outcome, prelude::*};

use crate::{PATIENCE, assert_fails, strict};

/// A context of two cores, and its events.
fn watched() -> (Context, Receiver<Event>) {
    let (sender, events) = channel();
    let listener = move |event: &Event| _ = sender.send(event.clone());
    (firesteel::builder().master("local[2]").listener(listener).build().unwrap(), events)
}

#[track_caller]
fn wait_for(events: &Receiver<Event>, is_wanted: impl Fn(&Event) -> bool) {
    while !is_wanted(&events.recv_timeout(PATIENCE).expect("the event never came")) {}
}

fn is_task_start(event: &Event) -> bool {
    matches!(event, Event::TaskStarted { .. })
}

fn endless(sc: &Context) -> Rdd<u64> {
    sc.range_with(0..u64::MAX, 2).map(std::hint::black_box)
}

#[test]
fn a_short_job_gets_the_first_free_core_from_a_long_one() {
    let (sc, events) = watched();
    let (permits, gate) = channel();
    let gate = Arc::new(Mutex::new(gate));
    let gated = sc.range_with(0..50, 50).inspect(move |_| gate.lock().unwrap().recv().unwrap_or(()));
    let long = gated.spawn(|rdd| rdd.count());
    (0..2).for_each(|_| wait_for(&events, is_task_start));

    let short = sc.range_with(0..10, 10).spawn(|rdd| rdd.sum());
    wait_for(&events, |event| matches!(event, Event::StageStarted { tasks: 10, .. }));
    permits.send(()).unwrap();
    wait_for(&events, |event| matches!(event, Event::JobEnded { .. }));
    assert_eq!((short.wait(), long.is_finished()), (Ok(45), false));

    drop(permits);
    assert_eq!(long.wait(), Ok(50));
}

#[test]
fn many_threads_share_one_shuffle() {
    let sums = strict().range_with(0..1000, 4).map(|n| (n % 8, 1)).reduce_by_key(|a, b| a + b);
    thread::scope(|scope| {
        for key in 0..8 {
            let sums = &sums;
            scope.spawn(move || assert_eq!(sums.lookup(key), Ok(vec![125])));
        }
    });
}

#[test]
fn cancelling_stops_running_tasks_and_later_actions() {
    let (sc, events) = watched();
    let job = endless(&sc).spawn(|rdd| Ok((rdd.count(), rdd.first())));
    (0..2).for_each(|_| wait_for(&events, is_task_start));
    job.cancel();
    assert_matches!(job.wait(), Ok((Err(Error::Cancelled { .. }), Err(Error::Cancelled { .. }))));
    assert_eq!(sc.range_with(0..9, 4).count(), Ok(9), "the cores are free again");
}

#[test]
fn a_cancelled_filter_neither_finishes_its_batch_nor_is_cached_in_part() {
    // With one thread, the second job waits for the cancelled task to end.
    let sc = firesteel::builder().master("local[1]").build().unwrap();
    let ((reached, has_reached), (resume, may_resume)) = (channel(), channel::<()>());
    let (may_resume, calls) = (Arc::new(Mutex::new(may_resume)), Arc::new(AtomicU64::new(0)));
    let counter = calls.clone();
    let numbers = sc.range_with(0..1000u64, 1).filter(move |n| {
        if counter.fetch_add(1, SeqCst) == 900 {
            reached.send(()).unwrap();
            let _ = may_resume.lock().unwrap().recv();
        }
        *n == 999
    });
    let job = numbers.cache().spawn(|rdd| rdd.count());
    has_reached.recv_timeout(PATIENCE).unwrap();
    job.cancel();
    assert_matches!(job.wait(), Err(Error::Cancelled { .. }));
    drop(resume);
    assert_eq!(numbers.count(), Ok(1));
    assert_eq!(calls.load(SeqCst), 901 + 1000);
}

#[test]
fn dropping_the_handle_cancels() {
    let (sc, events) = watched();
    let job = endless(&sc).spawn(|rdd| rdd.count());
    wait_for(&events, is_task_start);
    drop(job);
    wait_for(&events, |event| matches!(event, Event::JobEnded { outcome: Outcome::Cancelled, .. }));
}

#[test]
fn a_handle_is_a_future_that_wakes_its_waiter() {
    struct Signal(Sender<()>);

    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }

    let ((go, may_go), (signal, woken)) = (channel(), channel());
    let mut job = pin!(strict().range(0..9).spawn(move |rdd| may_go.recv().map(|()| rdd.count()).unwrap()));
    let waker = Waker::from(Arc::new(Signal(signal)));
    let mut poll = || job.as_mut().poll(&mut task::Context::from_waker(&waker));
    assert!(poll().is_pending());
    go.send(()).unwrap();
    woken.recv_timeout(PATIENCE).unwrap();
    assert_eq!(poll(), Ok(9).into());
}

#[test]
fn a_panic_in_the_background_is_an_error() {
    assert_fails(strict().spawn::<()>(|| panic!("a slip")).wait(), "a slip");
}

#[test]
fn a_task_cannot_start_a_job() {
    let (sc, _events) = watched();
    let inner = sc.range(0..9);
    assert_fails(sc.range(0..9).try_map(move |_| Ok(inner.spawn(|rdd| rdd.count()).wait()?)).count(), "inside a task");
}
