//! A cell's terrain: an opaque mesh, and a blended one over it for each paint layer. That needs no shader of
//! our own, and takes any number of layers.

use bevy::light::NotShadowCaster;
use bevy::mesh::VertexAttributeValues;
use bevy::prelude::*;
use openacre_client::drawing::DrawList;
use openacre_client::stored::{PaintLayer, Surface, TerrainView};
use openacre_client::{Cell, ContentHash};

use crate::Ground;
use crate::cells::Cells;
use crate::library::Library;
use crate::loading::Fault;
use crate::meshes::{narrowest, triangle_list};

/// Each takes an upload of all the cell's ground.
const MOST_CHANGES_A_FRAME: usize = 4;

/// Names the triangles that a cell's ground has now.
#[derive(Component, PartialEq)]
struct Triangles(ContentHash);

/// Gives the ground in view the triangles that its distance needs, the nearest first.
pub(crate) fn follow(world: &mut World, list: &DrawList, cells: &Cells) {
    let stale = list.ground().filter_map(|ground| {
        let root = world
            .get_entity(*cells.roots.get(&ground.cell.hash())?)
            .ok()?;
        let parts = root
            .get::<Children>()?
            .iter()
            .map_while(|it| world.get::<Mesh3d>(it));
        let is_stale = root.get() != Some(&Triangles(ground.id));
        is_stale.then(|| (ground, root.id(), Vec::from_iter(parts.map(|it| it.id()))))
    });
    for (ground, root, parts) in Vec::from_iter(stale.take(MOST_CHANGES_A_FRAME)) {
        world.entity_mut(root).insert(Triangles(ground.id));
        let mut meshes = world.resource_mut::<Assets<Mesh>>();
        for part in parts {
            if let Some(mut mesh) = meshes.get_mut(part) {
                set_triangles(&mut mesh, ground.triangles.iter().copied());
            }
        }
    }
}

/// A layer has only those that it shows on.
fn set_triangles(mesh: &mut Mesh, triangles: impl Iterator<Item = [u32; 3]>) {
    let shows = |corners: &[u32; 3]| match mesh.attribute(Mesh::ATTRIBUTE_COLOR) {
        Some(VertexAttributeValues::Float32x4(colors)) => {
            corners.iter().any(|&it| colors[it as usize][3] > 0.0)
        }
        _ => true,
    };
    let indices = narrowest(
        triangles.filter(shows).flatten().collect(),
        mesh.count_vertices(),
    );
    mesh.insert_indices(indices);
}

pub(crate) fn spawn(
    world: &mut World,
    library: &mut Library,
    cell: &Cell,
    root: Entity,
) -> Result<(), Fault> {
    let Some(terrain) = cell.drawing()?.terrain else {
        return Ok(());
    };
    let layers = terrain.layers().collect::<Result<Vec<_>, _>>()?;
    for place in [None].into_iter().chain((0..layers.len()).map(Some)) {
        let layer = place.map(|place| &layers[place]);
        let (surface, source) = (layer.map_or(terrain.base(), |it| it.surface), cell.clone());
        let material =
            library.material(world, cell, surface.material, place.map(|it| it as u32))?;
        let mesh = library.make_mesh(world, cell.hash(), move || {
            let terrain = source
                .drawing()
                .ok()
                .and_then(|it| it.terrain)
                .expect("it opened above");
            let layers: Vec<_> = terrain.layers().flatten().collect();
            mesh_of(
                &terrain,
                surface,
                place.map(|place| coverage(&layers[place..])),
            )
        });
        let ground = Ground {
            layer: layer.map(|it| it.name.to_owned()),
        };
        let mut entity = world.spawn((
            ground,
            Mesh3d(mesh),
            MeshMaterial3d(material),
            ChildOf(root),
        ));
        if layer.is_some() {
            entity.insert(NotShadowCaster);
        }
    }
    Ok(())
}

/// The alpha that leaves the first layer with its weight, once the others have been blended over it.
fn coverage(layers: &[PaintLayer<'_>]) -> Vec<f32> {
    let alpha = |(vertex, &weight): (usize, &u8)| {
        let above: f32 = layers[1..]
            .iter()
            .map(|it| f32::from(it.weights[vertex]))
            .sum();
        (f32::from(weight) / (255.0 - above).max(1.0)).min(1.0)
    };
    layers[0].weights.iter().enumerate().map(alpha).collect()
}

/// A layer keeps every vertex, so that all have one centre, and Bevy sorts them by their bias alone.
fn mesh_of(terrain: &TerrainView<'_>, surface: Surface, alpha: Option<Vec<f32>>) -> Mesh {
    let tangent = |normal| {
        Vec3::X
            .reject_from_normalized(Vec3::from(normal))
            .normalize_or(Vec3::Z)
            .extend(1.0)
    };
    let mut mesh = triangle_list(terrain.positions().collect(), Vec::new())
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, Vec::from_iter(terrain.normals()))
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_TANGENT,
            Vec::from_iter(terrain.normals().map(tangent)),
        )
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_UV_0,
            Vec::from_iter(terrain.surface_uvs(surface)),
        );
    if let Some(alpha) = alpha {
        let colors: Vec<_> = alpha
            .into_iter()
            .map(|alpha| [1.0, 1.0, 1.0, alpha])
            .collect();
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, colors);
    }
    set_triangles(&mut mesh, terrain.triangles());
    mesh
}
