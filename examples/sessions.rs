//! Cuts each user's clicks into sessions, and prints `USER<tab>START<tab>SECONDS<tab>CLICKS<tab>FIRST<tab>LAST`.
//!
//!     cargo run --release --example sessions -- examples/data/clicks.csv [MINUTES]
//!
//! A pause of more than `MINUTES`, 30 by default, ends a session. The log may be in any order. A secondary sort streams
//! each user's clicks past in order of time, so a robot with more clicks than fit in memory is no trouble.

use anyhow::Context as _;
use chrono::{DateTime, TimeDelta, Utc};
use firesteel::prelude::*;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Click {
    user: String,
    time: DateTime<Utc>,
    page: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Session {
    start: DateTime<Utc>,
    end: DateTime<Utc>,
    clicks: u64,
    first_page: String,
    last_page: String,
}

impl Session {
    fn starting_with((time, page): (DateTime<Utc>, String)) -> Self {
        Self { start: time, end: time, clicks: 1, first_page: page.clone(), last_page: page }
    }

    fn add(&mut self, (time, page): (DateTime<Utc>, String)) {
        (self.end, self.last_page) = (time, page);
        self.clicks += 1;
    }
}

fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let path = args.next().context("usage: sessions PATH [MINUTES]")?;
    let minutes: u32 = args.next().map_or(Ok(30), |text| text.parse()).context("MINUTES must be a whole number")?;
    let longest_pause = TimeDelta::minutes(minutes.into());

    let sc = firesteel::context()?;
    let clicks = sc.csv_file::<Click>(path)?.map(|click| (click.user, (click.time, click.page)));
    let sessions = clicks.group_by_key_sorted(capture!(longest_pause => |_user, clicks| {
        clicks.peekable().batching(move |clicks| {
            let mut session = Session::starting_with(clicks.next()?);
            while let Some(click) = clicks.next_if(|(time, _)| *time - session.end <= longest_pause) {
                session.add(click);
            }
            Some(session)
        })
    }));

    for row in sessions.sort_by(|(user, session)| (user.clone(), session.start)).to_local_iter() {
        let (user, Session { start, end, clicks, first_page, last_page }) = row?;
        println!("{user}\t{start}\t{}\t{clicks}\t{first_page}\t{last_page}", (end - start).num_seconds());
    }
    Ok(())
}
