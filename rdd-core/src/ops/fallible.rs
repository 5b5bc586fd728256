//! The forms of the narrow transformations whose closures can fail.
//!
//! An error fails the task, and then the action, with its message and causes and the line of the operation.

use crate::{
    call_site::operation,
    data::Portable,
    failure::Flow,
    flow::{Emitter, Records},
    rdd::Rdd,
    task::TaskContext,
};

impl<T> Rdd<T> {
    /// [`map`](Self::map) with a closure that can fail. Its error fails the action.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let parse = |text: String| Ok(text.parse::<i32>()?);
    /// assert_eq!(sc.parallelize(["1".to_owned()]).try_map(parse).collect()?, [1]);
    ///
    /// let error = sc.parallelize(["one".to_owned()]).try_map(parse).collect().unwrap_err();
    /// assert!(error.to_string().contains("invalid digit"));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map<U>(&self, f: impl Fn(T) -> anyhow::Result<U> + Portable) -> Rdd<U> {
        let _operation = operation("try_map");
        self.transform(false, move |record, task, out| out.emit(f(record).map_err(|error| task.fail(error))?))
    }

    /// [`filter`](Self::filter) with a closure that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(64..67).try_filter(|n| Ok(u8::try_from(*n)?.is_ascii_alphabetic())).collect()?, [65, 66]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_filter(&self, keep: impl Fn(&T) -> anyhow::Result<bool> + Portable) -> Self {
        let _operation = operation("try_filter");
        self.transform(
            true,
            move |record, task, out| {
                if keep(&record).map_err(|error| task.fail(error))? { out.emit(record) } else { Ok(()) }
            },
        )
    }

    /// [`filter_map`](Self::filter_map) with a closure that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(0..3).try_filter_map(|n| Ok(6i32.checked_div(n))).collect()?, [6, 3]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_filter_map<U>(&self, f: impl Fn(T) -> anyhow::Result<Option<U>> + Portable) -> Rdd<U> {
        let _operation = operation("try_filter_map");
        self.transform(false, move |record, task, out| out.emit_all(f(record).map_err(|error| task.fail(error))?))
    }

    /// [`flat_map`](Self::flat_map) with a closure that can fail, and whose iterator can too.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// use std::io::{BufRead, Cursor};
    ///
    /// let texts = sc.parallelize(["a\nb".to_owned()]);
    /// assert_eq!(texts.try_flat_map(|text| Ok(Cursor::new(text).lines())).collect()?, ["a", "b"]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_flat_map<U, E, I>(&self, f: impl Fn(T) -> anyhow::Result<I> + Portable) -> Rdd<U>
    where
        I: IntoIterator<Item = Result<U, E>>,
        E: Into<anyhow::Error>,
    {
        let _operation = operation("try_flat_map");
        self.transform(false, move |record, task, out| emit_results(f(record), task, out))
    }

    /// [`flatten`](Self::flatten) for records that yield `Result`s.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.range(1..3).map(|n| [u8::try_from(n), Ok(0)]).try_flatten().collect()?, [1, 0, 2, 0]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_flatten<U, E: Into<anyhow::Error>>(&self) -> Rdd<U>
    where
        T: IntoIterator<Item = Result<U, E>>,
    {
        let _operation = operation("try_flatten");
        self.try_flat_map(Ok)
    }

    /// [`flat_map_into`](Self::flat_map_into) with a closure that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let numbers = sc.parallelize(["1 2".to_owned()]).try_flat_map_into(|line, out| {
    ///     for word in line.split(' ') {
    ///         out.push(word.parse::<i32>()?);
    ///     }
    ///     Ok(())
    /// });
    /// assert_eq!(numbers.collect()?, [1, 2]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_flat_map_into<U>(&self, f: impl Fn(T, &mut Emitter<U>) -> anyhow::Result<()> + Portable) -> Rdd<U> {
        let _operation = operation("try_flat_map_into");
        self.transform(false, move |record, task, out| {
            out.lend_to(|out| f(record, out))?.map_err(|error| task.fail(error))
        })
    }

    /// [`inspect`](Self::inspect) with a closure that can fail, which makes it a check.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let checked = sc.range(-1..3).try_inspect(|n| {
    ///     anyhow::ensure!(*n >= 0, "{n} is negative");
    ///     Ok(())
    /// });
    /// assert!(checked.count().unwrap_err().to_string().contains("-1 is negative"));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_inspect(&self, f: impl Fn(&T) -> anyhow::Result<()> + Portable) -> Self {
        let _operation = operation("try_inspect");
        self.try_filter(move |record| f(record).map(|()| true))
    }

    /// [`map_init`](Self::map_init) with closures that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let shifted = sc.range(0..2).try_map_init(|| Ok("10".parse::<i32>()?), |base, n| Ok(*base + n));
    /// assert_eq!(shifted.collect()?, [10, 11]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_init<S, U>(
        &self,
        init: impl Fn() -> anyhow::Result<S> + Portable,
        f: impl Fn(&mut S, T) -> anyhow::Result<U> + Portable,
    ) -> Rdd<U> {
        let _operation = operation("try_map_init");
        self.derive(false, move |parent, task, out| {
            let mut state = init().map_err(|error| task.fail(error))?;
            parent
                .read_into(task, out, |record, out| out.emit(f(&mut state, record).map_err(|error| task.fail(error))?))
        })
    }

    /// [`map_partitions`](Self::map_partitions) with a closure that can fail, and whose iterator can too.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let bytes = sc.range(255..257).try_map_partitions(|numbers| Ok(numbers.map(u8::try_from)));
    /// assert_eq!(bytes.first()?, Some(255));
    /// assert!(bytes.collect().is_err());
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_partitions<U, E, I>(&self, f: impl Fn(Records<T>) -> anyhow::Result<I> + Portable) -> Rdd<U>
    where
        I: IntoIterator<Item = Result<U, E>>,
        E: Into<anyhow::Error>,
    {
        let _operation = operation("try_map_partitions");
        self.try_map_partitions_with_context(move |_, records| f(records))
    }

    /// [`try_map_partitions`](Self::try_map_partitions) with the partition's index.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let indices = sc.range_with(0..9, 2).try_map_partitions_with_index(|index, _| Ok([u8::try_from(index)]));
    /// assert_eq!(indices.collect()?, [0, 1]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_partitions_with_index<U, E, I>(
        &self,
        f: impl Fn(usize, Records<T>) -> anyhow::Result<I> + Portable,
    ) -> Rdd<U>
    where
        I: IntoIterator<Item = Result<U, E>>,
        E: Into<anyhow::Error>,
    {
        let _operation = operation("try_map_partitions_with_index");
        self.try_map_partitions_with_context(move |task, records| f(task.partition(), records))
    }

    /// [`try_map_partitions`](Self::try_map_partitions) with the task's context.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let attempts = sc.range_with(0..9, 2).try_map_partitions_with_context(|task, _| Ok([u8::try_from(task.attempt())]));
    /// assert_eq!(attempts.collect()?, [0, 0]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_partitions_with_context<U, E, I>(
        &self,
        f: impl Fn(&TaskContext, Records<T>) -> anyhow::Result<I> + Portable,
    ) -> Rdd<U>
    where
        I: IntoIterator<Item = Result<U, E>>,
        E: Into<anyhow::Error>,
    {
        let _operation = operation("try_map_partitions_with_context");
        self.derive(false, move |parent, task, out| {
            emit_results(f(task, parent.records(task.partition(), task)), task, out)
        })
    }
}

