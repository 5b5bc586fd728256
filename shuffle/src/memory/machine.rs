//! How much memory this process may really use.

use std::{fs, path::Path, sync::LazyLock};

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Half of the container's memory limit or of RAM, whichever is less.
///
/// The other half is for the user's own data, the allocator's slack and the page cache that shuffle files go through.
pub fn default_budget() -> u64 {
    static BUDGET: LazyLock<u64> = LazyLock::new(|| {
        let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        let ram = System::new_with_specifics(wanted).ok().map(|system| system.total_memory()).filter(|&ram| ram > 0);
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = [ram, cgroup_limit(&membership, Path::new("/sys/fs/cgroup"))];
        limits.into_iter().flatten().min().unwrap_or(2 << 30) / 2
    });
    *BUDGET
}

/// The tightest limit on the process's cgroup or any above it.
///
/// A container often mounts its own cgroup as the root while `membership` gives the host's path for it. The walk
/// upwards ends at the root, so that case needs no handling of its own.
fn cgroup_limit(membership: &str, mount: &Path) -> Option<u64> {
    let limits_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, files): (_, &[_]) = match controllers {
            "" => (mount.to_owned(), &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors().map(|group| root.join(group));
        let files = groups.flat_map(|group| files.iter().map(move |file| group.join(file)));
        files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok()).min()
    };
    membership.lines().filter_map(limits_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(membership: &str, files: &[(&str, &str)]) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (path, contents) in files {
            let path = mount.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        cgroup_limit(membership, mount.path())
    }

    #[test]
    fn the_tightest_limit_above_the_process_counts_in_both_cgroup_versions() {
        let v2 = [("pod/memory.max", "1000\n"), ("pod/app/memory.max", "max\n"), ("other/memory.max", "1\n")];
        assert_eq!(limit("0::/pod/app\n", &v2), Some(1000));
        let v1 = [("memory/memory.limit_in_bytes", "9000\n"), ("memory/job/memory.limit_in_bytes", "2000\n")];
        assert_eq!(limit("5:cpu:/\n4:memory:/job\n0::/\n", &v1), Some(2000));
        assert_eq!(limit("4:memory:/docker/seen-from-the-host\n", &v1), Some(9000));
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
    }
}
