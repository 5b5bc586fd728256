//! Turning the user's executable into an executor, or the supervisor of one, before its `main` can run.
//!
//! The loader calls each function in `.init_array` before `main`. Ours looks at the arguments (not the environment,
//! which children inherit), and if they ask for either it never returns. That needs nothing of the user's code, so
//! it also works in a test binary.

#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int},
    fs, process, ptr,
};

use crate::{agent::lone, protocol::EXECUTOR_ARGUMENT, ticket::SUPERVISOR_ARGUMENT};

type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

#[used]
#[unsafe(link_section = ".init_array")]
static HOOK: Constructor = take_over;

unsafe extern "C" {
    /// The bounds of the executable's constructors, which the linker defines.
    static __init_array_start: [Constructor; 0];
    static __init_array_end: [Constructor; 0];
}

unsafe extern "C" fn take_over(argc: c_int, argv: *const *const c_char, envp: *const *const c_char) {
    // Only glibc passes the arguments to a constructor; musl does not.
    let arguments = fs::read("/proc/self/cmdline").unwrap_or_default();
    let mut arguments = arguments.split(|&byte| byte == 0).skip(1);
    let main: fn(&[u8]) -> i32 = match arguments.next().map(str::from_utf8) {
        Some(Ok(EXECUTOR_ARGUMENT)) => |_| super::main(),
        Some(Ok(SUPERVISOR_ARGUMENT)) => lone::main,
        _ => return,
    };
    // SAFETY: `getauxval` only reads. An executor runs whatever it is sent, which a set-uid program must never do.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return;
    }
    // SAFETY: ignoring a signal installs no code. Rust's runtime would have done this just before `main`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };

    // Libraries such as `inventory` register things in constructors that come after this one.
    let first = (&raw const __init_array_start).cast::<Constructor>();
    let count = ((&raw const __init_array_end).addr() - first.addr()) / size_of::<Constructor>();
    let ours = ((&raw const HOOK).addr() - first.addr()) / size_of::<Constructor>();
    for index in ours + 1..count {
        // SAFETY: the index is within `.init_array`, whose entries the loader would have called once each, in this
        // order and with these arguments. It now never will, because this function does not return.
        unsafe { ptr::read_volatile(first.wrapping_add(index))(argc, argv, envp) };
    }
    process::exit(main(arguments.next().unwrap_or_default()));
}
