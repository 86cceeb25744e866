//! How much memory this process may give to a GPU.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

/// Three quarters of the memory that the process can have, since applications take a heap as theirs to fill.
pub fn heap_size() -> u64 {
    static SIZE: LazyLock<u64> = LazyLock::new(|| {
        let host = rustix::system::sysinfo();
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits =
            [cgroup_limit(&memberships, Path::new("/sys/fs/cgroup")), getrlimit(Resource::As).current];
        limits.into_iter().flatten().fold(host.totalram * u64::from(host.mem_unit), u64::min) / 4 * 3
    });
    *SIZE
}

/// The lowest limit of the process's cgroup and those above it, in either version of the interface. In a container
/// the path may not exist, and then the mount's root is the container's own cgroup.
fn cgroup_limit(memberships: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read =
            |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(path).ancestors().filter_map(read).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_root_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("jobs/memory.max", "3000\n"),
            ("jobs/mine/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "5000\n"),
            ("memory/old/memory.limit_in_bytes", "4000\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        for (memberships, limit) in [
            ("0::/jobs/mine\n", Some(3000)),
            ("0::/\n", None),
            ("5:cpu:/jobs\n4:memory:/old\n0::/\n", Some(4000)),
            ("4:blkio,memory:/docker/unseen\n", Some(5000)),
        ] {
            assert_eq!(cgroup_limit(memberships, mount.path()), limit, "{memberships}");
        }
    }
}
