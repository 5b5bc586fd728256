//! Groups by key when one key has half of the records, which take more than the memory budget.
//!
//! `group_by_key` would need them all in one `Vec`. Here they stream past in order, and spill as they are sorted.

use firesteel::stable_hash;

const CLICKS: u64 = 4_000_000;

fn main() -> firesteel::Result<()> {
    let sc = firesteel::builder().memory(8 << 20).build()?;
    // User 0 is a robot.
    let clicks = sc.range(0..CLICKS).map(|n| (if n % 2 == 0 { 0 } else { n % 1000 }, stable_hash(&n) % 86_400_000));

    let activity = clicks.group_by_key_sorted(|_user, times| {
        let (mut count, mut longest_pause, mut last) = (0u64, 0, None);
        for time in times {
            count += 1;
            longest_pause = longest_pause.max(time - last.replace(time).unwrap_or(time));
        }
        [(count, longest_pause)]
    });

    for (user, (count, pause)) in activity.top_cmp(3, |a, b| a.1.cmp(&b.1))? {
        println!("user {user}: {count} clicks, never more than {pause} ms apart");
    }
    Ok(())
}
