//! Finds the files that a model names, within the folders that it may use.
//!
//! A model may come from anywhere, and what it names ends up in the output.

use std::io;
use std::path::{Path, PathBuf};

use openacre_files::{note_read, read_ordinary, real_path};

/// How to read a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The folders, besides its own, from under which a model may take textures, material libraries
    /// and buffers. Default: the working directory, as the project's folder; but not if it holds the
    /// home folder or the system's temporary one.
    pub asset_folders: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let is_project = |folder: &PathBuf| {
            let mut general = std::env::home_dir()
                .into_iter()
                .chain([std::env::temp_dir()]);
            !general.any(|it| real_path(&it).starts_with(folder))
        };
        let working = Path::new(".").canonicalize().ok();
        Self {
            asset_folders: working.filter(is_project).into_iter().collect(),
        }
    }
}

/// Reads a file that the model at `model` names, as [`read`](super::read) does.
///
/// Models travel between machines. So if `name` is not found from the model's folder, it is looked
/// for in any letter case, and then by its last part alone, beside the model and in `textures`.
///
/// With links followed, the file must lie under the model's folder, a `textures` folder next to that,
/// or the default [`Settings::asset_folders`].
///
/// # Errors
/// If the file is found in none of those, or cannot be read.
pub fn read_side_file(model: impl AsRef<Path>, name: &str) -> io::Result<Vec<u8>> {
    Folders::new(model.as_ref(), &Settings::default()).read(name)
}

/// Reads the files that the model at `model` names, as [`read_with`](super::read_with) does. It is for
/// [`read_bytes`](super::read_bytes).
pub fn side_file_reader(
    model: &Path,
    settings: &Settings,
) -> impl Fn(&str) -> io::Result<Vec<u8>> + use<> {
    let folders = Folders::new(model, settings);
    move |name| folders.read(name)
}

/// Whether a file has one of the extensions that glTF gives to buffers.
pub(super) fn is_buffer_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    (["bin", "glbin", "glbuf"].iter()).any(|known| extension.eq_ignore_ascii_case(known))
}

pub(super) struct Folders {
    /// The model's folder, as the caller spelled it.
    base: PathBuf,
    /// Real paths.
    allowed: Vec<PathBuf>,
    /// The real folder above the model's, whose `textures` is allowed too.
    above: Option<PathBuf>,
}

impl Folders {
    pub(super) fn new(model: &Path, settings: &Settings) -> Self {
        let base = Path::new(".").join(model.parent().unwrap_or(Path::new("")));
        let own = real_path(&base);
        let mut allowed: Vec<_> = (settings.asset_folders.iter().map(|it| real_path(it))).collect();
        // What lies next to a project is no part of it.
        let above = own.parent().filter(|_| !allowed.contains(&own));
        let above = above.map(Path::to_owned);
        // A model that is a link may have its files linked from the same place.
        allowed.extend(real_path(model).parent().map(Path::to_owned));
        allowed.push(own);
        Self {
            base,
            allowed,
            above,
        }
    }

    pub(super) fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        // On Windows, opening a network path would contact whatever host the model names.
        let exact = if name.starts_with("//") {
            Err(io::ErrorKind::NotFound.into())
        } else {
            self.read_if_allowed(&self.base.join(name))
        };
        let Err(mut cause) = exact else { return exact };
        let last = name.rsplit('/').next().unwrap_or(name);
        let guesses = [name, last, &format!("textures/{last}")];
        for path in (guesses.iter()).filter_map(|name| find_in_any_case(&self.base, name)) {
            match self.read_if_allowed(&path) {
                Ok(bytes) => return Ok(bytes),
                Err(other) if cause.kind() == io::ErrorKind::NotFound => cause = other,
                Err(_) => {}
            }
        }
        Err(cause)
    }

    fn read_if_allowed(&self, path: &Path) -> io::Result<Vec<u8>> {
        let refuse = |cause: String| Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
        // Even a file that is missing or refused is one to watch, and one not to write over.
        note_read(path);
        let real = path.canonicalize()?;
        if !self.allows(&real) {
            return refuse(format!(
                "{} lies outside the model's folder and the project's; to use it, name its folder \
                 in the world file's `asset_folders` or with --asset-folder",
                real.display()
            ));
        }
        // Nothing in a buffer's bytes shows that it is one.
        if is_buffer_name(path) && !is_buffer_name(&real) {
            return refuse(format!(
                "it is a link to {}, which is not a .bin file",
                real.display()
            ));
        }
        read_ordinary(path)
    }

    fn allows(&self, real: &Path) -> bool {
        let is_in_textures = |above: &PathBuf| {
            let first = real
                .strip_prefix(above)
                .ok()
                .and_then(|it| it.iter().next());
            first.is_some_and(|name| name.eq_ignore_ascii_case("textures"))
        };
        self.allowed.iter().any(|folder| real.starts_with(folder))
            || self.above.as_ref().is_some_and(is_in_textures)
    }
}

fn find_in_any_case(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in name.split('/') {
        if path.join(part).exists() {
            path.push(part);
        } else {
            let wanted = part.to_lowercase();
            let names = path.read_dir().ok()?.flatten().map(|it| it.file_name());
            let matching = names.filter(|name| name.to_string_lossy().to_lowercase() == wanted);
            path.push(matching.min()?);
        }
    }
    path.is_file().then_some(path)
}
