//! Joins that send the whole of a small RDD to every executor, and leave the large one where it is.

use foldhash::HashMapExt;
use serde::{Deserialize, Serialize};

use crate::{
    call_site::operation,
    data::{Data, Key, Portable},
    failure::Flow,
    flow::Emitter,
    handles::Deferred,
    kinds::{MapPartitionsRdd, PreparedRdd},
    rdd::Rdd,
};

/// The table starts with room for a key for each pair, but pairs may have few keys between them.
const MOST_KEYS_EXPECTED: usize = 1 << 22;

impl<K: Key, V: Clone> Rdd<(K, V)> {
    /// [`join`](Self::join) with no shuffle. This RDD keeps its order and its partitioner.
    ///
    /// The first action on the result collects `small`, which must be within the limit on results.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (sales, prices) = (sc.parallelize([('a', 1), ('b', 2), ('a', 3)]), sc.parallelize([('a', 10)]));
    /// assert_eq!(sales.broadcast_join(&prices).collect()?, [('a', (1, 10)), ('a', (3, 10))]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_join<W: Data>(&self, small: &Rdd<(K, W)>) -> Rdd<(K, (V, W))> {
        let _operation = operation("broadcast_join");
        self.look_up_in(small, |pair, partners, out| emit_matches(pair, partners.iter().cloned(), out))
    }

    /// [`left_outer_join`](Self::left_outer_join) in the manner of [`broadcast_join`](Self::broadcast_join).
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let (sales, prices) = (sc.parallelize([('a', 1), ('b', 2)]), sc.parallelize([('a', 10)]));
    /// assert_eq!(sales.broadcast_left_outer_join(&prices).collect()?, [('a', (1, Some(10))), ('b', (2, None))]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_left_outer_join<W: Data>(&self, small: &Rdd<(K, W)>) -> Rdd<(K, (V, Option<W>))> {
        let _operation = operation("broadcast_left_outer_join");
        self.look_up_in(small, |pair, partners, out| match partners {
            [] => out.emit((pair.0, (pair.1, None))),
            _ => emit_matches(pair, partners.iter().cloned().map(Some), out),
        })
    }

    /// An RDD of whatever `step` emits for each pair, given its key's values in `small`.
    fn look_up_in<W: Data, X>(
        &self,
        small: &Rdd<(K, W)>,
        step: impl Fn((K, V), &[W], &mut Emitter<(K, X)>) -> Flow + Portable,
    ) -> Rdd<(K, X)> {
        let to_collect = small.clone();
        let deferred = Deferred::new(move || {
            let pairs = to_collect.collect()?;
            let mut table = foldhash::HashMap::<K, Partners<W>>::with_capacity(pairs.len().min(MOST_KEYS_EXPECTED));
            for (key, value) in pairs {
                table.entry(key).or_insert(Partners::Many(Vec::new())).push(value);
            }
            table.shrink_to_fit();
            Ok(to_collect.context().broadcast(table))
        });
        let table = deferred.clone();
        let joined = MapPartitionsRdd::new(self, self.any_partitioner(), move |parent, task, out| {
            let table = &**table;
            parent.read_into(task, out, |pair, out| {
                let partners = table.get(&pair.0).map_or(&[][..], Partners::as_slice);
                step(pair, partners, out)
            })
        });
        self.context().new_rdd(PreparedRdd::new(joined, deferred, Some(small.read_by_driver())))
    }
}

/// The values of one key. A lone value lies in the table itself, where finding it costs no second cache miss.
#[derive(Clone, Serialize, Deserialize)]
enum Partners<W> {
    One(W),
    Many(Vec<W>),
}

impl<W: Clone> Partners<W> {
    fn push(&mut self, value: W) {
        match self {
            Self::Many(values) if values.is_empty() => *self = Self::One(value),
            Self::Many(values) => values.push(value),
            Self::One(first) => *self = Self::Many(vec![first.clone(), value]),
        }
    }

    fn as_slice(&self) -> &[W] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

fn emit_matches<K: Clone, V: Clone, W>(
    pair: (K, V),
    partners: impl ExactSizeIterator<Item = W>,
    out: &mut Emitter<(K, (V, W))>,
) -> Flow {
    let copies = std::iter::repeat_n(pair, partners.len());
    out.emit_all(copies.zip(partners).map(|((key, value), partner)| (key, (value, partner))))
}
