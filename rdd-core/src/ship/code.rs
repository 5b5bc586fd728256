//! Naming a function by its distance from a fixed point in the executable.
#![allow(unsafe_code)]

use std::{
    any::TypeId,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// A static has one address. A function would not do: release builds copy functions into each crate that uses them.
static ANCHOR: u8 = 1;

fn anchor() -> *const u8 {
    &raw const ANCHOR
}

/// A `fn(&mut A) -> R` of this executable.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Code {
    offset: usize,
    signature: u64,
}

fn signature(kind: TypeId) -> u64 {
    let mut hasher = DefaultHasher::new();
    kind.hash(&mut hasher);
    hasher.finish()
}

impl Code {
    pub(super) fn of<A: 'static, R: 'static>(function: fn(&mut A) -> R) -> Result<Self> {
        Self::at(function as *const (), TypeId::of::<fn(&mut A) -> R>())
    }

    fn at(function: *const (), kind: TypeId) -> Result<Self> {
        let (address, anchor) = (function.expose_provenance(), anchor().addr());
        if !is_in_executable(address) || !is_in_executable(anchor) {
            return Err(Error::Io("code in a shared library cannot be sent to executors; link it statically".into()));
        }
        Ok(Self { offset: address.wrapping_sub(anchor), signature: signature(kind) })
    }

    /// # Safety
    /// This must have come from [`Code::of`] in a process that runs the same executable.
    pub(super) unsafe fn call<A: 'static, R: 'static>(self, argument: &mut A) -> Result<R> {
        let pointer = self.pointer(TypeId::of::<fn(&mut A) -> Result<R>>())?;
        // SAFETY: an executable is loaded in one piece, so the same offset from the anchor is the same function, and
        // its signature is the one that it had there.
        let function = unsafe { std::mem::transmute::<*const (), fn(&mut A) -> Result<R>>(pointer) };
        function(argument)
    }

    fn pointer(self, kind: TypeId) -> Result<*const ()> {
        let address = anchor().addr().wrapping_add(self.offset);
        if self.signature != signature(kind) || !is_in_executable(address) {
            return Err(Error::Io("a task was sent by a different executable".into()));
        }
        Ok(std::ptr::with_exposed_provenance(address))
    }
}

#[cfg(target_os = "linux")]
fn is_in_executable(address: usize) -> bool {
    use std::{ffi::c_void, ops::Range, sync::LazyLock};

    unsafe extern "C" fn first_object(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> i32 {
        // SAFETY: the loader passes a valid description, and `found` is the vector that was handed to it below.
        let (object, found) = unsafe { (&*object, &mut *found.cast::<Vec<Range<usize>>>()) };
        // SAFETY: the description points to this many program headers.
        let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = object.dlpi_addr as usize + header.p_vaddr as usize;
            found.push(start..start + header.p_memsz as usize);
        }
        // The first object is the executable, so stop there.
        1
    }

    static SEGMENTS: LazyLock<Vec<Range<usize>>> = LazyLock::new(|| {
        let mut segments = Vec::new();
        // SAFETY: the callback gets the vector that it expects, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(first_object), (&raw mut segments).cast()) };
        segments
    });
    SEGMENTS.iter().any(|segment| segment.contains(&address))
}

/// Clusters run on Linux alone. Elsewhere closures are only checked, and never leave the process.
#[cfg(not(target_os = "linux"))]
fn is_in_executable(_: usize) -> bool {
    true
}
