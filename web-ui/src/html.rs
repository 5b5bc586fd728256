//! The frame and the small parts that pages are made of. Whatever text is put into [`Html`] is escaped.

use maud::{DOCTYPE, Html, ToHtml, html};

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
    pub fn around(&self, content: Html) -> Html {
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
pub fn figure(name: &str, value: impl ToHtml) -> Html {
    html! { div { dt { (name) } dd { (value) } } }
}

/// A bar that is `done` parts full of `total`, with a caption.
pub fn meter(done: u64, total: u64, caption: impl ToHtml) -> Html {
    html! { span.meter { progress value=(done) max=(total.max(1)) {} span { (caption) } } }
}

/// A table, or `if_empty` where it has no rows. A column whose title starts with `>` is aligned to the right, as cells
/// of class `n` are.
pub fn table(columns: &[impl AsRef<str>], rows: impl IntoIterator<Item = Html>, if_empty: &str) -> Html {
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