impl<K, V> Rdd<(K, V)> {
    /// [`map_values`](Self::map_values) with a closure that can fail.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// assert_eq!(sc.parallelize([('a', 1)]).try_map_values(|n| Ok(u8::try_from(n)?)).collect()?, [('a', 1u8)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_values<W>(&self, f: impl Fn(V) -> anyhow::Result<W> + Portable) -> Rdd<(K, W)> {
        let _operation = operation("try_map_values");
        self.transform(true, move |(key, value), task, out| {
            out.emit((key, f(value).map_err(|error| task.fail(error))?))
        })
    }

    /// [`flat_map_values`](Self::flat_map_values) with a closure that can fail, and whose iterator can too.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let bytes = sc.parallelize([('a', 2)]).try_flat_map_values(|n| Ok((0..n).map(u8::try_from)));
    /// assert_eq!(bytes.collect()?, [('a', 0), ('a', 1)]);
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_flat_map_values<W, E, I>(&self, f: impl Fn(V) -> anyhow::Result<I> + Portable) -> Rdd<(K, W)>
    where
        K: Clone,
        I: IntoIterator<Item = Result<W, E>>,
        E: Into<anyhow::Error>,
    {
        let _operation = operation("try_flat_map_values");
        self.transform(true, move |(key, value), task, out| {
            let keyed = |value: Result<W, E>| value.map(|value| (key.clone(), value));
            emit_results(f(value).map(|values| values.into_iter().map(keyed)), task, out)
        })
    }
}

#[inline(always)]
fn emit_results<U, E: Into<anyhow::Error>>(
    results: anyhow::Result<impl IntoIterator<Item = Result<U, E>>>,
    task: &TaskContext,
    out: &mut Emitter<U>,
) -> Flow {
    let mut results = results.map_err(|error| task.fail(error))?.into_iter();
    results.try_for_each(|result| out.emit(result.map_err(|error| task.fail(error))?))
}
