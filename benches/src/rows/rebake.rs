//! A whole bake of a real world from an empty cache, against later bakes of it and against the first release.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use openacre::{BakeSettings, Baked, CacheLocation, MemoryStorage, WorldSource};
use tempfile::TempDir;

use crate::{Sides, time, worlds};

/// A bake's output and its cache, both empty at first.
struct Workspace {
    world: PathBuf,
    folder: TempDir,
}

impl Workspace {
    fn new(world: PathBuf) -> Self {
        let folder = worlds::scratch_folder();
        Self { world, folder }
    }

    /// With `red`, the first paint layer that has no texture gets that much of it.
    fn source(&self, red: Option<f32>) -> WorldSource {
        let mut source = WorldSource::read(&self.world).unwrap();
        if let Some(red) = red {
            let layers = &source.terrain.as_ref().unwrap().paint;
            let mut materials = source.materials.iter_mut();
            let plain = materials.find(|it| {
                it.color_texture.is_none() && layers.iter().any(|layer| layer.name == it.name)
            });
            plain.expect("a paint layer has a plain colour").color[0] = red;
        }
        source
    }

    fn bake(&self, red: Option<f32>) -> Baked {
        let mut settings = BakeSettings::default();
        settings.threads = 1;
        settings.cache = CacheLocation::Folder(self.folder.path().join("cache"));
        openacre::bake(&self.source(red), self.folder.path().join("out"), &settings).unwrap()
    }

    /// Checks a bake against one with no cache and no earlier cells.
    fn check(&self, red: Option<f32>) {
        let (source, storage) = (self.source(red), MemoryStorage::default());
        let fresh = openacre::bake_in_memory(&source, &storage, &BakeSettings::default());
        assert_eq!(self.bake(red).world.hash(), fresh.unwrap().world.hash());
    }
}

/// `again` times one more bake in a workspace that has had one. There are no sides without the world.
fn against_whole(
    red: Option<f32>,
    mut again: impl FnMut(&Workspace) -> Duration + 'static,
) -> Vec<Sides> {
    let Some(world) = worlds::own_world_file() else {
        return Vec::new();
    };
    let warm = Workspace::new(world.clone());
    warm.bake(None);
    warm.check(red);
    let whole = move || {
        let empty = Workspace::new(world.clone());
        time(|| empty.bake(None))
    };
    vec![Sides::new(whole, move || again(&warm))]
}

pub(super) fn unchanged() -> Vec<Sides> {
    against_whole(None, |warm| time(|| assert_eq!(warm.bake(None).rebuilt, 0)))
}

pub(super) fn recolour() -> Vec<Sides> {
    // Each round has a colour that no bake has seen.
    let mut red = 1.0;
    against_whole(Some(red), move |warm| {
        red *= 0.99;
        time(|| assert!(warm.bake(Some(red)).rebuilt > 0))
    })
}

/// `OPENACRE_RELEASED` names the `openacre` of release 0.1.0, which makes no LODs, impostors or GPU textures.
pub(super) fn against_release() -> Vec<Sides> {
    let (Some(world), Some(program)) = (
        worlds::own_world_file(),
        std::env::var_os("OPENACRE_RELEASED"),
    ) else {
        eprintln!("warning: bake.harbour needs OPENACRE_WORLD and OPENACRE_RELEASED");
        return Vec::new();
    };
    let own = world.clone();
    let released = move || {
        let (folder, mut bake) = (worlds::scratch_folder(), Command::new(&program));
        bake.arg("bake")
            .arg(&world)
            .args(["--threads", "1", "-o"])
            .arg(folder.path().join("out"));
        time(|| assert!(bake.output().unwrap().status.success()))
    };
    let ours = move || {
        let empty = Workspace::new(own.clone());
        time(|| assert!(empty.bake(None).rebuilt > 0))
    };
    vec![Sides::new(released, ours)]
}
