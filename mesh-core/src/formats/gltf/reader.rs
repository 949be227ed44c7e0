//! Parses a glTF document, and reads its materials, meshes and nodes in turn.

use openacre_files::decode_text;

use super::buffers::Buffers;
use super::document::{Asset, Document, Opening};
use super::material_reader::read_materials;
use super::mesh_reader::read_mesh;
use super::node_reader::add_nodes;
use super::pose::Pose;
use super::{container, draco};
use crate::formats::side_files::SideFiles;
use crate::{Error, Metadata, Scene};

/// Required extensions that start like this are read, or do not change the geometry.
const HARMLESS: [&str; 21] = [
    draco::EXTENSION,
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_node_",
    "EXT_materials_",
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "MSFT_lod",
    "KHR_materials_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_physics_",
    "KHR_implicit_shapes",
    "KHR_interactivity",
    "KHR_techniques_",
    "KHR_xmp",
    "OMI_",
];

pub(in crate::formats) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let (json, chunk) = container::split(bytes)?;
    let document = parse(decode_text(json).trim_end_matches(['\0', '\x1a']))?;
    for name in &document.extensions_required {
        if !HARMLESS.iter().any(|start| name.starts_with(start)) {
            return Err(Error::unsupported(format!(
                "the file requires the extension {name}, which is not read; export it without"
            )));
        }
    }
    let buffers = Buffers::load(&document, chunk, bytes.len(), sides);
    let mut scene = Scene {
        materials: read_materials(&buffers, sides)?,
        metadata: metadata(&document),
        ..Scene::default()
    };
    for (at, mesh) in document.meshes.iter().enumerate() {
        let pose = Pose {
            weights: mesh.weights.as_deref().unwrap_or_default(),
            joints: &[],
        };
        scene.meshes.push(
            read_mesh(mesh, pose, &buffers, sides)
                .map_err(|error| error.within(format_args!("meshes[{at}]")))?,
        );
    }
    add_nodes(&mut scene, &buffers, sides)?;
    if document.extensions["KHR_materials_variants"].is_object() {
        sides.warn("material variants are left out; each mesh keeps its default material");
    }
    Ok(scene)
}

fn metadata(document: &Document) -> Metadata {
    let asset = document.asset.as_ref();
    let scene = document.scenes.get(document.scene.unwrap_or_default().0);
    let scene_name = scene.and_then(|it| it.name.as_str());
    Metadata {
        copyright: asset.and_then(|it| Some(it.copyright.as_str()?.to_owned())),
        asset_extras: asset.and_then(|it| it.extras.text()),
        file_extras: document.extras.text(),
        scene_name: scene_name.unwrap_or_default().to_owned(),
        scene_extras: scene.and_then(|it| it.extras.text()),
    }
}

fn parse(json: &str) -> Result<Document, Error> {
    let check_version = |asset: &Option<Asset>| match asset {
        None => Err(Error::invalid(
            "this is JSON, but not glTF: it has no `asset`",
        )),
        Some(Asset { version, .. })
            if version.is_null() || version.to_string().trim_matches('"').starts_with('2') =>
        {
            Ok(())
        }
        Some(Asset { version, .. }) => Err(Error::unsupported(format!(
            "glTF version {version} is not read; export it as glTF 2.0"
        ))),
    };
    match serde_json::from_str::<Document>(json) {
        Ok(document) => check_version(&document.asset).map(|()| document),
        Err(cause) => {
            // Version 1 has another shape, and saying so helps more than the first mismatch does.
            if let Ok(opening) = serde_json::from_str::<Opening>(json) {
                check_version(&opening.asset)?;
            }
            let text = cause.to_string();
            let reason = text
                .rsplit_once(" at line ")
                .map_or(text.as_str(), |(reason, _)| reason);
            let reason: String = reason.chars().take(200).collect();
            let reason = match reason.as_str() {
                _ if json.trim().is_empty() => "the file is empty".into(),
                "expected value" => {
                    "a value is needed here; JSON has no NaN and no comments".into()
                }
                _ => reason
                    .replace("expected f64", "expected a number")
                    .replace("expected f32", "expected a number"),
            };
            Err(Error::invalid(format!(
                "column {}: bad glTF JSON: {reason}",
                cause.column()
            ))
            .at_line(cause.line() as u64))
        }
    }
}
