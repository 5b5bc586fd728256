#![allow(unsafe_code)]

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use super::*;
use crate::{call_site::CallSite, data::Portable, error::Error, values::ValueStore};

type Function = dyn Fn() -> u64 + Send + Sync;

fn round_trip(function: impl Fn() -> u64 + Portable) -> Result<u64, Error> {
    let bytes = pack(&Handle::new(Erased::<Function>::new(function, CallSite::current("test"))))?;
    // SAFETY: the bytes were packed just now, by this process.
    let rebuilt = unsafe { unpack::<Erased<Function>>(&bytes, ValueStore::new(None, Vec::new())) }?;
    Ok(rebuilt())
}

/// Captures the whole of `value`, whatever the closure reads.
fn is_refused(value: impl Portable) -> bool {
    let outcome = round_trip(move || size_of_val(std::hint::black_box(&value)) as u64);
    matches!(outcome, Err(Error::Unshippable { .. }))
}

#[test]
fn closures_of_handles_come_back_whole() {
    assert_eq!(round_trip(|| 7), Ok(7));
    let (a, b, c) = (share(1u64), share(vec![20u64, 300]), Some(share("four".to_owned())));
    let inner = move || *a + b.iter().sum::<u64>();
    assert_eq!(round_trip(move || inner() + c.as_ref().unwrap().len() as u64 * 1000), Ok(4321));
}

#[test]
fn anything_else_is_refused() {
    #[derive(Clone)]
    struct Token;
    impl Drop for Token {
        fn drop(&mut self) {}
    }

    /// Clones a handle that lives elsewhere, as if it were its own field.
    struct Misleading(&'static Shared<u8>);
    impl Clone for Misleading {
        fn clone(&self) -> Self {
            drop(self.0.clone());
            Self(self.0)
        }
    }

    assert!(!is_refused((share(1u8), share(2u8))));
    assert!(is_refused(1u64) && is_refused(1u8) && is_refused((&1u64,)) && is_refused("text"));
    assert!(is_refused(Box::new(share(1u8))) && is_refused(vec![share(1u8)]) && is_refused(Arc::new(share(1u8))));
    assert!(is_refused((share(1u8), 2u64)) && is_refused(None::<Shared<u8>>));
    assert!(is_refused(u64::count_ones as fn(u64) -> u32));
    assert!(is_refused(Token) && is_refused(Misleading(Box::leak(Box::new(share(1u8))))));
}

#[test]
fn a_rebuilt_closure_drops_only_what_it_cloned() {
    static ALIVE: AtomicUsize = AtomicUsize::new(1);
    struct Counted;
    impl Clone for Counted {
        fn clone(&self) -> Self {
            ALIVE.fetch_add(1, SeqCst);
            Self
        }
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            ALIVE.fetch_sub(1, SeqCst);
        }
    }
    assert!(!is_refused((share(1u8), Counted)));
    assert_eq!(ALIVE.load(SeqCst), 0);
}
