//! Point clouds from and to other programs, and layer files. A format follows its file's extension.
//!
//! | Extension | Read | Written |
//! |---|---|---|
//! | `.geo` | Houdini's JSON geometry, with its instancing attributes and packed primitives | The same |
//! | `.bgeo` | Its binary form | |
//! | `.bgeo.sc`, `.geo.sc` | Either, compressed; with the feature `blosc` | |
//! | `.csv`, `.tsv`, `.txt` | Columns named as those attributes, or Unreal's | `id,type,x,y,z,qx,qy,qz,qw,sx,sy,sz` |
//! | `.ply` | Vertex properties named as those columns | |
//! | `.gltf`, `.glb` | Each node or GPU instance that has a mesh | `EXT_mesh_gpu_instancing` |

mod attributes;
mod column;
mod csv;
mod gltf;
mod gltf_ids;
mod houdini;
mod layer_file;
mod ply;
mod unreal;

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

pub use openacre_files::table::DecimalMark;
use openacre_files::{decode_text, open_ordinary, write_whole};

pub use layer_file::{layer_from_text, layer_to_text, read_layer, write_layer};

use crate::{Error, ErrorKind, Id, Instance};

/// The most points that are read from one file.
pub const MAX_POINTS: usize = 20_000_000;
const MAX_FILE_BYTES: u64 = 2 << 30;

/// The plants of one file, in its order.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Points {
    /// The names that `species` counts in. A point with no type has an empty name.
    pub types: Vec<String>,
    /// No two have one id. Ids come from the file if it has them, and otherwise from type and place.
    pub instances: Vec<Instance>,
    /// What was left out or approximated. Each names its file.
    pub warnings: Vec<String>,
    /// Whether ids were given as ours, and so name plants that other files and layers may have too.
    /// Otherwise they were all made up in reading.
    pub has_own_ids: bool,
    /// If the file's name ends in a version, the id that release 0.1.0 gave each plant, and its id now.
    pub former_ids: Vec<(Id, Id)>,
}

impl Points {
    /// Plants whose `species` are places in `types`.
    pub fn new(types: Vec<String>, instances: Vec<Instance>) -> Self {
        Self {
            types,
            instances,
            warnings: Vec::new(),
            has_own_ids: true,
            former_ids: Vec::new(),
        }
    }

    fn type_of(&self, instance: &Instance) -> &str {
        self.types
            .get(instance.species as usize)
            .map_or("", String::as_str)
    }
}

/// Axes and units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Deserialize),
    serde(rename_all = "lowercase")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Space {
    /// Right-handed, +Y up, in metres, as here and in glTF.
    #[default]
    Houdini,
    /// Left-handed, +Z up, in centimetres. Y and Z trade places, as in Houdini Engine.
    Unreal,
}

/// How to read points.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The file's axes and units. glTF has its own, whatever this says.
    pub space: Space,
    /// The attribute or column that holds the type. Default: the first of `unreal_instance`,
    /// `unity_instance`, `instance`, `instancefile`, `type`, `species`, `mesh`, `name` and `path`.
    pub type_attribute: Option<String>,
    /// A CSV file's decimal mark. Default: what its numbers show.
    pub decimal: Option<DecimalMark>,
    /// Whether a CSV file may leave out the height's column, or its cells, as for points that are to
    /// be set on the ground. The height is y, or z in Unreal's space, and is then 0. Default false.
    pub optional_height: bool,
}

fn extension_of(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// The name without its extension. `trees.bgeo.sc` is `trees`, so that compressing a file changes no id.
fn stem_of(path: &Path) -> Cow<'_, str> {
    let mut stem = path.file_stem().unwrap_or_default();
    if path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("sc"))
    {
        stem = Path::new(stem).file_stem().unwrap_or_default();
    }
    stem.to_string_lossy()
}

/// `wood_v002` is `wood`, so that the next version of a file changes no id.
fn without_version(stem: &str) -> &str {
    let rest = stem.trim_end_matches(|it: char| it.is_ascii_digit());
    let name = rest.strip_suffix(['v', 'V']).filter(|_| rest != stem);
    (name.and_then(|it| it.strip_suffix(['_', '.', '-', ' ']))).unwrap_or(stem)
}

fn io_error(action: &str, path: &Path, cause: &std::io::Error) -> Error {
    let error = Error::new("", format!("cannot {action} the file: {cause}"));
    error.of_kind(ErrorKind::Io(cause.kind())).in_file(path)
}

fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let failed = |cause| io_error("read", path, &cause);
    let (mut file, mut bytes) = (open_ordinary(path).map_err(failed)?, Vec::new());
    if file.metadata().map_err(failed)?.len() > MAX_FILE_BYTES {
        return Err(Error::new("", "the file is larger than the limit of 2 GiB")
            .of_kind(ErrorKind::TooLarge)
            .in_file(path));
    }
    file.read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

fn write_file(path: &Path, text: &str) -> Result<(), Error> {
    write_whole(path, text.as_bytes()).map_err(|cause| io_error("write", path, &cause))
}

/// Reads a point cloud.
///
/// # Errors
/// If the file cannot be read, or [`read_bytes`] refuses it.
pub fn read(path: impl AsRef<Path>, settings: &Settings) -> Result<Points, Error> {
    let path = path.as_ref();
    read_bytes(path, &read_file(path)?, settings)
}

/// Reads a point cloud from memory. `name` gives the format, is what errors call the file, and is
/// where a glTF's buffers are looked for.
///
/// # Errors
/// If the format is unknown, or the contents are malformed or pass a limit.
pub fn read_bytes(
    name: impl AsRef<Path>,
    bytes: &[u8],
    settings: &Settings,
) -> Result<Points, Error> {
    let name = name.as_ref();
    let _span = tracing::debug_span!("read_points", file = %name.display()).entered();
    let mut cloud = attributes::Cloud::new(name, settings);
    let read = match extension_of(name).as_str() {
        "geo" | "bgeo" | "json" | "bjson" | "sc" | "bgeosc" | "geosc" => {
            houdini::read(bytes, &mut cloud)
        }
        "csv" | "tsv" | "txt" => csv::read(&decode_text(bytes), &mut cloud),
        "ply" => ply::read(bytes, &mut cloud),
        "gltf" | "glb" => gltf::read(bytes, &mut cloud),
        "gz" | "bgeogz" | "geogz" | "lzma" | "bz2" => Err(houdini::compressed()),
        _ => Err(Error::new(
            "",
            "not a known format of points; use .geo, .bgeo, .bgeo.sc, .csv, .ply, .gltf or .glb",
        )
        .of_kind(ErrorKind::Unsupported)),
    };
    read.map_err(|error| error.in_file(name))?;
    Ok(cloud.finish())
}

/// Writes a point cloud, whole or not at all. In glTF each type is a small marker; for real models,
/// use [`Points::add_to`].
///
/// # Errors
/// If a pose is not valid, the format is not one that is written, or the file cannot be written.
pub fn write(points: &Points, path: impl AsRef<Path>) -> Result<(), Error> {
    let path = path.as_ref();
    points
        .instances
        .iter()
        .try_for_each(crate::layers::check_pose)
        .map_err(|error| error.in_file(path))?;
    match extension_of(path).as_str() {
        "geo" => write_file(path, &houdini::write(points)),
        "csv" => write_file(path, &csv::write(points)),
        "gltf" | "glb" => gltf::write(points, path),
        _ => Err(
            Error::new("", "points are written as .csv, .geo, .gltf or .glb")
                .of_kind(ErrorKind::Unsupported)
                .in_file(path),
        ),
    }
}
