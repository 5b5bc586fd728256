//! One type for each thing that has an id.

/// Declares an id type that prints as its number.
#[doc(hidden)]
#[macro_export]
macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident($int:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub $int);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id_type! {
    /// An RDD, unique within its context. Parents have lower ids than their children.
    RddId(u64)
}

id_type! {
    /// A shuffle, unique within its context.
    ShuffleId(u64)
}

id_type! {
    /// One attempt at one task, unique within its context.
    TaskId(u64)
}

id_type! {
    /// One run of one executor. A replacement gets a new id, so nothing stale can pass for current.
    ExecutorId(u32)
}

id_type! {
    /// A broadcast, accumulator, resource or parallelized collection, unique within the driver's process.
    ValueId(u64)
}

impl ExecutorId {
    /// The driver's own process, which is the only executor of the local backend.
    pub const DRIVER: Self = Self(0);
}
