//! Exports what a client at rest draws round an eye: its own choice of cells, LODs, impostors and mips.

use glam::{DMat4, DVec3, Mat4, Vec3};
use openacre_baker::assets::indexed_mesh_of;
use openacre_baker::cell::BakedCell;
use openacre_client::Client;
use openacre_client::drawing::{Camera, Draw, DrawList, Ground, Kind, Shape};
use openacre_mesh_core::stored::Impostor;
use openacre_mesh_core::{Attribute, IndexedMesh, Material, Node, matrix};
use rustc_hash::FxHashMap;

use super::props::{Props, unit_box};
use super::terrain::Tile;
use super::{Draft, Region, Settings, images};
use crate::Error;
use crate::resting::client_at;

pub(super) fn add(
    camera: &Camera,
    settings: &Settings,
    draft: &mut Draft<'_>,
) -> Result<(), Error> {
    let client = client_at(draft.world, camera.eye, settings.range_scale, &[])?;
    let mut list = DrawList::default();
    list.settings.tufts_per_update = if settings.grass { usize::MAX } else { 0 };
    (list.update(&client, camera, 0.0)).map_err(|it| Error::cell(it.cell, it.cause))?;
    let region = Region::new(settings.region);
    let mut draws: Vec<_> = list.draws().collect();
    draws.sort_by_key(|it| it.id);
    for draw in draws {
        let is_wanted = match draw.kind {
            Kind::Prop => settings.props && !matches!(draw.shape, Shape::Engine(_)),
            _ => settings.foliage,
        };
        if is_wanted {
            add_draw(&draw, &client, camera.eye.into(), &region, draft)?;
        }
    }
    // A draw has only the name of an engine's asset, and its cell has the stand-in.
    let mut cells = Vec::from_iter(client.active_cells().filter(|_| settings.props));
    cells.sort_by_key(|it| it.id());
    let mut stand_ins = Props::of_engine_assets();
    for cell in cells {
        let cell = BakedCell::new(cell.id().to_owned(), cell.data().clone())?;
        stand_ins.add(&cell, &region, draft)?;
    }
    let mut tiles = Vec::new();
    for Ground {
        cell, triangles, ..
    } in list.ground().filter(|_| settings.terrain)
    {
        let cell = BakedCell::new(cell.id().to_owned(), cell.data().clone())?;
        tiles.extend(Tile::crop(cell, Some(triangles.to_vec()), &region, draft)?);
    }
    super::terrain::add(&tiles, draft)
}

fn add_draw(
    draw: &Draw<'_>,
    client: &Client,
    eye: DVec3,
    region: &Region,
    draft: &mut Draft<'_>,
) -> Result<(), Error> {
    let failed = |cause: &dyn std::fmt::Display| Error::cell(format_args!("near {eye}"), cause);
    let mut materials = Vec::new();
    for number in 0..draw.materials.len() as u32 {
        let entry = draw.materials.get(number).map_err(|it| failed(&it))?;
        let material = Material::from_entry(&entry, |hash| {
            draft.image(hash, || {
                let held = client.levels_of(hash).last().or(client.asset(hash));
                let held = held.ok_or_else(|| failed(&"an image is not listed"))?;
                images::file_of(held.data()).map_err(|it| failed(&it))
            })
        })?;
        materials.push(draft.add_material(material));
    }
    let (mut meshes, mut group) = (FxHashMap::default(), None);
    for instance in draw.instances {
        let [a, b, c] = instance.rows;
        let from_eye = Mat4::from_cols_array_2d(&[a, b, c, [0.0, 0.0, 0.0, 1.0]]).transpose();
        let transform = DMat4::from_translation(eye) * from_eye.as_dmat4();
        if !region.holds(
            transform
                .transform_point3(Vec3::from(draw.root).as_dvec3())
                .into(),
        ) {
            continue;
        }
        let frame = match draw.shape {
            Shape::Impostor(it) => it.nearest_frame(from_eye.inverse().w_axis.truncate().into()),
            _ => [0; 2],
        };
        if let std::collections::hash_map::Entry::Vacant(vacant) = meshes.entry(frame) {
            let mut mesh = match draw.shape {
                Shape::Mesh(asset) => {
                    indexed_mesh_of(asset.data(), &materials).map_err(|it| failed(&it))?
                }
                Shape::Impostor(impostor) => quad(&impostor, frame, materials[0]),
                Shape::Engine(_) => plant_box(draw, materials.first().copied()),
            };
            draw.name.clone_into(&mut mesh.name);
            vacant.insert(draft.scene.meshes.len());
            draft.scene.meshes.push(mesh);
        }
        draft.count(draft.scene.meshes[meshes[&frame]].triangles.len())?;
        let mut node = Node::default();
        node.parent = Some(*group.get_or_insert_with(|| {
            draw.name.clone_into(&mut node.name);
            draft.scene.add_node(std::mem::take(&mut node))
        }));
        (node.mesh, node.local) = (Some(meshes[&frame]), transform.to_cols_array_2d());
        draft.scene.add_node(node);
    }
    Ok(())
}

/// Stands for a plant that only the engine has.
fn plant_box(draw: &Draw<'_>, material: Option<u32>) -> IndexedMesh {
    let size = DVec3::new(0.5, 1.0, 0.5) * f64::from(draw.height);
    let corner = Vec3::from(draw.root).as_dvec3() - size.with_y(0.0) / 2.0;
    let mut mesh = unit_box(material);
    mesh.transform(&matrix::compose(
        corner.into(),
        [0.0, 0.0, 0.0, 1.0],
        size.into(),
    ));
    mesh
}

/// One frame of an atlas, where its camera saw it.
fn quad(impostor: &Impostor, place: [u32; 2], material: u32) -> IndexedMesh {
    let frame = impostor.frame(place);
    let corners = [[0, 1], [1, 1], [1, 0], [0, 0]];
    let positions = corners.map(|[column, row]| {
        let [x, y] = [column, 1 - row].map(|end| (2 * end) as f32 - 1.0);
        let across = Vec3::from(frame.right) * x + Vec3::from(frame.up) * y;
        (Vec3::from(impostor.center) + across * impostor.radius)
            .as_dvec3()
            .into()
    });
    let uvs = corners.map(|[column, row]| [frame.uvs[column][0], frame.uvs[row][1]]);
    let mut mesh = IndexedMesh::new(positions.into(), vec![[0, 1, 2], [0, 2, 3]]);
    mesh.normals = Some(Attribute::per_vertex(vec![frame.back; 4]));
    mesh.tangents = Some(Attribute::per_vertex(vec![
        Vec3::from(frame.right)
            .extend(1.0)
            .into();
        4
    ]));
    mesh.uvs = vec![Attribute::per_vertex(uvs.into())];
    mesh.materials = vec![Some(material); 2];
    mesh
}
