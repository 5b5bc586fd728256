//! A lineage as the source of a diagram, for Graphviz or Mermaid.

use std::fmt::Write;

use super::Rdd;
use crate::lineage::{Dependency, Lineage};

impl<T> Rdd<T> {
    /// Its lineage in Graphviz's DOT language. Shuffles are dashed, and persisted RDDs are green.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let sums = sc.parallelize_with([(1, 2), (1, 3)], 2).named("pairs").reduce_by_key(|a, b| a + b);
    /// let dot = sums.to_graphviz();
    /// assert!(dot.contains(r#"rdd0 [label="pairs\nParallelCollectionRdd[0], 2 partitions\n"#));
    /// assert!(dot.contains(r#"rdd0 -> rdd1 [label=" shuffle", style=dashed];"#));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn to_graphviz(&self) -> String {
        let mut text = "digraph lineage {\n    node [shape=box, style=rounded];\n".to_owned();
        for rdd in self.lineage().ancestry() {
            let label = label(rdd).map(|line| escape_for_graphviz(&line)).collect::<Vec<_>>().join("\\n");
            let fill = rdd.storage_level().map_or("", |_| r##", style="rounded,filled", fillcolor="#c9efd4""##);
            let _ = writeln!(text, "    rdd{} [label=\"{label}\"{fill}];", rdd.id);
            for dependency in rdd.dependencies() {
                let style = if is_shuffle(dependency) { r#" [label=" shuffle", style=dashed]"# } else { "" };
                let _ = writeln!(text, "    rdd{} -> rdd{}{style};", dependency.parent().id, rdd.id);
            }
        }
        text + "}\n"
    }

    /// Its lineage as a Mermaid flowchart. Shuffles are dotted, and persisted RDDs are green.
    ///
    /// ```
    /// # let sc = firesteel::builder().strict().build()?;
    /// let squares = sc.range(0..10).map(|n| n * n).cache();
    /// let chart = squares.to_mermaid();
    /// assert!(chart.contains("rdd0 --> rdd1"));
    /// assert!(chart.contains(r#""):::persisted"#));
    /// # Ok::<_, firesteel::Error>(())
    /// ```
    pub fn to_mermaid(&self) -> String {
        let mut text = "flowchart TD\n    classDef persisted fill:#c9efd4,color:#000\n".to_owned();
        for rdd in self.lineage().ancestry() {
            let label = label(rdd).map(|line| escape_for_mermaid(&line)).collect::<Vec<_>>().join("<br>");
            let class = rdd.storage_level().map_or("", |_| ":::persisted");
            let _ = writeln!(text, "    rdd{}(\"{label}\"){class}", rdd.id);
            for dependency in rdd.dependencies() {
                let arrow = if is_shuffle(dependency) { "-. shuffle .->" } else { "-->" };
                let _ = writeln!(text, "    rdd{} {arrow} rdd{}", dependency.parent().id, rdd.id);
            }
        }
        text
    }
}

fn is_shuffle(dependency: &Dependency) -> bool {
    matches!(dependency, Dependency::Shuffle(_))
}

/// The lines in an RDD's box.
fn label(rdd: &Lineage) -> impl Iterator<Item = String> {
    let plural = if rdd.num_partitions == 1 { "" } else { "s" };
    let kind = format!("{}[{}], {} partition{plural}", rdd.kind, rdd.id, rdd.num_partitions);
    rdd.name().into_iter().chain([kind, rdd.site.to_string()]).map(|line| line.replace(char::is_control, " "))
}

/// Graphviz reads both backslash escapes and HTML entities in a quoted label.
fn escape_for_graphviz(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// Mermaid finds HTML, Markdown, icons and directives even inside quotes, so all but the plainest punctuation becomes
/// an entity.
fn escape_for_mermaid(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_alphanumeric() || " ,".contains(character) {
            escaped.push(character);
        } else {
            let _ = write!(escaped, "#{};", u32::from(character));
        }
    }
    escaped
}
