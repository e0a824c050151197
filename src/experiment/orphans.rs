//! Finds the processes that a command has left behind.

use std::io;

use rustix::process::{Pid, getpid};

/// From now on, a descendant whose parent dies becomes this process's child, and so can be found.
pub(super) fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(())
}

/// This process's children, with their process groups. Only Linux says.
pub(super) fn children() -> Vec<(Pid, Option<Pid>)> {
    let names = |folder: &str| {
        std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
    };
    let listed: io::Result<String> = names("/proc/self/task")
        .map(|task| std::fs::read_to_string(format!("/proc/self/task/{task}/children")))
        .collect();
    // Not every kernel keeps that list.
    let candidates: Vec<_> = listed.map_or_else(
        |_| names("/proc").collect(),
        |ids| ids.split_whitespace().map(str::to_owned).collect(),
    );
    let child = |id: &String| {
        let pid = Pid::from_raw(id.parse().ok()?)?;
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let mut ids = stat.rsplit_once(") ")?.1.split(' ').skip(1).map(|field| {
            field
                .parse()
                .ok()
                .filter(|id| *id > 0)
                .and_then(Pid::from_raw)
        });
        (ids.next()? == Some(getpid())).then(|| (pid, ids.next().flatten()))
    };
    candidates.iter().filter_map(child).collect()
}
