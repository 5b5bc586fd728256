//! A lineage as text, in Spark's layout.

use std::fmt::Write;

use bytesize::ByteSize;
use foldhash::HashSet;

use super::Rdd;
use crate::{
    lineage::{Dependency, Lineage},
    scheduler::Scheduler,
};

/// Stages deeper than this are not indented further, so that the text stays linear in the lineage's length.
const MOST_INDENT: usize = 120;

impl<T> Rdd<T> {
    /// Describes its lineage. Each shuffle starts an indented stage, with its number of partitions in brackets.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sums = sc.parallelize_with([(1, 2), (1, 3)], 2).reduce_by_key_with(3, |a, b| a + b);
    /// let text = sums.to_debug_string();
    /// let lines: Vec<_> = text.lines().collect();
    /// assert!(lines[0].starts_with("(3) ShuffledRdd[1] at reduce_by_key_with at "));
    /// assert!(lines[1].starts_with(" +-(2) ParallelCollectionRdd[0] at parallelize_with at "));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn to_debug_string(&self) -> String {
        describe(self.lineage(), self.context().scheduler())
    }
}

/// One RDD's place in the text.
struct Line<'a> {
    rdd: &'a Lineage,
    /// What comes before its description.
    lead: String,
    /// What comes before the rest of its stage.
    margin: String,
}

impl<'a> Line<'a> {
    /// The first line of a stage, below whose partition count a bar runs down.
    fn opening_a_stage(rdd: &'a Lineage, lead: &str, margin: &str) -> Self {
        let count = format!("({})", rdd.num_partitions);
        let before_bar = (count.len() - 1) / 2;
        let margin = format!("{margin}{:before_bar$}|{:after_bar$}", "", "", after_bar = count.len() - before_bar);
        Self { rdd, lead: format!("{lead}{count} "), margin }
    }

    fn parent(&self, dependency: &'a Dependency, is_last: bool) -> Self {
        let rdd = &**dependency.parent();
        if matches!(dependency, Dependency::Narrow(_)) {
            return Self { rdd, lead: self.margin.clone(), margin: self.margin.clone() };
        }
        let outer = &self.margin[..self.margin.rfind('|').unwrap_or(0).min(MOST_INDENT)];
        Self::opening_a_stage(rdd, &format!("{outer}+-"), &format!("{outer}{}", if is_last { "  " } else { "| " }))
    }
}

fn describe(root: &Lineage, scheduler: &dyn Scheduler) -> String {
    let (mut text, mut seen) = (String::new(), HashSet::default());
    let mut stack = vec![Line::opening_a_stage(root, "", "")];
    while let Some(line) = stack.pop() {
        let Line { rdd, lead, margin } = &line;
        let name = rdd.name().map(|name| name + " ").unwrap_or_default();
        let level = rdd.storage_level().map(|level| level.to_string());
        let _ =
            write!(text, "{lead}{name}{}[{}] at {} [{}]", rdd.kind, rdd.id, rdd.site, level.as_deref().unwrap_or(""));
        if !seen.insert(rdd.id) {
            text += " (see above)\n";
            continue;
        }
        text.push('\n');
        let cached = level.map(|_| scheduler.cached_partitions(rdd.id)).unwrap_or_default();
        if !cached.is_empty() {
            let memory = ByteSize(cached.iter().map(|size| size.memory).sum());
            let disk = ByteSize(cached.iter().map(|size| size.disk).sum());
            let (gap, count) = (if rdd.id == root.id { "     " } else { "    " }, cached.len());
            let _ = writeln!(text, "{margin}{gap}CachedPartitions: {count}; MemorySize: {memory}; DiskSize: {disk}");
        }
        let parents = rdd.dependencies().iter().rev().enumerate();
        stack.extend(parents.map(|(from_last, dependency)| line.parent(dependency, from_last == 0)));
    }
    text.pop();
    text
}
