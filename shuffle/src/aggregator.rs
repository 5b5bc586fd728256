//! How the values of one key become one combiner.

/// A combiner in a table, lent out to be updated.
pub trait Slot<C> {
    /// Changes the combiner where it is.
    fn modify(self, change: impl FnOnce(&mut C));

    /// Replaces the combiner with one made from it.
    fn replace(self, change: impl FnOnce(C) -> C)
    where
        C: Clone;
}

/// Spark's three functions for combining by key. Values and combiners may meet in any order and grouping.
pub trait Aggregator<V> {
    /// What a key's values become.
    type Combiner;

    /// Starts from a key's first value.
    fn create_combiner(&self, value: V) -> Self::Combiner;

    /// Takes in another value.
    fn merge_value(&self, combiner: impl Slot<Self::Combiner>, value: V);

    /// Takes in a combiner that was built elsewhere.
    fn merge_combiners(&self, combiner: impl Slot<Self::Combiner>, other: Self::Combiner);
}

/// Merges values two at a time.
#[derive(Clone, Copy, Debug)]
pub struct Reduce<F>(pub F);

impl<V: Clone, F: Fn(V, V) -> V> Aggregator<V> for Reduce<F> {
    type Combiner = V;

    #[inline]
    fn create_combiner(&self, value: V) -> V {
        value
    }

    #[inline]
    fn merge_value(&self, combiner: impl Slot<V>, value: V) {
        combiner.replace(|combiner| self.0(combiner, value));
    }

    #[inline]
    fn merge_combiners(&self, combiner: impl Slot<V>, other: V) {
        self.merge_value(combiner, other);
    }
}

/// Gathers values into a `Vec`.
#[derive(Clone, Copy, Debug)]
pub struct Group;

impl<V> Aggregator<V> for Group {
    type Combiner = Vec<V>;

    #[inline]
    fn create_combiner(&self, value: V) -> Vec<V> {
        // Room for a cache line of small values saves the first few reallocations.
        let mut group = Vec::with_capacity((64 / size_of::<V>().max(1)).max(1));
        group.push(value);
        group
    }

    #[inline]
    fn merge_value(&self, group: impl Slot<Vec<V>>, value: V) {
        group.modify(|group| group.push(value));
    }

    fn merge_combiners(&self, group: impl Slot<Vec<V>>, other: Vec<V>) {
        group.modify(|group| group.extend(other));
    }
}

/// An aggregator made of three closures.
#[derive(Clone, Copy, Debug)]
pub struct Combine<Create, MergeValue, MergeCombiners> {
    /// `Fn(V) -> C`.
    pub create: Create,
    /// `Fn(&mut C, V)`.
    pub merge_value: MergeValue,
    /// `Fn(&mut C, C)`.
    pub merge_combiners: MergeCombiners,
}

impl<V, C, Create, MergeValue, MergeCombiners> Aggregator<V> for Combine<Create, MergeValue, MergeCombiners>
where
    Create: Fn(V) -> C,
    MergeValue: Fn(&mut C, V),
    MergeCombiners: Fn(&mut C, C),
{
    type Combiner = C;

    #[inline]
    fn create_combiner(&self, value: V) -> C {
        (self.create)(value)
    }

    #[inline]
    fn merge_value(&self, combiner: impl Slot<C>, value: V) {
        combiner.modify(|combiner| (self.merge_value)(combiner, value));
    }

    #[inline]
    fn merge_combiners(&self, combiner: impl Slot<C>, other: C) {
        combiner.modify(|combiner| (self.merge_combiners)(combiner, other));
    }
}
