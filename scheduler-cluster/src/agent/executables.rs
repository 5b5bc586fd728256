//! Drivers' executables, each fetched once by its hash.

use std::{
    collections::VecDeque,
    env,
    fs::File,
    io::{self, Read, Seek},
    os::unix::fs::OpenOptionsExt,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use firesteel_shuffle::Scratch;
use parking_lot::Mutex;
use tokio::{sync::OnceCell, task::spawn_blocking};

use crate::{
    application::{Application, Digest, OWN_EXECUTABLE},
    net::BlockingConnection,
    protocol::{DriverHello, DriverRequest},
};

/// How many executables are kept for later runs of the same programs.
const KEPT: usize = 8;

/// An executable's file, which lasts as long as the last clone of this.
#[derive(Clone, Default)]
pub(super) struct Executable(Arc<OnceCell<Fetched>>);

struct Fetched {
    path: PathBuf,
    _folder: Arc<Scratch>,
}

impl Executable {
    pub(super) fn path(&self) -> &Path {
        self.0.get().map_or(Path::new(OWN_EXECUTABLE), |fetched| &fetched.path)
    }
}

#[derive(Default)]
pub(super) struct Executables {
    /// The most recently used comes last.
    recent: Mutex<VecDeque<(Digest, Executable)>>,
}

impl Executables {
    pub(super) async fn get(&self, application: &Application, local_dirs: &[PathBuf]) -> io::Result<Executable> {
        if application.architecture != env::consts::ARCH {
            let (theirs, ours) = (&application.architecture, env::consts::ARCH);
            return Err(io::Error::other(format!("the program was built for {theirs}, but this machine is {ours}")));
        }
        if application.executable == spawn_blocking(Digest::of_this_process).await?? {
            return Ok(Executable::default());
        }
        let executable = self.entry(application.executable);
        let (application, roots) = (application.clone(), local_dirs.to_vec());
        let fetched =
            executable.0.get_or_try_init(async || spawn_blocking(move || fetch(&application, &roots)).await?);
        fetched
            .await
            .map_err(|error| io::Error::other(format!("cannot fetch the program from its driver: {error}")))?;
        Ok(executable)
    }

    fn entry(&self, digest: Digest) -> Executable {
        let mut recent = self.recent.lock();
        let known = recent.iter().position(|(other, _)| *other == digest).and_then(|index| recent.remove(index));
        // A cleaner of temporary files may have been here since.
        let executable = known.map(|(_, known)| known).filter(|known| known.path().exists()).unwrap_or_default();
        recent.push_back((digest, executable.clone()));
        if recent.len() > KEPT {
            recent.pop_front();
        }
        executable
    }
}

fn fetch(application: &Application, roots: &[PathBuf]) -> io::Result<Fetched> {
    let patience = &|| Ok(());
    let mut driver = BlockingConnection::open(&application.transport(), application.driver, patience)?;
    driver.send(&DriverHello::Requests, patience)?;
    driver.send(&DriverRequest::Executable, patience)?;
    let len: u64 = driver.receive(patience)?;
    let folder = Scratch::new(roots).map_err(io::Error::other)?;
    let path = path::absolute(folder.folders().next().expect("there is at least one").join("program"))?;
    let mut file = File::options().read(true).write(true).create_new(true).mode(0o700).open(&path)?;
    io::copy(&mut driver.reader(patience).take(len), &mut file)?;
    file.rewind()?;
    if Digest::of(&mut file)? != application.executable {
        return Err(io::Error::other("what arrived does not have the hash that the driver announced"));
    }
    tracing::info!("fetched {} ({})", application.name.escape_debug(), application.executable);
    Ok(Fetched { path, _folder: folder })
}

#[cfg(test)]
mod tests {
    use firesteel_rdd_core::ClusterSettings;

    use super::*;

    #[tokio::test]
    async fn a_program_for_another_architecture_is_refused_before_it_is_fetched() {
        let (settings, nowhere) = (ClusterSettings::default(), "127.0.0.1:0".parse().unwrap());
        let mut application = Application::of_this_process(&settings, nowhere, crate::secret::generate()).unwrap();
        application.architecture = "m68k".to_owned();
        let error = Executables::default().get(&application, &[]).await.err().unwrap();
        assert_eq!(
            error.to_string(),
            format!("the program was built for m68k, but this machine is {}", env::consts::ARCH)
        );
    }
}
