//! Saying that a stack has overflowed, before dying of it.
//!
//! The standard library does this only once `main` has begun, and only for a thread's own stack. An executor never
//! reaches `main`, and parts of a task run on other stacks. So an overflow is known here by where the fault is: next
//! to the stack pointer.

#![allow(unsafe_code)]

use std::{ffi::c_void, mem, ptr};

/// The agent passes an executor's last words on to the driver.
const MESSAGE: &str = "a task overflowed its stack. Look for unbounded recursion or a very large local variable\n";

/// Stack probes touch every page of a large frame in turn, so an overflow faults this close to the stack pointer.
const NEAR: usize = 64 << 10;
const HANDLER_STACK_SIZE: usize = 256 << 10;

/// Installs the handler, for the threads that call [`protect_thread`].
pub(super) fn install() {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` calls for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
        libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
    }
}

/// Gives this thread a stack for the handler to run on. Threads that run tasks last as long as the process.
pub(super) fn protect_thread() {
    let memory = Box::leak(Box::<[u8]>::new_uninit_slice(HANDLER_STACK_SIZE));
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
    // SAFETY: the memory is leaked, so it outlives the thread and nothing else uses it.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
}

extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` and `ucontext_t`, and `write` and `raise` are async-signal-safe.
    unsafe {
        let fault = (*info).si_addr() as usize;
        if stack_pointer(&*context.cast()).is_some_and(|pointer| pointer.abs_diff(fault) < NEAR) {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        }
        // The default action is back in place, and ends the process when this returns.
        libc::raise(signal);
    }
}

fn stack_pointer(context: &libc::ucontext_t) -> Option<usize> {
    cfg_select! {
        target_arch = "x86_64" => Some(context.uc_mcontext.gregs[libc::REG_RSP as usize] as usize),
        target_arch = "aarch64" => Some(context.uc_mcontext.sp as usize),
        _ => None,
    }
}
