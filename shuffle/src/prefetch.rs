//! Asking the CPU for memory ahead of its use.
#![allow(unsafe_code)]

use hashbrown::HashTable;

pub(crate) const CACHE_LINE: usize = 64;

/// By this far into a stretch of memory, the CPU has noticed that it is read in order.
const MOST_BYTES: usize = 4 << 10;

/// Starts loading `value` into the cache. It does nothing on CPUs for which stable Rust has no such instruction.
#[inline]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it reads nothing that the program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// Starts loading the beginning of `bytes`.
#[inline]
pub(crate) fn prefetch_bytes(bytes: &[u8]) {
    bytes[..bytes.len().min(MOST_BYTES)].iter().step_by(CACHE_LINE).for_each(prefetch);
}

/// Whether a table is too large to stay in the CPU's cache.
pub(crate) fn is_large<T>(table: &HashTable<T>) -> bool {
    table.allocation_size() > 512 << 10
}

/// Starts loading the entry that a key with this hash most likely has.
#[inline]
pub(crate) fn prefetch_entry<T>(table: &HashTable<T>, hash: u64) {
    table.find(hash, |_| true).inspect(|entry| prefetch(*entry));
}
