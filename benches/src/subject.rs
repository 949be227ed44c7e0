//! Starts this program again as the subject of a measurement, so that it has a process to itself.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

pub(crate) fn start_subject(role: &str, path: &Path) -> Child {
    Command::new(std::env::current_exe().unwrap())
        .args(["--subject", role])
        .arg(path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Where a subject that serves is listening.
pub(crate) fn address_of(daemon: &mut Child) -> String {
    BufReader::new(daemon.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap()
}
