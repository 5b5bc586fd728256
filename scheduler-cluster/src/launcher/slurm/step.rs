//! Running one executor as a job step.

use std::{env, path::PathBuf, pin::pin, process::Stdio, time::Duration};

use async_trait::async_trait;
use firesteel_dag_scheduler::ExecutorLoss;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    fs::File,
    io::{self, AsyncWriteExt, BufReader},
    process::{ChildStdin, Command},
    time::timeout,
};

use crate::{
    application::OWN_EXECUTABLE,
    launcher::fleet::{Attempt, Delay, Platform},
    ticket::{Order, Place},
};

/// What a step runs. The program comes through `srun` itself, so the nodes need share no folder with the driver.
const RECEIVER: &str = include_str!("receive.sh");

/// How long an agent has to remove its files, and then `srun` to cancel its step.
const TIME_TO_CLEAR_UP: Duration = Duration::from_secs(30);
const TIME_TO_CANCEL: Duration = Duration::from_secs(5);

/// `srun` takes most of Slurm's variables as options, and the job's would clash with a step of one task on one node.
/// Those that start like this only say where the job is, or are of use to tasks.
const KEPT: [&str; 7] = [
    "SLURM_ARRAY_",
    "SLURM_CLUSTER",
    "SLURM_CONF",
    "SLURM_JWT",
    "SLURM_SUBMIT_",
    "SLURM_TMPDIR",
    "SLURM_WORKING_CLUSTER",
];

pub(super) struct Steps {
    pub job: String,
    pub ticket: String,
    pub local_dirs: Vec<PathBuf>,
}

#[async_trait]
impl Platform for Steps {
    async fn run(&self, attempt: &Attempt) -> ExecutorLoss {
        let reason = self.run_step(attempt).await.unwrap_or_else(|error| format!("cannot run srun: {error}"));
        ExecutorLoss { reason, caused_by_tasks: true }
    }

    fn locate(&self, place: &Place) -> String {
        format!("on {}", place.host)
    }
}

impl Steps {
    async fn run_step(&self, attempt: &Attempt) -> io::Result<String> {
        let node = &attempt.order.place.host;
        attempt.report(Delay::Usual(format!("Slurm has yet to start a step on {node}. See `squeue --steps`")));
        let program = File::open(OWN_EXECUTABLE).await?;
        let mut srun = self.srun(&attempt.order).spawn()?;
        let group = srun.id().and_then(|id| Pid::from_raw(id as i32)).expect("it has not been waited for");
        // A step that does not read this has ended, and what it printed says more than the error would.
        let feed = self.feed(program, srun.stdin.take().expect("it was piped"));
        let mut step = pin!(async { tokio::join!(srun.wait_with_output(), feed).0 });
        tokio::select! {
            output = &mut step => {
                let output = output?;
                let printed = String::from_utf8_lossy(&output.stderr);
                Ok(format!("its step ended ({})\n{printed}", output.status).trim().to_owned())
            }
            loss = attempt.unwanted() => {
                let grace = if attempt.has_been_in_touch() { TIME_TO_CLEAR_UP } else { Duration::ZERO };
                if timeout(grace, &mut step).await.is_err() {
                    let _ = kill_process_group(group, Signal::TERM);
                    let _ = timeout(TIME_TO_CANCEL, step).await;
                }
                Ok(loss.reason)
            }
        }
    }

    fn srun(&self, order: &Order) -> Command {
        let mut srun = Command::new("srun");
        for (name, _) in env::vars_os().filter(|(name, _)| is_withheld(&name.to_string_lossy())) {
            srun.env_remove(name);
        }
        srun.args([format!("--jobid={}", self.job), format!("--nodelist={}", order.place.host)])
            .arg(format!("--job-name=firesteel-{}", order.executor))
            .args(["--nodes=1", "--ntasks=1", "--mpi=none", "--export=ALL", "--chdir=/", "--quiet"])
            // All that the job has on the node, without waiting for other steps, one of which may be the driver.
            .args(["--overlap", "--whole", "--mem=0", "--cpu-bind=none"])
            .args(["/bin/sh", "-c", RECEIVER, "firesteel"])
            .args(order.arguments())
            .args(&self.local_dirs)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            // Ctrl-C would have `srun` kill the agent, which must live to clear up after the driver.
            .process_group(0)
            .kill_on_drop(true);
        srun
    }

    async fn feed(&self, program: File, mut input: ChildStdin) -> io::Result<u64> {
        input.write_all(format!("{}\n", self.ticket).as_bytes()).await?;
        io::copy_buf(&mut BufReader::with_capacity(256 << 10, program), &mut input).await
    }
}

fn is_withheld(name: &str) -> bool {
    let is_an_option = name.starts_with("SLURM_") || name.starts_with("SRUN_");
    is_an_option && !KEPT.iter().any(|kept| name.starts_with(kept))
        || matches!(name, "FIRESTEEL_SECRET" | "FIRESTEEL_UI_TOKEN")
}
