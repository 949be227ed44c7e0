//! A bake in parts, for several machines. Each shard takes every Nth block of cells. Proxies span
//! blocks, so they are built when the shards are merged.

use std::path::Path;
use std::str::FromStr;

use openacre_files::{open_ordinary, write_whole};
use openacre_worldpart::{ContentHash, World, WorldWriter};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bake::{Baked, Edits, with_state};
use crate::cache::Cache;
use crate::error::{Error, Place};
use crate::fingerprint::Fingerprint;
use crate::hlod::{Proxies, ProxySettings};
use crate::inputs::Output;
use crate::parallel::in_order;
use crate::settings::BakeSettings;
use crate::source::WorldSource;

const VERSION: u32 = 1;
const MAX_SHARDS: u32 = 65_536;

/// One of the parts of a bake. It parses from text such as `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// The file in a shard's folder that says which part of which bake it is.
    pub const FILE_NAME: &str = "openacre.shard";

    /// Part `number` of `count`, counted from 1. `None` if there is no such part, or over 65,536.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        ((1..=count).contains(&number) && count <= MAX_SHARDS).then_some(Self { number, count })
    }

    fn takes(self, block: usize) -> bool {
        block % self.count as usize + 1 == self.number as usize
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(number, count): (&str, &str)| Self::new(number.parse().ok()?, count.parse().ok()?);
        text.split_once('/')
            .and_then(parse)
            .ok_or("expected I/N, such as 2/8, with I from 1 to N, and N at most 65536")
    }
}

/// What a shard's folder says of itself.
#[derive(Serialize, Deserialize)]
struct Label {
    version: u32,
    number: u32,
    /// The cells in the folder, so that a label from an earlier bake is not believed.
    world: ContentHash,
    whole: Whole,
}

/// What all the shards of one bake agree on.
#[derive(PartialEq, Serialize, Deserialize)]
struct Whole {
    count: u32,
    /// Covers the inputs of every shard's cells.
    inputs: ContentHash,
    props: u64,
    entities: u64,
    proxies: Vec<ProxySettings>,
}

/// Bakes one part of `source` into `folder`, for [`merge`]. A second bake of that part rebuilds only
/// what changed.
///
/// # Errors
/// As [`bake`](crate::bake()).
pub fn bake_shard(
    source: &WorldSource,
    shard: Shard,
    folder: impl AsRef<Path>,
    settings: &BakeSettings,
    edits: &impl Edits,
) -> Result<Baked, Error> {
    let folder = folder.as_ref();
    let output = Output::Folder(folder);
    with_state(source, output, settings, edits, |mut state| {
        let mut writer = state.inputs.open(output)?;
        let foliage = state.plan_foliage()?;
        let navigation = state.plan_navigation(foliage.as_ref())?;
        let contents = state.contents(foliage.as_ref(), navigation.as_ref());
        state.write_blocks(&contents, |block| shard.takes(block), &writer)?;
        let baked = state.report(writer.publish()?, foliage.as_ref(), navigation.as_ref());
        let mut print = Fingerprint::new();
        print.value(contents.fingerprint());
        let stored = serde_json::to_string(&(baked.world.grids(), baked.world.layers()));
        print.text(&stored.expect("grids and layers are plain data"));
        let whole = Whole {
            count: shard.count,
            inputs: print.finish(),
            props: baked.props,
            entities: baked.entities,
            proxies: Proxies::of(state.inputs.grids).settings,
        };
        let label = Label {
            version: VERSION,
            number: shard.number,
            world: baked.world.hash(),
            whole,
        };
        let (path, text) = (
            folder.join(Shard::FILE_NAME),
            serde_json::to_vec(&label).expect("a label is plain data"),
        );
        write_whole(&path, &text)
            .map_err(|cause| refuse(&path, format!("cannot write it: {cause}")))?;
        Ok(baked)
    })
}

fn refuse(path: &Path, message: impl std::fmt::Display) -> Error {
    Error::input(Place::file(path), message)
}

