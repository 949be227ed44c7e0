//! OBJ, glTF, GLB, PLY and STL, in and out; and FBX, in. The format follows the file's extension, in any case.
//!
//! [`read`] and [`write()`] use the file system; [`read_bytes`] and [`encode`] do not.

mod destination;
mod faces;
#[cfg(feature = "fbx")]
mod fbx;
mod folders;
mod gltf;
mod obj;
mod output;
mod ply;
mod pool;
mod side_files;
mod stl;
mod text;

use std::io;
use std::path::Path;

use destination::Destination;
pub use folders::{Settings, read_side_file, side_file_reader};
use openacre_files::{StagedFile, check_not_input, read_ordinary, real_path};
pub use output::Encoded;
use output::Output;
pub use ply::read_ply_vertices;
pub use pool::Pool;
use side_files::SideFiles;

use crate::{Error, Image, Scene};

const LFS_POINTER: &[u8] = b"version https://git-lfs";

#[derive(Clone, Copy)]
enum Format {
    Obj,
    Gltf,
    Glb,
    Ply,
    Stl,
    Fbx,
}

impl Format {
    fn of(path: &Path) -> Result<Self, Error> {
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        match extension.as_str() {
            "obj" => Ok(Self::Obj),
            "gltf" => Ok(Self::Gltf),
            "glb" => Ok(Self::Glb),
            "ply" => Ok(Self::Ply),
            "stl" => Ok(Self::Stl),
            "fbx" => Ok(Self::Fbx),
            _ => Err(Error::unsupported(
                "not a known model format; use .gltf, .glb, .obj, .ply or .stl, or read an .fbx",
            )
            .in_file(path)),
        }
    }
}

/// Reads a model and the side files that it names, which are found by [`read_side_file`].
///
/// # Errors
/// If the file cannot be read, or [`read_bytes`] refuses it.
pub fn read(path: impl AsRef<Path>) -> Result<Scene, Error> {
    read_with(path, &Settings::default())
}

/// As [`read`], with the folders that side files may come from.
///
/// # Errors
/// As [`read`].
pub fn read_with(path: impl AsRef<Path>, settings: &Settings) -> Result<Scene, Error> {
    let path = path.as_ref();
    Format::of(path)?;
    let bytes =
        read_ordinary(path).map_err(|cause| Error::io("read the file", &cause).in_file(path))?;
    read_bytes(path, &bytes, side_file_reader(path, settings))
}

/// Reads an image file without decoding it; `None` if the extension is not that of an image.
pub fn read_image(path: &Path) -> Option<Result<Image, Error>> {
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    let known = [
        "png", "jpg", "jpeg", "webp", "tga", "bmp", "tif", "tiff", "exr",
    ];
    known.contains(&extension.as_str()).then(|| {
        let bytes = read_ordinary(path)
            .map_err(|cause| Error::io("read the file", &cause).in_file(path))?;
        Ok(Image::new(
            path.file_stem().unwrap_or_default().to_string_lossy(),
            bytes,
        ))
    })
}

/// Reads a model from memory. `name` gives the format, and is what errors call the file.
///
/// `side_file` is asked for each buffer, material library and image, by its path from the model's
/// folder, unescaped and with forward slashes. The path comes from the model, so it may be absolute
/// or hold `..`. A missing buffer is an error; any other missing file is a warning in the scene,
/// and so is a texture that is not an image.
///
/// # Errors
/// If the format is unknown, a buffer is missing, or the model is malformed, unsupported or too large.
pub fn read_bytes(
    name: impl AsRef<Path>,
    bytes: &[u8],
    mut side_file: impl FnMut(&str) -> io::Result<Vec<u8>>,
) -> Result<Scene, Error> {
    let name = name.as_ref();
    let _span = tracing::debug_span!("read_model", file = %name.display()).entered();
    let format = Format::of(name)?;
    if bytes.starts_with(LFS_POINTER) {
        return Err(
            Error::invalid("this is a Git LFS pointer, not the model; run `git lfs pull`")
                .in_file(name),
        );
    }
    let mut sides = SideFiles::new(name, &mut side_file);
    let scene = match format {
        Format::Obj => obj::read(bytes, &mut sides),
        Format::Gltf | Format::Glb => gltf::read(bytes, &mut sides),
        Format::Ply => ply::read(bytes, &mut sides),
        Format::Stl => stl::read(bytes, &mut sides),
        #[cfg(feature = "fbx")]
        Format::Fbx => fbx::read(bytes, &mut sides),
        #[cfg(not(feature = "fbx"))]
        Format::Fbx => Err(Error::needs_feature("FBX", "fbx")),
    };
    let mut scene = scene.map_err(|error| error.in_file(name))?;
    sides.finish(&mut scene);
    scene.validate().map_err(|error| error.in_file(name))?;
    Ok(scene)
}

