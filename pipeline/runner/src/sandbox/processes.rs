//! The processes under a warden. On Linux every orphan becomes the warden's own child, so none can get
//! away. Elsewhere there is no `/proc`, and only the job's process group is known.

use rustix::process::{
    Pid, Signal, WaitOptions, getpgid, getpgrp, getpid, kill_process, kill_process_group, waitpid,
};

fn children(parent: Pid) -> Vec<Pid> {
    let threads =
        std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero())).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    lists
        .flat_map(|list| {
            list.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect::<Vec<_>>()
        })
        .collect()
}

/// This process's descendants, or as many as show that there are more than `most`.
pub(super) fn descendants(most: usize) -> Vec<Pid> {
    let (mut found, mut next) = (children(getpid()), 0);
    while next < found.len() && found.len() <= most {
        found.extend(children(found[next]));
        next += 1;
    }
    found
}

/// Whether `processes` together use more than `most` bytes.
pub(super) fn use_more_than(processes: &[Pid], most: u64) -> bool {
    let total = |file: &str, fields: &[&str]| -> u64 {
        let texts = processes
            .iter()
            .filter_map(|pid| std::fs::read_to_string(format!("/proc/{}/{file}", pid.as_raw_nonzero())).ok());
        texts.map(|text| fields.iter().filter_map(|field| kilobytes(&text, field)).sum::<u64>()).sum()
    };
    let resident = total("status", &["RssAnon:", "RssShmem:", "VmSwap:"]);
    // That counts a page once for each process that shares it. The exact figure is slow, and a process can hide it.
    resident > most && !(1..=most).contains(&total("smaps_rollup", &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]))
}

/// In bytes, the figure of a line such as `RssAnon:  12 kB`.
fn kilobytes(text: &str, field: &str) -> Option<u64> {
    let line = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// The bytes of memory that this machine or container has, where the system says.
pub fn machine_memory() -> Option<u64> {
    let physical = kilobytes(&std::fs::read_to_string("/proc/meminfo").ok()?, "MemTotal:");
    let groups = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    groups
        .into_iter()
        .filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
        .chain(physical)
        .min()
}

/// Kills `leader`, a child of ours that has not been waited for, with its process group.
fn kill_with_group(leader: Pid) {
    // A whole group dies at once, which a fork bomb cannot outrun.
    if let Some(group) = getpgid(Some(leader)).ok().filter(|group| *group != getpgrp()) {
        kill_process_group(group, Signal::KILL).ok();
    }
    kill_process(leader, Signal::KILL).ok();
}

/// Kills and reaps every descendant but `spared`, which has no children of its own.
pub(super) fn sweep(spared: Option<Pid>) {
    loop {
        let doomed: Vec<_> = children(getpid()).into_iter().filter(|&pid| Some(pid) != spared).collect();
        if doomed.is_empty() {
            return;
        }
        doomed.iter().copied().for_each(kill_with_group);
        // Their own children are then ours.
        for pid in doomed {
            waitpid(Some(pid), WaitOptions::empty()).ok();
        }
    }
}

/// Reaps the orphans that have ended, which would otherwise count as processes.
pub(super) fn reap_orphans(job: Pid) {
    for orphan in children(getpid()).into_iter().filter(|&pid| pid != job) {
        waitpid(Some(orphan), WaitOptions::NOHANG).ok();
    }
}
