//! What a command reads, and so must not write over.

use std::path::{Path, PathBuf};

use openacre::worldpart::file_names;
use openacre::{Shard, World, live};
use openacre_files as files;
use openacre_mesh_core::{Scene, formats};

use super::Outcome;
use super::terminal::warn;

pub(super) fn protect_world(folder: &Path) {
    for entry in file_names::WORLD
        .into_iter()
        .chain([Shard::FILE_NAME, live::Settings::OWN_JOURNAL])
    {
        files::protect(&folder.join(entry));
    }
}

pub(super) fn open_world(folder: &Path) -> Result<World, openacre::worldpart::WorldError> {
    protect_world(folder);
    World::open(folder)
}

/// The flag of the commands that read models.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct AssetFolders {
    /// Let models take textures, material libraries and buffers from this folder too; may be repeated
    #[arg(long = "asset-folder", value_name = "DIR", global = true)]
    asset_folders: Vec<PathBuf>,
}

impl AssetFolders {
    pub(super) fn settings(&self) -> formats::Settings {
        let mut settings = formats::Settings::default();
        settings
            .asset_folders
            .extend_from_slice(&self.asset_folders);
        settings
    }
}

/// Reads a model, and shows its warnings.
pub(super) fn read_scene(path: &Path, settings: &formats::Settings) -> Outcome<Scene> {
    let scene = formats::read_with(path, settings)?;
    warn(&scene.warnings);
    Ok(scene)
}
