//! One executor's life, as its agent sees it.
//!
//! The agent has a connection of its own to the executor's driver. Over it go what the executor prints and why it
//! ended, and when it closes the executor is killed. So a driver that dies takes its executors with it, and one can get
//! rid of a frozen executor, whether or not the master is up.

use std::{
    io,
    path::{Path, PathBuf},
    pin::pin,
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::ExecutorId;
use firesteel_shuffle::Scratch;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncWriteExt, process::Command, sync::watch, task::spawn_blocking, time::timeout};

use super::{
    executables::{Executable, Executables},
    exit,
    output::Relay,
};
use crate::{
    application::Application,
    net::Sender,
    offers::Resources,
    protocol::{Bootstrap, DriverHello, EXECUTOR_ARGUMENT, FromSupervisor, Stream},
    ticket::TICKET_VARIABLE,
};

/// How long to wait for a dead executor's pipes to close, and, when the agent is stopping, for a driver to hear of it.
const LINGER: Duration = Duration::from_secs(2);

/// What an agent's supervisors share.
pub(super) struct Machine {
    host: String,
    local_dirs: Vec<PathBuf>,
    executables: Executables,
    is_stopping: watch::Receiver<bool>,
}

impl Machine {
    pub(super) fn new(host: String, local_dirs: &[PathBuf], is_stopping: watch::Receiver<bool>) -> Self {
        Self { host, local_dirs: local_dirs.to_vec(), executables: Executables::default(), is_stopping }
    }

    /// Runs an executor to its end, and returns why that came. Its process and its files are gone by then.
    ///
    /// An error is a reason that the driver has not heard.
    pub(super) async fn supervise(
        &self,
        application: &Application,
        id: ExecutorId,
        resources: Resources,
    ) -> Result<String, String> {
        let connect = async {
            let mut connection = application.transport().connect(application.driver).await?;
            connection.send(&DriverHello::Supervisor(id)).await?;
            io::Result::Ok(connection.split())
        };
        let (driver, mut from_driver) = connect.await.map_err(|error| {
            format!("its agent cannot reach the driver at {} ({error}). See FIRESTEEL_LISTEN", application.driver)
        })?;

        let (hung_up, is_hung_up) = watch::channel(false);
        let listen = async {
            from_driver.for_each(|()| {}).await;
            hung_up.send_replace(true);
        };
        let attend = async {
            let mut scratch = None;
            let run = self.run(application, id, resources, &driver, &mut scratch, self.told_to_stop(is_hung_up));
            let reason = run.await.unwrap_or_else(|error| error.to_string());
            let caused_by_tasks = !*self.is_stopping.borrow();
            driver.send(&FromSupervisor::Ended(ExecutorLoss { reason: reason.clone(), caused_by_tasks }));
            let _ = spawn_blocking(|| drop(scratch)).await;
            reason
        };
        tokio::pin!(listen, attend);
        Ok(tokio::select! {
            () = &mut listen => attend.await,
            reason = &mut attend => {
                // The driver hangs up when it has read everything.
                while timeout(LINGER, &mut listen).await.is_err() && !*self.is_stopping.borrow() {}
                reason
            }
        })
    }

    async fn told_to_stop(&self, mut is_hung_up: watch::Receiver<bool>) -> io::Error {
        let mut is_stopping = self.is_stopping.clone();
        tokio::select! {
            _ = is_hung_up.wait_for(|yes| *yes) => io::Error::other("its driver let it go, or is gone"),
            _ = is_stopping.wait_for(|yes| *yes) => io::Error::other("its agent was stopped"),
        }
    }

    async fn run(
        &self,
        application: &Application,
        id: ExecutorId,
        resources: Resources,
        driver: &Sender<FromSupervisor>,
        scratch: &mut Option<Arc<Scratch>>,
        stop: impl Future<Output = io::Error>,
    ) -> io::Result<String> {
        tokio::pin!(stop);
        let executable = tokio::select! {
            executable = self.executables.get(application, &self.local_dirs) => executable?,
            error = &mut stop => return Err(error),
        };
        let scratch = scratch.insert(Scratch::new(&self.local_dirs).map_err(io::Error::other)?);
        let folders: Vec<_> = scratch.folders().map(std::path::absolute).collect::<io::Result<_>>()?;
        let (stdout, stdout_pipe) = Relay::start(Stream::Stdout, driver.clone())?;
        let (stderr, stderr_pipe) = Relay::start(Stream::Stderr, driver.clone())?;
        let kills_before = exit::out_of_memory_kills();
        let spawned = command(&executable, application, &folders[0]).stdout(stdout_pipe).stderr(stderr_pipe).spawn();
        let mut child = spawned.map_err(|error| cannot_execute(&executable, &error))?;
        let pid = child.id().expect("it has not been waited for");
        tracing::info!("executor {id} of the driver at {} is process {pid}", application.driver);
        exit::volunteer_for_out_of_memory_kill(pid);
        driver.send(&FromSupervisor::Spawned);

        let bootstrap = Bootstrap {
            id,
            driver: application.driver,
            secret: application.secret.clone(),
            heartbeat_timeout: application.heartbeat_timeout,
            host: self.host.clone(),
            resources,
            folders: folders.into_iter().map(Into::into).collect(),
        };
        // The pipe stays open. If this process dies it closes, and the executor takes that as its cue to go.
        let mut lifeline = child.stdin.take().expect("it was piped");
        // An executor that does not read this has ended, and its exit says more than this error would.
        let _ = lifeline.write_all(&bootstrap.to_bytes()).await;

        let ending = tokio::select! {
            status = child.wait() => status,
            error = stop => Err(error),
        };
        // The whole group, so that nothing that its tasks started is left either.
        let _ = kill_process_group(Pid::from_raw(pid as i32).expect("a child's id is positive"), Signal::KILL);
        child.wait().await?;
        let mut drained = pin!(async { tokio::join!(stdout.ended(), stderr.ended()) });
        while timeout(LINGER, &mut drained).await.is_err() && driver.is_behind() && !*self.is_stopping.borrow() {}
        Ok(exit::describe(ending?, exit::out_of_memory_kills() > kills_before, &stderr.tail()))
    }
}

fn command(executable: &Executable, application: &Application, fallback_directory: &Path) -> Command {
    let directory = Path::new(&application.directory);
    // It is empty if the driver's has been deleted.
    let is_here = directory.is_absolute() && directory.join(".").is_dir();
    let mut command = Command::new(executable.path());
    command
        .arg0(&application.name)
        .arg(EXECUTOR_ARGUMENT)
        .envs(application.environment.iter().map(|(name, value)| (name, value)))
        .env_remove("FIRESTEEL_SECRET")
        .env_remove(TICKET_VARIABLE)
        .current_dir(if is_here { directory } else { fallback_directory })
        .stdin(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true);
    command
}

fn cannot_execute(executable: &Executable, error: &io::Error) -> io::Error {
    let advice = match error.kind() {
        io::ErrorKind::NotFound => ". This machine lacks the C library that it was linked for; try a musl target",
        io::ErrorKind::PermissionDenied => ". Give the agent FIRESTEEL_LOCAL_DIRS on a disk that is not noexec",
        _ => "",
    };
    io::Error::other(format!("cannot execute {}: {error}{advice}", executable.path().display()))
}
