//! Dropping a long lineage without recursing down it.

use std::{any::Any, cell::RefCell, ops::Deref};

thread_local! {
    /// Present while a drop further up the stack is working through it.
    static WAITING: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// A link to a parent. If it is dropped inside the drop of another, its value waits for the outermost to drop it.
pub(crate) struct Shallow<T: 'static>(Option<T>);

impl<T> Shallow<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for Shallow<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the value is taken only on drop")
    }
}

impl<T> Drop for Shallow<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            drop_in_turn(Box::new(value));
        }
    }
}

fn drop_in_turn(value: Box<dyn Any>) {
    /// Ends the outermost drop's turn, even if a user's destructor panics.
    struct Turn;

    impl Drop for Turn {
        fn drop(&mut self) {
            drop(WAITING.take());
        }
    }

    let is_outermost = WAITING.try_with(|waiting| {
        let mut waiting = waiting.borrow_mut();
        let is_outermost = waiting.is_none();
        waiting.get_or_insert_default().push(value);
        is_outermost
    });
    if is_outermost == Ok(true) {
        let _turn = Turn;
        while let Some(value) = WAITING.with_borrow_mut(|waiting| waiting.as_mut()?.pop()) {
            drop(value);
        }
    }
}
