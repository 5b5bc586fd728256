//~ cannot return value referencing function parameter `line`

use firesteel::prelude::*;

pub fn mistake(lines: &Rdd<String>) -> Rdd<String> {
    lines.flat_map(|line| line.split(' ').map(str::to_owned))
}
