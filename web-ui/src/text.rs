//! Numbers, times and names as people read them.

use std::time::Duration;

/// A text, cut to at most this many characters.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A number with its thousands set apart.
pub(crate) fn number(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// A number of things, such as `1 task` or `1,200 tasks`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// A time, to two or three figures.
pub(crate) fn duration(time: Duration) -> String {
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
