//! FBX, binary and text, parsed by ufbx.
//!
//! Meshes and nodes are both converted to our axes and to metres, so that no root node is left to do it.

mod materials;
mod meshes;
mod nodes;
mod space;

use ufbx::{
    AllocatorOpts, ErrorType, FileFormat, IndexErrorHandling, LoadOpts, Progress, ProgressCb,
    ProgressResult, SceneRoot,
};

use super::side_files::SideFiles;
use crate::{Error, Scene};

/// Arrays are deflated, so a small file could ask for any amount of memory. The parser may use this many
/// bytes, and so many more for each byte of the file, and as many again for its result.
const FREE_BYTES: usize = 32 << 20;
const BYTES_PER_BYTE: usize = 256;
/// How finely an error is placed, in bytes.
const PROGRESS_STEP: u64 = 256;
const BINARY_SIGNATURE: &[u8] = b"Kaydara FBX Binary";

pub(super) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let source = parse(bytes)?;
    let scene = nodes::read(&source, bytes.len(), sides)?;
    // A file may end after any of its sections, and the one that places the meshes comes last.
    let is_placed = source
        .meshes
        .iter()
        .any(|mesh| !mesh.element.instances.is_empty());
    if scene.nodes.is_empty() || !is_placed && !source.meshes.is_empty() {
        return Err(Error::invalid(
            "it has no nodes, or none that places its meshes; it may be cut short",
        ));
    }
    for (count, warning) in [
        (source.anim_curves.len(), "animations are left out"),
        (
            source.cameras.len() + source.lights.len(),
            "cameras and lights are left out",
        ),
        (
            source.nurbs_surfaces.len() + source.nurbs_curves.len() + source.line_curves.len(),
            "curves and free-form surfaces are left out",
        ),
        (
            source.skin_deformers.len() + source.blend_deformers.len(),
            "skins and morph targets are left out; meshes keep the pose that they were saved in",
        ),
    ] {
        if count > 0 {
            sides.warn(warning);
        }
    }
    Ok(scene)
}

fn parse(bytes: &[u8]) -> Result<SceneRoot, Error> {
    if bytes.is_empty() {
        return Err(Error::invalid("the file is empty"));
    }
    if !bytes.starts_with(BINARY_SIGNATURE) {
        check_text(bytes)?;
    }
    let allocator = || AllocatorOpts {
        memory_limit: bytes
            .len()
            .saturating_mul(BYTES_PER_BYTE)
            .saturating_add(FREE_BYTES),
        ..AllocatorOpts::default()
    };
    let mut reached = 0;
    let mut note_progress = |progress: &Progress| {
        reached = progress.bytes_read;
        ProgressResult::Continue
    };
    let options = LoadOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        // Left to guess, it would also read OBJ, and go looking for its side files.
        file_format: FileFormat::Fbx,
        ignore_animation: true,
        skip_mesh_parts: true,
        clean_skin_weights: true,
        use_blender_pbr_material: true,
        // Maya marks a corner that has no UV with an index of -1.
        index_error_handling: IndexErrorHandling::NoIndex,
        progress_cb: ProgressCb::Mut(&mut note_progress),
        progress_interval_hint: PROGRESS_STEP,
        ..LoadOpts::default()
    };
    ufbx::load_memory(bytes, options).map_err(|cause| {
        let error = match cause.type_ {
            ErrorType::MemoryLimit => {
                Error::too_large("the file describes far more data than it holds")
            }
            ErrorType::OutOfMemory => Error::too_large("there is not enough memory to read it"),
            ErrorType::TruncatedFile => Error::invalid("the FBX is cut short"),
            ErrorType::UnsupportedVersion => Error::unsupported("this version of FBX is not read"),
            ErrorType::Unknown => Error::invalid("the FBX is damaged or cut short"),
            _ => Error::invalid(format!("not a readable FBX: {}", cause.description)),
        };
        error.within(format_args!("near byte {reached}"))
    })
}

/// The parser takes the end of a text for the end of every block that is open.
fn check_text(bytes: &[u8]) -> Result<(), Error> {
    let (mut depth, mut lines) = (0i64, 0);
    for line in bytes.split(|&byte| byte == b'\n') {
        let mut is_quoted = false;
        for &byte in line {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b';' => break,
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
        }
        lines += 1;
    }
    if memchr::memmem::find(bytes, b"Objects:").is_none() {
        Err(Error::invalid(
            "it is neither a binary FBX nor a text one with `Objects`",
        ))
    } else if depth > 0 {
        Err(Error::invalid("the FBX is cut short: a `{` is not closed").at_line(lines))
    } else {
        Ok(())
    }
}
