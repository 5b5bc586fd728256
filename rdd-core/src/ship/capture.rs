//! Finding the handles in a closure, and rebuilding the closure from them.
#![allow(unsafe_code)]

use std::{
    any::Any,
    cell::RefCell,
    mem::{MaybeUninit, needs_drop},
    ops::Deref,
    sync::Arc,
};

use super::parcel::{Packable, Ship};

const WORD: usize = size_of::<usize>();

/// A handle with its type erased.
pub(super) type AnyHandle = Arc<dyn Packable>;

thread_local! {
    /// The address and target of each handle cloned while a closure is being taken apart.
    static RECORDER: RefCell<Option<Vec<(usize, AnyHandle)>>> = const { RefCell::new(None) };
}

/// A shared value that can be found inside a closure.
#[repr(transparent)]
pub(crate) struct Handle<S>(pub(super) Arc<S>);

impl<S> Handle<S> {
    pub(crate) fn new(value: S) -> Self {
        const { assert!(size_of::<Self>() == WORD) };
        Self(Arc::new(value))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<S: Ship> Clone for Handle<S> {
    fn clone(&self) -> Self {
        // A thread that is ending has no recorder.
        let _ = RECORDER.try_with(|recorder| {
            if let Some(found) = &mut *recorder.borrow_mut() {
                found.push((std::ptr::from_ref(self).addr(), self.0.clone()));
            }
        });
        Self(self.0.clone())
    }
}

impl<S> Deref for Handle<S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        &self.0
    }
}

/// The handles that make up `closure`, word by word, or `None` if anything else is in it.
///
/// A `Clone` that lies can hide a handle but cannot invent one, since only a real handle reports an address.
pub(super) fn take_apart<F: Clone>(closure: &F) -> Option<Vec<AnyHandle>> {
    find_handles(std::ptr::from_ref(closure).addr(), size_of::<F>(), needs_drop::<F>(), &|then| {
        let _copy = closure.clone();
        then();
    })
}

/// Clones a closure, and keeps the clone until its argument returns.
type WithClone<'a> = &'a dyn Fn(&mut dyn FnMut());

fn find_handles(start: usize, size: usize, has_destructor: bool, with_clone: WithClone) -> Option<Vec<AnyHandle>> {
    /// Puts back the outer recorder, even if a user's `Clone` panics.
    struct Restore(Option<Vec<(usize, AnyHandle)>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            RECORDER.replace(self.0.take());
        }
    }

    match size {
        // A token with a destructor stands for something in this process.
        0 => return (!has_destructor).then(Vec::new),
        _ if !size.is_multiple_of(WORD) => return None,
        _ => {}
    }
    let (restore, mut found) = (Restore(RECORDER.replace(Some(Vec::new()))), None);
    with_clone(&mut || found = RECORDER.take());
    drop(restore);

    let mut words = vec![None; size / WORD];
    for (address, handle) in found? {
        let offset = address.wrapping_sub(start);
        if let Some(word) = words.get_mut(offset / WORD).filter(|_| offset % WORD == 0) {
            *word = Some(handle);
        }
    }
    words.into_iter().collect()
}

/// The bits of the handle to `value`, which do not keep it alive.
pub(super) fn bits_of<S: Any>(value: Arc<S>) -> *const () {
    // SAFETY: a handle is exactly one pointer, as `Handle::new` asserts.
    unsafe { std::mem::transmute_copy(&Handle(value)) }
}

/// # Safety
/// `handles` must be copies of what [`take_apart`] returned for a closure of this type, in the same order.
pub(super) unsafe fn put_together<F: Clone>(handles: &[AnyHandle]) -> F {
    let mut closure = MaybeUninit::<F>::uninit();
    // SAFETY: these are the closure's own bytes, which nothing else refers to.
    write_bits(handles, unsafe { std::slice::from_raw_parts_mut((&raw mut closure).cast(), size_of::<F>()) });
    // SAFETY: every byte of the original was a handle, and each is now a handle of the same type that `handles` keeps
    // alive. This value owns no counts, so it is cloned and never dropped.
    unsafe { &*(&raw const closure).cast::<F>() }.clone()
}

fn write_bits(handles: &[AnyHandle], bytes: &mut [MaybeUninit<u8>]) {
    assert_eq!(handles.len() * WORD, bytes.len(), "a closure is rebuilt from as many handles as it had");
    for (handle, word) in handles.iter().zip(bytes.as_chunks_mut::<WORD>().0) {
        // SAFETY: the word has room for a pointer.
        unsafe { word.as_mut_ptr().cast::<*const ()>().write_unaligned(handle.clone().handle_bits()) };
    }
}