/// Encodes a model in memory. `name` gives the format and the stem of the side files' names.
///
/// # Errors
/// If the format is not one that is written, or the scene is not valid or too large for it.
pub fn encode(scene: &Scene, name: impl AsRef<Path>) -> Result<Encoded, Error> {
    encode_as(scene, name.as_ref(), false, None)
}

/// Encodes a GLB file that refers to the pool's meshes and images, and holds the rest.
///
/// Each side file is named `FOLDER/HASH.EXTENSION`, so models that have a mesh or an image in common
/// name the same file, and one that exists need not be written again.
///
/// # Errors
/// If the scene is not valid, or is too large for GLB.
pub fn encode_pooled(scene: &Scene, name: impl AsRef<Path>, pool: &Pool) -> Result<Encoded, Error> {
    let name = name.as_ref();
    let mut output = Output::new(name, None);
    let bytes = (scene.validate()).and_then(|()| gltf::write_pooled(scene, pool, &mut output));
    Ok(output.finish(bytes.map_err(|error| error.in_file(name))?))
}

fn encode_as(
    scene: &Scene,
    name: &Path,
    instanced: bool,
    destination: Option<Destination<'_>>,
) -> Result<Encoded, Error> {
    let _span = tracing::debug_span!("encode_model", file = %name.display()).entered();
    let format = Format::of(name)?;
    let mut output = Output::new(name, destination);
    if scene.has_motion() && !matches!(format, Format::Gltf | Format::Glb) {
        output.warn("skins, morph targets and animations are left out; only glTF holds them");
    }
    let bytes = scene.validate().and_then(|()| match format {
        Format::Obj => obj::write(&scene.with_blended_glass(), &mut output),
        Format::Gltf => gltf::write_text(scene, instanced, &mut output),
        Format::Glb => gltf::write_binary(scene, instanced, &mut output),
        Format::Ply => ply::write(&scene.with_blended_glass(), &mut output),
        Format::Stl => stl::write(scene),
        Format::Fbx => Err(Error::unsupported(
            "FBX is read but not written; write .glb, .gltf, .obj, .ply or .stl",
        )),
    });
    Ok(output.finish(bytes.map_err(|error| error.in_file(name))?))
}

/// Writes a model and its side files. Returns warnings about what the format could not hold.
///
/// No file is replaced until all of them are safely on disk, and the model itself is replaced last.
/// A side file replaces only one that an earlier write of this model left, unchanged. Otherwise its
/// name gets a number, as in `gate.1.mtl`.
///
/// # Errors
/// If [`encode`] refuses the scene, or a file cannot be written.
pub fn write(scene: &Scene, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    write_as(scene, path.as_ref(), false)
}

/// As [`write()`], but in glTF a node whose children only place one mesh takes their transforms as
/// `EXT_mesh_gpu_instancing`. Those children lose their names.
///
/// # Errors
/// As [`write()`].
pub fn write_instanced(scene: &Scene, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    write_as(scene, path.as_ref(), true)
}

fn write_as(scene: &Scene, path: &Path, instanced: bool) -> Result<Vec<String>, Error> {
    let failed = |path: &Path, cause| Error::io("write the file", &cause).in_file(path);
    check_not_input(path).map_err(|cause| failed(path, cause))?;
    // The folder may be spelled through one that does not exist, where no side file would be seen.
    let folder = real_path(path.parent().unwrap_or(Path::new("")));
    let beside = folder.join(path.file_name().unwrap_or_default());
    let encoded = encode_as(scene, path, instanced, Some(Destination::new(&beside)))?;
    let sides = encoded
        .side_files
        .iter()
        .map(|(name, bytes)| (path.with_file_name(name), bytes));
    let mut staged = Vec::new();
    for (path, bytes) in sides.chain([(path.to_owned(), &encoded.bytes)]) {
        staged.push((
            StagedFile::new(&path, bytes).map_err(|cause| failed(&path, cause))?,
            path,
        ));
    }
    for (file, path) in staged {
        file.commit().map_err(|cause| failed(&path, cause))?;
    }
    Ok(encoded.warnings)
}
