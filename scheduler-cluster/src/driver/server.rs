//! The driver's end of its connections to executors and their agents.

use std::{
    collections::HashSet,
    future::pending,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::ExecutorId;
use tokio::{fs::File, io::AsyncReadExt, task::spawn_blocking, time::sleep};

use super::{
    roster::{Executor, Roster},
    values::{self, Values},
};
use crate::{
    application::{Digest, OWN_EXECUTABLE},
    logs::LogLevels,
    net::{Connection, Intake},
    news::News,
    protocol::{DriverHello, DriverRequest, FromExecutor, FromSupervisor, POOL_IDLE, Registration, Stream, Welcome},
};

/// How long after an executor's connection closes its agent or launcher has to say why. A kubelet may be busy.
const WAIT_FOR_CAUSE: Duration = Duration::from_secs(30);

/// Loading and hashing a large program takes a while, however short the heartbeat timeout is.
const LEAST_TIME_TO_REGISTER: Duration = Duration::from_secs(10);

/// How many bytes of results may be arriving at once, besides one whole result.
const ARRIVING_RESULTS: usize = 64 << 20;

/// What a driver's connections share.
pub(super) struct Server {
    roster: Arc<Roster>,
    values: Values,
    results: Intake,
    time_to_register: Duration,
}

impl Server {
    pub(super) fn new(roster: Arc<Roster>, heartbeat_timeout: Duration) -> Self {
        let time_to_register = heartbeat_timeout.max(LEAST_TIME_TO_REGISTER);
        Self { roster, values: Values::default(), results: Intake::new(ARRIVING_RESULTS), time_to_register }
    }

    pub(super) async fn serve(self: Arc<Self>, mut connection: Connection) -> io::Result<()> {
        let Self { roster, values, results, time_to_register } = &*self;
        match connection.receive().await? {
            DriverHello::Supervisor(id) => attend_supervisor(roster, id, *time_to_register, connection).await,
            DriverHello::Executor(registration) => attend_executor(roster, results, registration, connection).await?,
            DriverHello::Requests => loop {
                let request = connection.receive_within(POOL_IDLE * 2).await?;
                answer(roster, values, request, &mut connection).await?;
                connection.flush().await?;
            },
        }
        Ok(())
    }
}

/// An end that nobody asked for counts against the executor's tasks. Otherwise one that brings down a whole machine
/// would be tried for ever.
fn unexplained(reason: String) -> ExecutorLoss {
    ExecutorLoss { reason, caused_by_tasks: true }
}

async fn attend_supervisor(roster: &Roster, id: ExecutorId, time_to_register: Duration, connection: Connection) {
    let (_, mut agent) = connection.split::<()>();
    let seat = roster.seat(id);
    seat.send_modify(|seat| seat.is_supervised = true);
    roster.tell_launcher(News::ExecutorStarting(id));
    let listen = async {
        loop {
            match agent.receive().await {
                Ok(FromSupervisor::Spawned) => seat.send_modify(|seat| seat.is_spawned = true),
                Ok(FromSupervisor::Printed { stream, lines }) => {
                    // A reader of this process's output may stall, and the driver must not.
                    seat.send_modify(|seat| seat.is_printing = true);
                    let _ = spawn_blocking(move || print(id, stream, &lines)).await;
                    seat.send_modify(|seat| seat.is_printing = false);
                }
                Ok(FromSupervisor::Ended(loss)) => return Ok(loss),
                Err(error) => return Err(error),
            }
        }
    };
    // Until it registers, an executor has no heartbeats to miss.
    let overdue = async {
        let _ = seat.subscribe().wait_for(|seat| seat.is_spawned).await;
        sleep(time_to_register).await;
        if seat.borrow().has_registered {
            pending::<()>().await;
        }
        unexplained(format!("it did not reach its driver within {time_to_register:?} of starting"))
    };
    let heard = tokio::select! {
        heard = listen => heard,
        loss = overdue => Ok(loss),
        () = roster.gone(id) => return,
    };
    let (is_in_doubt, loss) = match heard {
        Ok(loss) => (!loss.caused_by_tasks, loss),
        Err(error) => (error.kind() != io::ErrorKind::TimedOut, unexplained(format!("its agent was lost: {error}"))),
    };
    // Only the launcher can tell whether a supervisor was ended by a person, or for what its tasks had used.
    if is_in_doubt && seat.borrow().is_watched {
        drop(agent);
        roster.see_off(&[id], WAIT_FOR_CAUSE).await;
        return roster.lose(id, unexplained(loss.reason));
    }
    roster.lose(id, loss);
}

fn print(id: ExecutorId, stream: Stream, lines: &[u8]) -> io::Result<()> {
    let tag = format!("[executor {id}] ");
    let tagged: Vec<_> = lines.split_inclusive(|&byte| byte == b'\n').flat_map(|line| [tag.as_bytes(), line]).collect();
    match stream {
        Stream::Stdout => io::stdout().write_all(&tagged.concat()),
        Stream::Stderr => io::stderr().write_all(&tagged.concat()),
    }
}

async fn attend_executor(
    roster: &Roster,
    results: &Intake,
    registration: Registration,
    mut connection: Connection,
) -> io::Result<()> {
    let Registration { info, executable, block_server } = registration;
    let (id, ours) = (info.id, Digest::of_this_process()?);
    if executable != ours {
        let reason = format!("it runs a different executable (SHA-256 {executable}) from the driver's ({ours})");
        roster.lose(id, unexplained(reason));
        return Ok(());
    }
    connection.send(&Welcome { log_levels: LogLevels::of_this_process() }).await?;
    if roster.seat(id).borrow().is_gone || roster.ready.lock().contains_key(&id) {
        return Ok(());
    }
    let (sender, mut executor) = connection.split();
    roster.add(info, Executor { sender, block_server, stages: HashSet::new() });
    let listen = async {
        loop {
            match executor.receive_through(results).await {
                Ok(FromExecutor::TaskEnded(task, report)) => roster.scheduler.task_ended(task, *report),
                Ok(FromExecutor::TaskNotStarted(task, failure)) => roster.scheduler.task_failed(task, failure),
                // Like printing, the user's logger may stall.
                Ok(FromExecutor::Logged(record)) => _ = spawn_blocking(move || record.replay(id)).await,
                Err(error) => return error,
            }
        }
    };
    let error = tokio::select! {
        error = listen => error,
        () = roster.gone(id) => return Ok(()),
    };
    if error.kind() != io::ErrorKind::TimedOut && roster.seat(id).borrow().is_supervised {
        roster.see_off(&[id], WAIT_FOR_CAUSE).await;
    }
    roster.lose(id, unexplained(error.to_string()));
    Ok(())
}

async fn answer(
    roster: &Roster,
    values: &Values,
    request: DriverRequest,
    connection: &mut Connection,
) -> io::Result<()> {
    match request {
        DriverRequest::Executable => {
            let (mut file, mut buffer) = (File::open(OWN_EXECUTABLE).await?, vec![0; 1 << 20]);
            connection.write(&file.metadata().await?.len()).await?;
            while let count @ 1.. = file.read(&mut buffer).await? {
                connection.write_raw(&buffer[..count]).await?;
            }
            Ok(())
        }
        DriverRequest::Value { id, part } => {
            let encoding = values.encoding(id, part);
            let value = connection.beat_during(encoding.get_or_init(|| values::encode(id, part))).await?;
            connection.write(&value.as_ref().map(|bytes| bytes.len())).await?;
            connection.write_raw(value.as_ref().map_or(&[], |bytes| bytes)).await
        }
        DriverRequest::BlockServerOf(id) => {
            let address = roster.ready.lock().get(&id).map(|executor| executor.block_server);
            connection.write(&address).await
        }
        DriverRequest::CacheLocations { rdd, partition } => {
            connection.write(&roster.scheduler.cache_locations(rdd, partition)).await
        }
    }
}
