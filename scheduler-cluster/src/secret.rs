//! Where secrets come from.

use std::{
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use firesteel_rdd_core::{ClusterSettings, Error, Result, Secret};

/// A new secret of 256 random bits.
pub(crate) fn generate() -> Secret {
    let [high, low]: [u128; 2] = rand::random();
    format!("{high:032x}{low:032x}").parse().expect("it is long enough")
}

/// The cluster's secret: that of the settings, or else the one in their secret file.
pub fn load(settings: &ClusterSettings) -> Result<Secret> {
    if let Some(secret) = &settings.secret {
        return Ok(secret.clone());
    }
    let path = file(settings)?;
    read(&path).map_err(|error| {
        let advice = match error.kind() {
            io::ErrorKind::NotFound => ". Copy it from the master's machine, or set FIRESTEEL_SECRET",
            _ => "",
        };
        Error::Io(format!("cannot read the cluster's secret from {}: {error}{advice}", path.display()))
    })
}

/// Like [`load`], but first makes the secret file if it is needed and there is none.
pub fn load_or_create(settings: &ClusterSettings) -> Result<Secret> {
    if settings.secret.is_none() {
        let path = file(settings)?;
        if !path.exists() {
            create(&path).map_err(|error| Error::Io(format!("cannot save a secret in {}: {error}", path.display())))?;
            tracing::info!("saved a new secret in {}; agents and drivers need the same one", path.display());
        }
    }
    load(settings)
}

fn file(settings: &ClusterSettings) -> Result<PathBuf> {
    let in_home = || Some(std::env::home_dir()?.join(".config/firesteel/secret"));
    let homeless = || Error::Io("there is no home folder: set FIRESTEEL_SECRET or FIRESTEEL_SECRET_FILE".to_owned());
    settings.secret_file.clone().or_else(in_home).ok_or_else(homeless)
}

fn read(path: &Path) -> io::Result<Secret> {
    let metadata = fs::metadata(path)?;
    if metadata.permissions().mode() & 0o006 != 0 {
        return Err(io::Error::other("every user of this machine has access to it. Run `chmod 600` on it"));
    }
    if metadata.len() > 64 << 10 {
        return Err(io::Error::other("it is over 64 KiB, so it is not a secret"));
    }
    fs::read_to_string(path)?.trim_start_matches('\u{feff}').parse().map_err(io::Error::other)
}

/// The file appears whole, readable by its owner alone, and never in place of another.
fn create(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", generate().expose())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(folder: &Path) -> ClusterSettings {
        let mut settings = ClusterSettings::default();
        settings.secret_file = Some(folder.join("config/secret"));
        settings
    }

    #[test]
    fn a_secret_is_made_once_and_kept_private() {
        let folder = tempfile::tempdir().unwrap();
        let settings = settings(folder.path());
        assert!(load(&settings).unwrap_err().to_string().contains("FIRESTEEL_SECRET"));
        let secret = load_or_create(&settings).unwrap();
        assert_eq!(load_or_create(&settings).unwrap().expose(), secret.expose());

        fs::set_permissions(file(&settings).unwrap(), fs::Permissions::from_mode(0o644)).unwrap();
        assert!(load(&settings).unwrap_err().to_string().contains("chmod 600"));
    }

    #[test]
    fn a_file_saved_by_an_editor_holds_the_same_secret_and_a_short_one_is_not_echoed() {
        let folder = tempfile::tempdir().unwrap();
        let settings = settings(folder.path());
        let (secret, path) = (load_or_create(&settings).unwrap(), file(&settings).unwrap());
        fs::write(&path, format!("\u{feff}{} \r\n\r\n", secret.expose())).unwrap();
        assert_eq!(load(&settings).unwrap().expose(), secret.expose());

        fs::write(&path, "hunter2").unwrap();
        let message = load(&settings).unwrap_err().to_string();
        assert!(message.contains("32 characters") && !message.contains("hunter2"), "{message}");
    }
}
