//! A folder of checksummed files that spare a bake from doing its edits again. It is only a cache:
//! a file that is missing, damaged or stale is passed over.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use openacre_files as files;
use openacre_worldpart::ContentHash;

const FOLDER: &str = "openacre.checkpoints";
/// That of a file which is named by its hash.
pub(crate) const MAPPED_EXTENSION: &str = "run";
/// That of a file which is being written, or was when its writer was killed.
pub(crate) const DRAFT_EXTENSION: &str = "draft";

/// The default keeps none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Checkpoints {
    own: Option<PathBuf>,
    /// These are only read, as are those of a shared bake.
    others: Vec<PathBuf>,
}

/// A file that is read in place.
pub(crate) struct Mapped {
    pub(crate) hash: ContentHash,
    map: Mmap,
}

impl Mapped {
    fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: a file here is written whole under a name of its own, and never changed after that.
        let map = unsafe { Mmap::map(&File::open(path)?) }?;
        let hash = ContentHash::of(&map);
        Ok(Self { hash, map })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.map
    }
}

type Out<'a> = BufWriter<&'a File>;

impl Checkpoints {
    /// Inside a baked world's folder.
    pub(crate) fn inside(world: &Path) -> Self {
        Self {
            own: Some(world.join(FOLDER)),
            others: Vec::new(),
        }
    }

    pub(crate) fn with_base(mut self, base: Option<&Path>) -> Self {
        self.others.extend(base.map(|it| it.join(FOLDER)));
        self
    }

    pub(crate) fn read_only(&self) -> Self {
        Self {
            own: None,
            others: self.folders().cloned().collect(),
        }
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.others)
    }

    /// Its own, if it has one that exists or can be made.
    pub(crate) fn folder(&self) -> Option<&Path> {
        (self.own.as_deref()).filter(|it| fs::create_dir_all(it).is_ok())
    }

    pub(crate) fn clear(&self) {
        _ = self.own.as_ref().map(fs::remove_dir_all);
    }

    /// The contents of each whole file with this name, its own first.
    pub(crate) fn read(&self, name: String) -> impl Iterator<Item = Vec<u8>> {
        self.folders().filter_map(move |folder| {
            let mut bytes = fs::read(folder.join(&name)).ok()?;
            let (body, checksum) = bytes.split_last_chunk()?;
            let length = (ContentHash::of(body).to_bytes() == *checksum).then_some(body.len())?;
            bytes.truncate(length);
            Some(bytes)
        })
    }

    /// `body` is called only if there is a folder.
    pub(crate) fn write(&self, name: &str, body: impl FnOnce() -> Option<Vec<u8>>) {
        if let Some(body) = self.own.as_ref().and_then(|_| body()) {
            let checksum = ContentHash::of(&body).to_bytes();
            let fill = |out: &mut Out<'_>| out.write_all(&body).and(out.write_all(&checksum));
            self.write_file(fill, |_| Ok(name.to_owned()));
        }
    }

    /// Writes a file that is named by its hash.
    pub(crate) fn write_mapped(
        &self,
        fill: impl FnOnce(&mut Out<'_>) -> io::Result<()>,
    ) -> Option<Mapped> {
        let name = |draft: &Path| Ok(format!("{}.{MAPPED_EXTENSION}", Mapped::open(draft)?.hash));
        Mapped::open(&self.write_file(fill, name)?).ok()
    }

    /// What [`Checkpoints::write_mapped`] wrote, if it is still whole.
    pub(crate) fn map(&self, hash: ContentHash) -> Option<Mapped> {
        let paths = (self.folders()).map(|it| it.join(format!("{hash}.{MAPPED_EXTENSION}")));
        (paths.flat_map(|it| Mapped::open(&it))).find(|it| it.hash == hash)
    }

    /// A torn file fails its checksum, so nothing is synced.
    fn write_file(
        &self,
        fill: impl FnOnce(&mut Out<'_>) -> io::Result<()>,
        name: impl FnOnce(&Path) -> io::Result<String>,
    ) -> Option<PathBuf> {
        let folder = self.own.as_ref()?;
        let written = fs::create_dir_all(folder).and_then(|()| {
            let suffix = format!(".{DRAFT_EXTENSION}");
            let mut drafts = tempfile::Builder::new();
            let draft = (drafts.suffix(&suffix)).make_in(folder, |path| File::create_new(path))?;
            let mut out = BufWriter::new(draft.as_file());
            fill(&mut out).and_then(|()| out.flush())?;
            drop(out);
            let draft = draft.into_temp_path();
            let path = folder.join(name(&draft)?);
            files::rename(&draft, &path).map(|()| path)
        });
        (written.inspect_err(|error| tracing::debug!(%error, "a checkpoint was not saved"))).ok()
    }

    pub(crate) fn remove_if(&self, is_unused: impl Fn(&str) -> bool) {
        let files = self.own.iter().flat_map(fs::read_dir).flatten().flatten();
        for file in files.filter(|it| it.file_name().to_str().is_some_and(&is_unused)) {
            _ = fs::remove_file(file.path());
        }
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        _ = (self.own.as_ref()).map(|folder| files::rename(folder.join(from), folder.join(to)));
    }
}
