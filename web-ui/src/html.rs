//! The frame and the small parts that pages are made of. Whatever text is put into [`Markup`] is escaped.

use std::time::Duration;

use maud::{DOCTYPE, Markup, Render, html};

/// What surrounds a page's content.
pub struct Frame<'a> {
    /// What the site is about, such as the program's name.
    pub subject: &'a str,
    /// The page's name.
    pub title: &'a str,
    /// Each tab's name and address.
    pub tabs: &'a [(&'a str, &'a str)],
    /// The name of the tab that the page belongs to.
    pub tab: &'a str,
    /// Whether the page keeps itself up to date.
    pub is_live: bool,
    /// A word or two in the corner, such as `Live`.
    pub state: &'a str,
}

impl Frame<'_> {
    /// The whole page.
    pub fn around(&self, content: Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · " (self.subject) " · Firesteel" }
                    link rel="icon" href="icon.svg";
                    link rel="stylesheet" href="style.css";
                    script type="module" src="live.js" {}
                }
                body data-live[self.is_live] {
                    header {
                        a.brand href="./" { img src="icon.svg" alt=""; "Firesteel" }
                        span.subject { (self.subject) }
                        nav {
                            @for &(name, address) in self.tabs {
                                a href=(address) aria-current=[(name == self.tab).then_some("page")] { (name) }
                            }
                        }
                        span #state .running[self.is_live] { (self.state) }
                    }
                    main { (content) }
                }
            }
        }
    }
}

/// One figure in a row of them, which goes inside `dl.figures`.
pub fn figure(name: &str, value: impl Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

/// A bar that is `done` parts full of `total`, with a caption.
pub fn meter(done: u64, total: u64, caption: impl Render) -> Markup {
    html! { span.meter { progress value=(done) max=(total.max(1)) {} span { (caption) } } }
}

/// A table, or `if_empty` where it has no rows. A column whose title starts with `>` is aligned to the right, as cells
/// of class `n` are.
pub fn table(columns: &[impl AsRef<str>], rows: impl IntoIterator<Item = Markup>, if_empty: &str) -> Markup {
    let mut rows = rows.into_iter().peekable();
    html! {
        @if rows.peek().is_none() {
            p.card.empty { (if_empty) }
        } @else {
            div.card {
                table {
                    thead { tr { @for column in columns.iter().map(AsRef::as_ref) {
                        th.n[column.starts_with('>')] { (column.trim_start_matches('>')) }
                    } } }
                    tbody { @for row in rows { (row) } }
                }
            }
        }
    }
}

/// A text, cut to at most this many characters.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A number with its thousands set apart.
pub fn number(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// A number of things, such as `1 task` or `1,200 tasks`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// A time, to two or three figures.
pub fn duration(time: Duration) -> String {
    let (seconds, exact) = (time.as_secs(), time.as_secs_f64());
    match time.as_micros() {
        0 => "0".to_owned(),
        micros @ 1..1_000 => format!("{micros} µs"),
        1_000..10_000 => format!("{:.1} ms", exact * 1e3),
        10_000..1_000_000 => format!("{} ms", time.as_millis()),
        1_000_000..60_000_000 => format!("{exact:.1} s"),
        60_000_000..3_600_000_000 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_times_read_easily() {
        assert_eq!([0, 999, 1_000, 12_003_040].map(number), ["0", "999", "1,000", "12,003,040"]);
        let times = [87, 2_340, 999_999, 12_340_000, 61_000_000, 7_380_000_000].map(Duration::from_micros);
        assert_eq!(times.map(duration), ["87 µs", "2.3 ms", "999 ms", "12.3 s", "1 min 1 s", "2 h 3 min"]);
    }
}
