//! The most memory that Linux lets this process keep resident: the machine's, or the tightest limit of its cgroups.

use std::path::{Component, Path, PathBuf};

/// One version of cgroups.
struct Hierarchy {
    file_system: &'static str,
    /// How /proc/self/cgroup and the mount's options name the hierarchy. Version 2 has no name.
    controller: &'static str,
    /// The files that state a limit. Each holds a number of bytes, or `max`.
    limits: &'static [&'static str],
}

const HIERARCHIES: [Hierarchy; 2] = [
    // Past `memory.high` a process is not killed, but throttled almost to a halt.
    Hierarchy { file_system: "cgroup2", controller: "", limits: &["memory.max", "memory.high"] },
    Hierarchy { file_system: "cgroup", controller: "memory", limits: &["memory.limit_in_bytes"] },
];

pub(super) fn limit() -> Option<u64> {
    limit_under(Path::new("/"))
}

fn limit_under(root: &Path) -> Option<u64> {
    let [meminfo, cgroups, mounts] =
        ["proc/meminfo", "proc/self/cgroup", "proc/self/mountinfo"].map(|file| read(&root.join(file)));
    let mut limits = Vec::from_iter(field(&meminfo, "MemTotal:").map(|kib| kib.saturating_mul(1024)));
    for hierarchy in &HIERARCHIES {
        for (mount_point, below) in hierarchy.places(&cgroups, &mounts) {
            let top = root.join(mount_point.trim_start_matches('/'));
            // A batch system often sets the limit on the job, and runs each step in a cgroup below it.
            let files = below.ancestors().flat_map(|cgroup| hierarchy.limits.iter().map(|file| cgroup.join(file)));
            limits.extend(files.filter_map(|file| read(&top.join(file)).trim().parse::<u64>().ok()));
            if !hierarchy.controller.is_empty() {
                // Version 1 also tells the limit of the ancestors that a container's mount hides.
                limits.extend(field(&read(&top.join(below).join("memory.stat")), "hierarchical_memory_limit"));
            }
        }
    }
    limits.into_iter().min()
}

impl Hierarchy {
    /// Each mount point that shows this process's cgroup, with the cgroup's path below it.
    fn places(&self, cgroups: &str, mounts: &str) -> impl Iterator<Item = (String, PathBuf)> {
        let is_named = |list: &str| list.split(',').any(|name| name == self.controller);
        // A line is `id:controllers:path`.
        let mut cgroups = cgroups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let own = cgroups.find(|(controllers, _)| is_named(controllers)).map(|(_, path)| Path::new(path));
        // A line is `id parent device root mount-point ... - file-system source options`.
        mounts.lines().filter_map(move |line| {
            let (mount, kind) = line.split_once(" - ")?;
            let (mut mount, mut kind) = (mount.split(' ').skip(3), kind.split(' '));
            if kind.next()? != self.file_system || !(self.controller.is_empty() || is_named(kind.nth(1)?)) {
                return None;
            }
            let below = own?.strip_prefix(unescape(mount.next()?)).ok()?;
            let is_inside = below.components().all(|step| step != Component::ParentDir);
            is_inside.then_some((unescape(mount.next()?), below.to_owned()))
        })
    }
}

/// Decodes a path of mountinfo, which writes four characters in octal.
fn unescape(path: &str) -> String {
    path.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\")
}

/// The text of a file. It is empty if the file cannot be read, and so sets no limit.
fn read(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

/// The number after `name` at the start of a line.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MACHINE: u64 = 1_024_000;
    const V2: &str = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";

    fn limit_with(cgroups: &str, mounts: &str, files: &[(&str, &str)]) -> u64 {
        let root = tempfile::tempdir().unwrap();
        let proc =
            [("proc/meminfo", "MemTotal:   1000 kB"), ("proc/self/cgroup", cgroups), ("proc/self/mountinfo", mounts)];
        for (file, text) in proc.iter().chain(files) {
            let file = root.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, format!("{text}\n")).unwrap();
        }
        limit_under(root.path()).unwrap()
    }

    #[test]
    fn the_tightest_limit_on_the_way_to_the_root_counts() {
        let files = ["cg/job/a:b/memory.max", "cg/job/a:b/memory.high", "cg/job/memory.high", "cg/memory.max"];
        for tightest in files {
            let mut files = files.map(|file| (file, if file == tightest { "500" } else { "900" })).to_vec();
            files.extend([("cg/job/memory.max", "max"), ("cg/other/memory.max", "1"), ("memory.max", "1")]);
            assert_eq!(limit_with("0::/job/a:b", V2, &files), 500, "{tightest}");
        }
    }

    #[test]
    fn the_machine_is_the_limit_when_no_cgroup_has_a_lower_one() {
        assert_eq!(limit_with("0::/job", V2, &[("cg/job/memory.max", "9000000")]), MACHINE);
        assert_eq!(limit_with("0::/../job", V2, &[("cg/memory.max", "1"), ("job/memory.max", "1")]), MACHINE);
        assert_eq!(limit_with("nonsense", "- - -", &[]), MACHINE);
    }

    #[test]
    fn version_1_counts_beside_version_2() {
        let cgroups = "5:cpu:/other\n4:blkio,memory:/job/step\n0::/";
        let mounts = format!("{V2}\n1 1 0:1 / /cpu rw - cgroup x rw,cpu\n2 1 0:2 / /mem rw - cgroup x rw,blkio,memory");
        let files = [
            ("mem/job/step/memory.limit_in_bytes", "9223372036854771712"),
            ("mem/job/memory.limit_in_bytes", "700"),
            ("mem/other/memory.limit_in_bytes", "1"),
            ("cpu/job/memory.limit_in_bytes", "1"),
        ];
        assert_eq!(limit_with(cgroups, &mounts, &files), 700);
    }

    #[test]
    fn a_container_sees_only_a_part_of_the_hierarchy() {
        let (cgroups, mounts) = ("4:memory:/pod/box/step", r"2 1 0:2 /pod/box /my\040cg rw - cgroup x rw,memory");
        assert_eq!(limit_with(cgroups, mounts, &[("my cg/step/memory.limit_in_bytes", "600")]), 600);
        assert_eq!(
            limit_with(cgroups, mounts, &[("my cg/step/memory.stat", "rss 1\nhierarchical_memory_limit 400")]),
            400
        );
    }
}
