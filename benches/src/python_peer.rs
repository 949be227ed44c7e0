//! Peers with no Rust bindings, each timed in a Python process through its own wheel. Arrays pass
//! through files in a folder, outside the clock.

use std::{
    cell::RefCell,
    fs,
    io::{BufRead, BufReader, Lines, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    rc::Rc,
    time::Duration,
};

use bytemuck::Pod;
use tempfile::TempDir;

use crate::{solids::Solid, worlds};

struct Process {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Drop for Process {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

/// One of the scripts in `peers/`, running.
pub(crate) struct PythonPeer(Rc<RefCell<Process>>);

impl PythonPeer {
    /// `None`, with a warning, unless `python3` has `package`.
    pub(crate) fn start(script: &str, package: &str) -> Option<Self> {
        let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers");
        let mut command = Command::new("python3");
        command.arg("-B").arg(peers.join(script));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let started = command.spawn().ok().and_then(|mut child| {
            let answers = BufReader::new(child.stdout.take()?).lines();
            let mut process = Process { child, answers };
            process.answers.next().map(|_ready| process)
        });
        if started.is_none() {
            eprintln!("warning: a peer is left out; `pip install {package} numpy`");
        }
        Some(Self(Rc::new(RefCell::new(started?))))
    }

    pub(crate) fn job(&self) -> Job {
        Job {
            process: self.0.clone(),
            folder: worlds::scratch_folder(),
        }
    }
}

/// One input, and the last result for it.
pub(crate) struct Job {
    process: Rc<RefCell<Process>>,
    folder: TempDir,
}

impl Job {
    pub(crate) fn put<T: Pod>(self, name: &str, values: &[T]) -> Self {
        fs::write(self.folder.path().join(name), bytemuck::cast_slice(values)).unwrap();
        self
    }

    pub(crate) fn put_mesh(self, name: &str, mesh: &Solid) -> Self {
        self.put(&format!("{name}.positions"), &mesh.positions)
            .put(&format!("{name}.triangles"), &mesh.triangles)
    }

    /// The time that the peer's own work took.
    pub(crate) fn run(&self) -> Duration {
        let Process { child, answers } = &mut *self.process.borrow_mut();
        let folder = self.folder.path().display();
        writeln!(child.stdin.as_ref().unwrap(), "{folder}").unwrap();
        let seconds = answers.next().expect("the peer has failed").unwrap();
        Duration::from_secs_f64(seconds.parse().unwrap())
    }

    pub(crate) fn get<T: Pod>(&self, name: &str) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&fs::read(self.folder.path().join(name)).unwrap())
    }

    pub(crate) fn get_mesh(&self, name: &str) -> Solid {
        Solid {
            positions: self.get(&format!("{name}.positions")),
            triangles: self.get(&format!("{name}.triangles")),
        }
    }
}
