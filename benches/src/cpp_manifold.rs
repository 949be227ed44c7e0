//! C++ Manifold, which has no Rust bindings here, timed in a Python process through its own wheel.

use std::{
    fs,
    io::{BufRead, BufReader, Lines, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use crate::solids::Solid;

pub(crate) struct CppManifold {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl CppManifold {
    /// `None` unless `python3` has `manifold3d` and `numpy`.
    pub(crate) fn start() -> Option<Self> {
        let mut command = Command::new("python3");
        command.args(["-c", include_str!("../peers/boolean.py")]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.stderr(Stdio::null()).spawn().ok()?;
        let answers = BufReader::new(process.stdout.take()?).lines();
        let mut peer = Self { process, answers };
        peer.answers.next().map(|_ready| peer)
    }

    /// Saves a pair for [`CppManifold::difference`].
    pub(crate) fn save(pair: &[Solid; 2], folder: &Path) {
        for (solid, name) in pair.iter().zip(["a", "b"]) {
            let positions = solid.positions.as_flattened().iter();
            let corners = solid.triangles.as_flattened().iter();
            let positions: Vec<_> = positions.flat_map(|it| it.to_le_bytes()).collect();
            let corners: Vec<_> = corners
                .flat_map(|&it| u64::from(it).to_le_bytes())
                .collect();
            fs::write(folder.join(format!("{name}.positions")), positions).unwrap();
            fs::write(folder.join(format!("{name}.triangles")), corners).unwrap();
        }
    }

    /// The time that it took, and the result's volume.
    pub(crate) fn difference(&mut self, folder: &Path) -> (Duration, f64) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{}", folder.display()).unwrap();
        let answer = self.answers.next().expect("Manifold has failed").unwrap();
        let (seconds, volume) = answer.split_once(' ').unwrap();
        (
            Duration::from_secs_f64(seconds.parse().unwrap()),
            volume.parse().unwrap(),
        )
    }
}

impl Drop for CppManifold {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
