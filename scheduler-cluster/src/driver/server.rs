//! The driver's end of its connections to executors and their agents.

use std::{
    collections::HashSet,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use firesteel_dag_scheduler::ExecutorLoss;
use firesteel_rdd_core::{ExecutorId, panic_message, serve_value};
use tokio::{
    fs::File,
    io::AsyncReadExt,
    task::{JoinError, spawn_blocking},
    time::timeout,
};

use super::{
    launch::News,
    roster::{Executor, Roster},
};
use crate::{
    application::{Digest, OWN_EXECUTABLE},
    logs::LogLevels,
    net::Connection,
    protocol::{DriverHello, DriverRequest, FromExecutor, FromSupervisor, POOL_IDLE, Registration, Stream, Welcome},
};

/// How long after an executor's connection closes its agent has to say why.
const WAIT_FOR_CAUSE: Duration = Duration::from_secs(10);

pub(super) async fn serve(roster: Arc<Roster>, mut connection: Connection) -> io::Result<()> {
    match connection.receive().await? {
        DriverHello::Supervisor(id) => attend_supervisor(&roster, id, connection).await,
        DriverHello::Executor(registration) => attend_executor(&roster, registration, connection).await?,
        DriverHello::Requests => loop {
            let request = connection.receive_within(POOL_IDLE * 2).await?;
            answer(&roster, request, &mut connection).await?;
            connection.flush().await?;
        },
    }
    Ok(())
}

/// An end that nobody asked for counts against the executor's tasks. Otherwise one that brings down a whole machine
/// would be tried for ever.
fn unexplained(reason: String) -> ExecutorLoss {
    ExecutorLoss { reason, caused_by_tasks: true }
}

async fn attend_supervisor(roster: &Roster, id: ExecutorId, connection: Connection) {
    let (_, mut agent) = connection.split::<()>();
    roster.seat(id).send_modify(|seat| seat.is_supervised = true);
    roster.tell_launcher(News::ExecutorStarting(id));
    let listen = async {
        loop {
            match agent.receive().await {
                Ok(FromSupervisor::Printed { stream, lines }) => {
                    // A reader of this process's output may stall, and heartbeats must not.
                    let _ = spawn_blocking(move || print(id, stream, &lines)).await;
                }
                Ok(FromSupervisor::Ended(loss)) => return loss,
                Err(error) => return unexplained(format!("its agent was lost: {error}")),
            }
        }
    };
    tokio::select! {
        loss = listen => roster.lose(id, loss),
        () = roster.gone(id) => {}
    }
}

fn print(id: ExecutorId, stream: Stream, lines: &[u8]) -> io::Result<()> {
    let tag = format!("[executor {id}] ");
    let tagged: Vec<_> = lines.split_inclusive(|&byte| byte == b'\n').flat_map(|line| [tag.as_bytes(), line]).collect();
    match stream {
        Stream::Stdout => io::stdout().write_all(&tagged.concat()),
        Stream::Stderr => io::stderr().write_all(&tagged.concat()),
    }
}

async fn attend_executor(roster: &Roster, registration: Registration, mut connection: Connection) -> io::Result<()> {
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
    let listen = executor.for_each(|message| match message {
        FromExecutor::TaskEnded(task, report) => roster.scheduler.task_ended(task, *report),
        FromExecutor::TaskNotStarted(task, failure) => roster.scheduler.task_failed(task, failure),
        FromExecutor::Logged(record) => record.replay(id),
    });
    let error = tokio::select! {
        error = listen => error,
        () = roster.gone(id) => return Ok(()),
    };
    if error.kind() != io::ErrorKind::TimedOut && roster.seat(id).borrow().is_supervised {
        let _ = timeout(WAIT_FOR_CAUSE, roster.gone(id)).await;
    }
    roster.lose(id, unexplained(error.to_string()));
    Ok(())
}

async fn answer(roster: &Roster, request: DriverRequest, connection: &mut Connection) -> io::Result<()> {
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
            // Encoding runs the user's code, for as long as it likes.
            let value = connection.beat_during(spawn_blocking(move || serve_value(id, part))).await?;
            let value = match value.map_err(JoinError::try_into_panic) {
                Ok(value) => value.map_err(|error| error.to_string()),
                Err(panic) => Err(format!("serializing a value on the driver panicked: {}", panic_message(&*panic?))),
            };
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