fn read(folder: &Path) -> Result<(Label, World), Error> {
    let (world, path) = (World::open(folder)?, folder.join(Shard::FILE_NAME));
    let file = open_ordinary(&path).map_err(|cause| {
        refuse(
            folder,
            format!(
                "it is no shard, or its bake has not finished: {}: {cause}",
                Shard::FILE_NAME
            ),
        )
    })?;
    let value: serde_json::Value = serde_json::from_reader(std::io::BufReader::new(file))
        .map_err(|cause| refuse(&path, cause))?;
    if value["version"] != VERSION {
        return Err(refuse(
            &path,
            format!(
                "format version {} is not supported (this build reads {VERSION})",
                value["version"]
            ),
        ));
    }
    let label = Label::deserialize(value).map_err(|cause| refuse(&path, cause))?;
    let fits = Shard::new(label.number, label.whole.count).is_some()
        && label.whole.proxies.len() == world.grids().len();
    if fits && label.world == world.hash() {
        Ok((label, world))
    } else {
        Err(refuse(
            folder,
            "its cells are not those of its last finished shard; bake it again",
        ))
    }
}

/// Joins all the shards of one bake into `folder`, which then holds the very world that
/// [`bake`](crate::bake()) gives. Every cell is checked on the way.
///
/// # Errors
/// If a shard is missing, repeated or damaged, or was baked from other inputs. `folder` then stays as it was.
pub fn merge(
    shards: &[impl AsRef<Path>],
    folder: impl AsRef<Path>,
    settings: &BakeSettings,
) -> Result<Baked, Error> {
    let (paths, folder): (Vec<_>, _) =
        (shards.iter().map(AsRef::as_ref).collect(), folder.as_ref());
    let parts = paths
        .iter()
        .map(|it| read(it))
        .collect::<Result<Vec<_>, _>>()?;
    let (Label { whole, .. }, first) = parts
        .first()
        .ok_or_else(|| refuse(folder, "no shard was given"))?;
    let mut owners = vec![None::<&Path>; whole.count as usize];
    for (&path, (label, _)) in paths.iter().zip(&parts) {
        let other = paths[0].display();
        if label.whole.count != whole.count {
            return Err(refuse(
                path,
                format!(
                    "it is one of {} shards, but {other} is one of {}",
                    label.whole.count, whole.count
                ),
            ));
        } else if label.whole != *whole {
            return Err(refuse(
                path,
                format!(
                    "it does not match {other}: they were baked from different inputs or releases"
                ),
            ));
        } else if let Some(twin) = owners[label.number as usize - 1].replace(path) {
            return Err(refuse(
                path,
                format!(
                    "it is shard {}/{}, and so is {}",
                    label.number,
                    whole.count,
                    twin.display()
                ),
            ));
        } else if folder
            .canonicalize()
            .is_ok_and(|it| path.canonicalize().ok() == Some(it))
        {
            return Err(refuse(path, "the output must not be one of the shards"));
        }
    }
    let missing: Vec<_> = (1..)
        .zip(owners)
        .filter(|(_, owner)| owner.is_none())
        .map(|(number, _)| format!("{number}/{}", whole.count))
        .collect();
    if !missing.is_empty() {
        let more = if missing.len() > 8 { " and more" } else { "" };
        return Err(refuse(
            folder,
            format!(
                "shards are missing: {}{more}",
                missing[..missing.len().min(8)].join(", ")
            ),
        ));
    }
    settings.in_pool(|| {
        let mut writer = WorldWriter::open(folder, first.grids())?;
        writer.set_layers(first.layers())?;
        let compressed = whole.proxies.iter().fold(0, |all, it| all | it.compress);
        writer.compress_assets(openacre_worldpart::Channels::from_bits(compressed));
        in_order(parts.par_iter().map(|(_, part)| writer.adopt(part)))?;
        let proxies = Proxies {
            grids: first.grids(),
            settings: whole.proxies.clone(),
        };
        let cache = Cache::named_by(settings);
        proxies.write_all(&mut writer, &cache, &|| settings.check_cancelled())?;
        let commit = writer.commit()?;
        Ok(Baked {
            world: commit.world,
            rebuilt: commit.rebuilt,
            props: whole.props,
            entities: whole.entities,
            warnings: Vec::from_iter(cache.warning()),
            files: Vec::new(),
            cache: cache.usage(),
        })
    })
}
