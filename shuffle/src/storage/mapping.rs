//! Memory maps of scratch files.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use memmap2::{Mmap, MmapMut, MmapOptions};

/// Maps the first `len` bytes of a scratch file for reading.
pub(super) fn read(file: &File, len: u64) -> io::Result<Mmap> {
    // SAFETY: the file is in a folder that only this user can enter, and its one writer only appends, so the mapped
    // bytes do not change. The caller has checked that they are all there.
    unsafe { MmapOptions::new().len(len as usize).map(file) }
}

/// Gives the file `len` more bytes at `offset`, its end, and maps them for writing.
///
/// The disk space is claimed first, so that a full disk is an error here and not a `SIGBUS` later.
pub(super) fn extend(file: &File, offset: u64, len: usize) -> io::Result<MmapMut> {
    match fs4::FileExt::allocate(file, offset + len as u64) {
        // Some network file systems can claim space only by being written to.
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {
            let mut file = file;
            file.seek(SeekFrom::Start(offset))?;
            io::copy(&mut io::repeat(0).take(len as u64), &mut file)?;
        }
        claimed => claimed?,
    }
    // SAFETY: the file is private as above, and no block points into this part until the mapping is dropped.
    let pages = unsafe { MmapOptions::new().offset(offset).len(len).map_mut(file) }?;
    // One call for all the pages takes half the time of a fault for each. Before Linux 5.14 it does nothing.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::PopulateWrite);
    Ok(pages)
}
