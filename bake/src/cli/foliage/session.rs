//! One change to a world's layer files. What each change replaced is kept beside the world file, so
//! that a later command can take it back.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use openacre::WorldSource;
use openacre::foliage::formats::{layer_to_text, read_layer, write_layer};
use openacre::foliage::{Editor, Layer, LayerKind, Site};
use openacre::source::Input;
use openacre::worldpart::ContentHash;
use openacre_files::protect;

use crate::cli::terminal::warn;
use crate::cli::{Outcome, write_file};

const STEPS_KEPT: usize = 20;
const KEYS: [&str; 2] = ["procedural", "hand"];

pub(super) struct Session {
    pub(super) source: WorldSource,
    world: PathBuf,
    /// The procedural layer's file, and the hand layer's.
    files: [Option<PathBuf>; 2],
    history: PathBuf,
}

fn failed(path: &Path, cause: io::Error) -> String {
    format!("{}: {cause}", path.display())
}

impl Session {
    /// A layer file that is not there yet counts as empty.
    pub(super) fn open(world: &Path) -> Outcome<Self> {
        let mut source = WorldSource::read(world)?;
        let layers = &mut source.foliage_layers;
        let files = [
            (&mut layers.procedural, LayerKind::Procedural),
            (&mut layers.hand, LayerKind::Hand),
        ]
        .map(|(input, kind)| {
            let Some(Input::File(path)) = &*input else {
                return None;
            };
            let path = source.folder.join(path);
            // Even one that is still to be made is no place for other output.
            protect(&path);
            if !path.exists() {
                *input = Some(Input::memory(Layer::new(kind)));
            }
            Some(path)
        });
        Ok(Self {
            source,
            files,
            history: world.with_extension("undo"),
            world: world.to_owned(),
        })
    }

    pub(super) fn require(&self, kind: LayerKind) -> Outcome {
        let place = usize::from(kind == LayerKind::Hand);
        let (world, key) = (self.world.display(), KEYS[place]);
        let missing = format!(
            "{world}: it names no {key} layer; add `{key} = \"{key}.csv\"` under [foliage_layers]"
        );
        Ok(self.files[place].as_ref().map(drop).ok_or(missing)?)
    }

    /// Runs `work` on the world's site and layers, and writes nothing.
    pub(super) fn look<T>(&self, work: impl FnOnce(&Site<'_>, Editor) -> Outcome<T>) -> Outcome<T> {
        let (result, warnings) = openacre::with_foliage(&self.source, |site, layers| {
            work(site, Editor::new(layers.clone()))
        })?;
        warn(&warnings);
        result.map_err(|cause| format!("{}: {cause}", self.world.display()).into())
    }

    /// Two commands at once would each write the file without the other's change.
    fn lock(&self) -> Outcome<fs::File> {
        let lock = fs::create_dir_all(&self.history)
            .and_then(|()| fs::File::create(self.history.join("lock")));
        Ok(lock
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|cause| failed(&self.history, cause))?)
    }

    /// Makes a change, saves the layers that differ, and prints what `work` returns.
    pub(super) fn change(
        &self,
        work: impl FnOnce(&Site<'_>, &mut Editor) -> Outcome<String>,
    ) -> Outcome {
        let _lock = self.lock()?;
        // Another command may have made a file while we waited.
        let (report, before, after) = Self::open(&self.world)?.look(|site, mut editor| {
            let before = editor.layers().clone();
            Ok((work(site, &mut editor)?, before, editor.into_layers()))
        })?;
        let steps = self.steps()?;
        let step = self
            .history
            .join((steps.last().map_or(0, |last| last.0) + 1).to_string());
        let layers = [
            before.procedural.zip(after.procedural),
            Some((before.hand, after.hand)),
        ];
        for ((layers, file), key) in layers.into_iter().zip(&self.files).zip(KEYS) {
            let (Some((before, after)), Some(file)) = (layers, file) else {
                continue;
            };
            if before != after {
                let outcome = ContentHash::of(layer_to_text(&after).as_bytes());
                write_layer(&before, step.join(format!("{key}-{outcome}.csv")))?;
            }
            // An empty procedural layer would pass for a world with no plants, so only a change makes one.
            if before != after || key == "hand" && !file.exists() {
                write_layer(&after, file)?;
            }
        }
        for (_, old) in steps.iter().rev().skip(STEPS_KEPT - 1) {
            fs::remove_dir_all(old).map_err(|cause| failed(old, cause))?;
        }
        Ok(writeln!(io::stdout(), "{report}")?)
    }

    /// From the oldest to the newest.
    fn steps(&self) -> Outcome<Vec<(u64, PathBuf)>> {
        let entries = fs::read_dir(&self.history).map_err(|cause| failed(&self.history, cause))?;
        let numbered = entries
            .flatten()
            .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())));
        let mut steps: Vec<_> = numbered.collect();
        steps.sort_unstable();
        Ok(steps)
    }

    /// Takes back the last change, unless a file has been changed in another way since.
    pub(super) fn undo(&self) -> Outcome {
        let _lock = self.lock()?;
        let (_, step) = self
            .steps()?
            .pop()
            .ok_or_else(|| format!("{}: there is nothing to undo", self.world.display()))?;
        let mut restored = Vec::new();
        for entry in fs::read_dir(&step)
            .map_err(|cause| failed(&step, cause))?
            .flatten()
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(place) = KEYS.iter().position(|key| name.starts_with(key)) else {
                continue;
            };
            self.require([LayerKind::Procedural, LayerKind::Hand][place])?;
            let Some(file) = &self.files[place] else {
                continue;
            };
            let now = layer_to_text(&read_layer(file)?);
            let earlier = fs::read(entry.path()).map_err(|cause| failed(&entry.path(), cause))?;
            // A command that was killed has recorded its step, but not made it.
            if !name.contains(&ContentHash::of(now.as_bytes()).to_string())
                && now.as_bytes() != earlier
            {
                let (file, earlier) = (file.display(), entry.path());
                return Err(format!("{file}: it has changed since the last step, and undo would lose that; the earlier layer is {}", earlier.display()).into());
            }
            restored.push((file, earlier));
        }
        for (file, bytes) in restored {
            write_file(file, &bytes)?;
            writeln!(
                io::stdout(),
                "{}: as it was before the last step",
                file.display()
            )?;
        }
        Ok(fs::remove_dir_all(&step).map_err(|cause| failed(&step, cause))?)
    }
}
