//! From an action to the scheduler.

use std::sync::Arc;

use firesteel_shuffle::Record;

use super::Rdd;
use crate::{
    action::Action,
    call_site::{CallSite, operation},
    data::Portable,
    error::{Error, Result},
    failure::Stop,
    flow::Records,
    scheduler::Job,
    task::{Payload, Produced, TaskCode, TaskContext},
};

impl<T> Rdd<T> {
    /// Runs `func` on every partition, and returns its results in their order.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sizes = sc.range_with(0..5, 2).run_job(|task, records| Ok((task.partition(), records.count())))?;
    /// assert_eq!(sizes, [(0, 2), (1, 3)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn run_job<R: Record + Send + 'static>(
        &self,
        func: impl Fn(&TaskContext, Records<T>) -> anyhow::Result<R> + Portable,
    ) -> Result<Vec<R>> {
        let _operation = operation("run_job");
        self.run_job_with(0..self.num_partitions(), false, func)
    }

    /// Runs `func` on some partitions, and returns its results in the order given.
    ///
    /// With `allow_local`, a job of one partition that needs no shuffle may run in the driver.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let firsts = sc.range_with(0..9, 3).run_job_with([2, 0], false, |_, mut records| Ok(records.next()))?;
    /// assert_eq!(firsts, [Some(6), Some(0)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn run_job_with<R: Record + Send + 'static>(
        &self,
        partitions: impl IntoIterator<Item = usize>,
        allow_local: bool,
        func: impl Fn(&TaskContext, Records<T>) -> anyhow::Result<R> + Portable,
    ) -> Result<Vec<R>> {
        let _operation = operation("run_job_with");
        self.run_tasks(partitions, allow_local, move |rdd, task| {
            func(task, rdd.records(task.partition(), task)).map_err(|error| task.fail(error))
        })
    }

    /// Like [`run_job_with`](Self::run_job_with), but `func` reads the partition as a kind of RDD reads its parent,
    /// which is faster than an iterator. Every action comes down to this.
    #[track_caller]
    pub fn run_tasks<R: Record + Send + 'static>(
        &self,
        partitions: impl IntoIterator<Item = usize>,
        allow_local: bool,
        func: impl Fn(&Self, &TaskContext) -> Result<R, Stop> + Portable,
    ) -> Result<Vec<R>> {
        let (rdd, site) = (self.clone(), CallSite::current("run_tasks"));
        let code = TaskCode::of(move |task| Ok(Produced::Result(Payload::new(func(&rdd, task)?))), site.clone());
        self.run_code(site, &mut partitions.into_iter(), allow_local, code)
    }

    fn run_code<R: Record + Send + 'static>(
        &self,
        site: CallSite,
        partitions: &mut dyn Iterator<Item = usize>,
        allow_local: bool,
        code: TaskCode,
    ) -> Result<Vec<R>> {
        self.within_action(site, |action| {
            // This comes first, so that an absurd number of partitions is refused before they are listed.
            self.lineage().prepare_all()?;
            let results = self.submit(action, partitions.collect(), allow_local, code)?;
            results.into_iter().map(|result| Ok(result.into_value()?)).collect()
        })
    }

    /// Runs `body` as one action called `name`, however many jobs it starts: accumulators count each partition once
    /// over all of them, and a panic on the driver becomes an error.
    #[track_caller]
    pub fn action<R>(&self, name: &'static str, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let _operation = operation(name);
        self.within_action(CallSite::current(name), |_| body())
    }

    fn within_action<R>(&self, site: CallSite, body: impl FnOnce(&Arc<Action>) -> Result<R>) -> Result<R> {
        Action::run(site, || self.context().totals().clone(), body)
    }

    fn submit(
        &self,
        action: &Arc<Action>,
        partitions: Vec<usize>,
        allow_local: bool,
        func: TaskCode,
    ) -> Result<Vec<Payload>> {
        check_partitions(&partitions, self.num_partitions(), &action.site)?;
        let (context, rdd) = (self.context(), self.lineage().clone());
        let rules = context.task_rules();
        context.check_shippable(&func)?;
        context.check_shippable(&rules)?;
        context.scheduler().run_job(Job { rdd, partitions, allow_local, func, rules, action: action.clone() })
    }
}

fn check_partitions(partitions: &[usize], count: usize, site: &CallSite) -> Result<()> {
    let mut sorted = partitions.to_vec();
    sorted.sort_unstable();
    let reason = match (sorted.last(), sorted.windows(2).find(|pair| pair[0] == pair[1])) {
        (Some(last), _) if *last >= count => format!("there is no partition {last} among {count}"),
        (_, Some(pair)) => format!("partition {} is listed twice", pair[0]),
        _ => return Ok(()),
    };
    Err(Error::Invalid { site: site.clone(), reason })
}
