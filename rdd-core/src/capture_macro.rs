//! The [`capture!`](crate::capture) macro. Nothing else here is meant to be named.
//!
//! What it does with a variable depends on its type, which a macro cannot see. Method lookup can: each rule is a trait
//! on a [`Variable`] behind a different number of references, and the call takes the first that applies.

use std::borrow::Borrow;

use firesteel_shuffle::Record;

use crate::{
    data::{Data, Portable},
    handles::{Accumulator, Broadcast, PartitionData, SideFile},
    rdd::Rdd,
    resource::Resource,
    ship::{Shared, share},
};

/// Makes a closure that can run on any executor, out of one that uses local variables.
///
/// Each variable that is named is cloned if it is a handle, and otherwise copied into [`share`](crate::share). The
/// originals stay usable, so it works in a loop. Inside, a `Copy` value is itself, and anything else is a reference.
///
/// ```
/// # let sc = firesteel::builder().strict().build()?;
/// use firesteel::capture;
///
/// let (numbers, banned) = (sc.range(0..10), vec![7, 8]);
/// let seen = sc.accumulator("seen", 0);
/// for least in [5, 9] {
///     let allowed = numbers.filter(capture!(least, banned, seen => |n| {
///         seen.add(1);
///         *n >= least && !banned.contains(n)
///     }));
///     assert_eq!(allowed.first()?, Some(least));
/// }
/// assert!(seen.value() >= 16);
/// # Ok::<_, firesteel::Error>(())
/// ```
#[macro_export]
macro_rules! capture {
    ($($name:ident),+ $(,)? => $(move)? || $($rest:tt)+) => {
        $crate::capture!(@parameters [$($name)+] [] | $($rest)+)
    };
    ($($name:ident),+ $(,)? => $(move)? | $($rest:tt)+) => {
        $crate::capture!(@parameters [$($name)+] [] $($rest)+)
    };
    (@parameters [$($name:ident)+] [$($parameter:tt)*] | -> $output:ty $body:block $(,)?) => {
        $crate::capture!(@closure [$($name)+] [|$($parameter)*| -> $output] $body)
    };
    (@parameters [$($name:ident)+] [$($parameter:tt)*] | $body:expr $(,)?) => {
        $crate::capture!(@closure [$($name)+] [|$($parameter)*|] $body)
    };
    (@parameters $names:tt [$($parameter:tt)*] $next:tt $($rest:tt)+) => {
        $crate::capture!(@parameters $names [$($parameter)* $next] $($rest)+)
    };
    (@closure [$($name:ident)+] [$($head:tt)+] $body:expr) => {{
        #[allow(unused_imports)]
        use $crate::capture_macro::{HoldClone as _, HoldCopy as _, HoldHandle as _, HoldReferent as _};
        $(let $name = (&&&&$crate::capture_macro::Variable(&$name)).hold();)+
        move $($head)+ {
            $(let $name = $crate::capture_macro::Held::view(&$name);)+
            $body
        }
    }};
    ($($other:tt)*) => {
        compile_error!("expected variables and then a closure, as in `capture!(a, b => |x| a * x + b)`")
    };
}

/// A variable that the macro was given.
pub struct Variable<'a, T>(pub &'a T);

/// What a closure holds in a variable's place.
pub trait Held: Portable {
    /// What the closure's body sees.
    type View<'a>;

    /// Opens it for one call of the closure.
    fn view(&self) -> Self::View<'_>;
}

/// A handle, or a reference to one.
pub trait AsHandle {
    /// The handle.
    type Handle: Held;

    /// Clones it.
    fn to_handle(&self) -> Self::Handle;
}

impl<H: AsHandle> AsHandle for &H {
    type Handle = H::Handle;

    fn to_handle(&self) -> H::Handle {
        H::to_handle(self)
    }
}

/// A handle that points to a value is seen as that value, so `*handle` means what it does outside.
macro_rules! handles {
    ($([$($generics:tt)*] $handle:ty => $view:ty;)+) => {$(
        impl<$($generics)*> Held for $handle {
            type View<'a> = &'a $view;

            #[inline]
            fn view(&self) -> &$view {
                self
            }
        }

        impl<$($generics)*> AsHandle for $handle {
            type Handle = Self;

            fn to_handle(&self) -> Self {
                self.clone()
            }
        }
    )+};
}

handles! {
    [T: Record + Send + Sync + 'static] Shared<T> => T;
    [T: Record + Send + Sync + 'static] Broadcast<T> => T;
    [T: Send + Sync + 'static] Resource<T> => T;
    [T: Data] Accumulator<T> => Self;
    [T: Data] PartitionData<T> => Self;
    [T: 'static] Rdd<T> => Self;
    [] SideFile => Self;
}

/// A `Copy` value, which the body sees by value.
#[derive(Clone)]
pub struct Copied<T: Data>(Shared<T>);

impl<T: Data + Copy> Held for Copied<T> {
    type View<'a> = T;

    #[inline]
    fn view(&self) -> T {
        *self.0
    }
}

/// An owned copy of what a reference points to, which the body sees as such a reference.
pub struct Referent<T: ToOwned<Owned: Data> + ?Sized>(Shared<T::Owned>);

impl<T: ToOwned<Owned: Data> + ?Sized> Clone for Referent<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ToOwned<Owned: Data> + ?Sized + 'static> Held for Referent<T> {
    type View<'a> = &'a T;

    #[inline]
    fn view(&self) -> &T {
        T::Owned::borrow(&self.0)
    }
}

/// The first rule: a handle is cloned.
pub trait HoldHandle<H: AsHandle> {
    /// Applies the rule.
    fn hold(&self) -> H::Handle;
}

impl<H: AsHandle> HoldHandle<H> for &&&Variable<'_, H> {
    fn hold(&self) -> H::Handle {
        self.0.to_handle()
    }
}

/// The second rule: what a reference points to is shared.
pub trait HoldReferent<T: ToOwned<Owned: Data> + ?Sized> {
    /// Applies the rule.
    fn hold(&self) -> Referent<T>;
}

impl<T: ToOwned<Owned: Data> + ?Sized> HoldReferent<T> for &&Variable<'_, &T> {
    fn hold(&self) -> Referent<T> {
        Referent(share(T::to_owned(self.0)))
    }
}

/// The third rule: a `Copy` value is shared.
pub trait HoldCopy<T: Data> {
    /// Applies the rule.
    fn hold(&self) -> Copied<T>;
}

impl<T: Data + Copy> HoldCopy<T> for &Variable<'_, T> {
    fn hold(&self) -> Copied<T> {
        Copied(share(*self.0))
    }
}

/// The last rule: a clone is shared. Its bound is on the method, so that the compiler says what a type lacks.
pub trait HoldClone<T> {
    /// Applies the rule.
    fn hold(&self) -> Shared<T>
    where
        T: Capturable;
}

impl<T> HoldClone<T> for Variable<'_, T> {
    fn hold(&self) -> Shared<T>
    where
        T: Capturable,
    {
        self.0.to_shared()
    }
}

/// [`Data`], with advice for the macro's user.
#[diagnostic::on_unimplemented(
    message = "`capture!` cannot send a `{Self}` to executors",
    note = "add `#[derive(Clone, serde::Serialize, serde::Deserialize)]` to it, or build it on each executor with \
            `sc.resource(..)`"
)]
pub trait Capturable: Sized {
    /// Shares a clone.
    fn to_shared(&self) -> Shared<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Capturable for T {
    fn to_shared(&self) -> Shared<T> {
        share(self.clone())
    }
}
