//! A file of the driver's that each executor gets a copy of.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{self, Path, PathBuf},
    sync::Arc,
};

use firesteel_shuffle::Scratch;

use crate::{
    context::Context,
    error::{Error, Result},
    ids::ValueId,
    lease::{Lease, Released},
    ship::{Handle, Host, Packer, Ship, Unpacker},
    values::{Listing, Parts, new_value_id, resident},
};

/// A file travels in parts of this size, so that none of it need fit in memory.
const PART_BYTES: u64 = 4 << 20;

/// A file that closures can open on every executor. See [`Context::add_file`].
#[derive(Clone)]
pub struct SideFile(Handle<Replica>);

struct Replica {
    id: ValueId,
    copy: Arc<LocalCopy>,
    _on_driver: Option<(Listing, Lease)>,
}

/// A file in a scratch folder of its own, so that it can keep its name.
struct LocalCopy {
    path: PathBuf,
    _folder: Arc<Scratch>,
}

impl Context {
    /// Copies a file as it is now. Each executor fetches that copy once, and keeps it until the last handle drops.
    ///
    /// It suits a script for `pipe`, or a library that insists on a path. The copy has the same name, and can be
    /// executed if the original could.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("motto.txt");
    /// std::fs::write(&path, "strike")?;
    /// let motto = sc.add_file(&path)?;
    /// let read = sc.parallelize([()]).map(move |()| std::fs::read_to_string(motto.path()).unwrap());
    /// assert_eq!(read.collect()?, ["strike"]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn add_file(&self, path: impl AsRef<Path>) -> Result<SideFile> {
        let path = path.as_ref();
        let copy = LocalCopy::of(path, &self.settings().local_dirs)
            .map_err(|error| Error::Io(format!("cannot add the file {}: {error}", path.display())))?;
        let (id, copy) = (new_value_id(), Arc::new(copy));
        let on_driver = (Listing::new(id, Arc::downgrade(&copy) as _), self.lease(Released::Value(id)));
        Ok(SideFile(Handle::new(Replica { id, copy, _on_driver: Some(on_driver) })))
    }
}

impl SideFile {
    /// Where this process's copy is. It is for reading only.
    pub fn path(&self) -> &Path {
        &self.0.copy.path
    }
}

impl AsRef<Path> for SideFile {
    fn as_ref(&self) -> &Path {
        self.path()
    }
}

impl LocalCopy {
    fn named(name: &Path, roots: &[PathBuf]) -> io::Result<Self> {
        let scratch = Scratch::new(roots).map_err(io::Error::other)?;
        let folder = scratch.folders().next().expect("there is always one").join("file");
        fs::create_dir(&folder)?;
        Ok(Self { path: path::absolute(folder.join(name))?, _folder: scratch })
    }

    fn of(original: &Path, roots: &[PathBuf]) -> io::Result<Self> {
        let is_file = fs::metadata(original)?.is_file();
        let name = original.file_name().filter(|_| is_file).ok_or_else(|| io::Error::other("it is not a file"))?;
        let copy = Self::named(name.as_ref(), roots)?;
        fs::copy(original, &copy.path).map(|_| copy)
    }

    fn fetch(host: &dyn Host, id: ValueId, (name, len, mode): &Description) -> Result<Self> {
        let copy = Self::named(name.as_ref(), host.scratch_roots())?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, *mode);
        let mut file = options.write(true).create_new(true).open(&copy.path)?;
        for part in 0..len.div_ceil(PART_BYTES) {
            file.write_all(&host.fetch(id, part as usize)?)?;
        }
        Ok(copy)
    }

    fn describe(&self) -> io::Result<Description> {
        let metadata = fs::metadata(&self.path)?;
        let mode = cfg_select! {
            unix => std::os::unix::fs::MetadataExt::mode(&metadata) & 0o700,
            _ => 0,
        };
        Ok((self.path.file_name().unwrap_or_default().to_owned(), metadata.len(), mode))
    }
}

/// A file's name, length and permissions.
type Description = (OsString, u64, u32);

impl Parts for LocalCopy {
    fn encode(&self, part: usize) -> Option<Result<Vec<u8>>> {
        let read = || {
            let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
            file.seek(SeekFrom::Start(part as u64 * PART_BYTES))?;
            file.take(PART_BYTES).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        Some(read())
    }
}

impl Ship for Replica {
    fn pack(&self, packer: &mut Packer) -> Result<()> {
        let lost = |error| Error::Io(format!("cannot read {}: {error}", self.copy.path.display()));
        packer.value(&(self.id, self.copy.describe().map_err(lost)?))
    }

    fn unpack(unpacker: &mut Unpacker) -> Result<Self> {
        let ((id, description), host): ((ValueId, Description), _) = (unpacker.value()?, &**unpacker.host());
        let copy = resident(host, id, || LocalCopy::fetch(host, id, &description))
            .map_err(|error| Error::Io(format!("cannot fetch the file {}: {error}", description.0.display())))?;
        Ok(Self { id, copy, _on_driver: None })
    }
}
