//! The cell container, and every section's and asset's view, put to work.

#![no_main]

use std::hint::black_box;

use openacre_foliage::grass::{Lawn, Meadow};
use openacre_foliage::stored::{FoliageView, GrassView, TrunksView};
use openacre_foliage::{Camera, Draws};
use openacre_fuzz::golden;
use openacre_mesh_core::Mesh;
use openacre_mesh_core::stored::{
    CollisionView, ImpostorsView, MaterialsView, MeshView, PropsView, ShapesView, TerrainView,
};
use openacre_worldpart::{
    Blob, Bounds, CellBuilder, CellKey, CellView, Channel, Channels, ContentHash, EntitiesView,
    Entity, NameId, select_channels, unpack,
};

openacre_fuzz::target!(seeds, run);

const TERRAIN: &[u8] = golden!("sections/tests/golden/terrain.bin");
const GRASS: &[u8] = golden!("foliage/tests/suite/golden/grass-v1.bin");
const FORMS: [&[u8]; 10] = [
    TERRAIN,
    GRASS,
    golden!("sections/tests/golden/collision.bin"),
    golden!("mesh-core/tests/mesh/golden/editable-mesh.bin"),
    golden!("sections/tests/golden/materials.bin"),
    golden!("sections/tests/golden/mesh.bin"),
    golden!("sections/tests/golden/props.bin"),
    golden!("sections/tests/golden/shapes.bin"),
    golden!("foliage/tests/suite/golden/foliage-v1.bin"),
    golden!("foliage/tests/suite/golden/trunks-v1.bin"),
];

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = FORMS.map(<[u8]>::to_vec).to_vec();
    let (min, max) = ([0.0; 3], [64.0; 3]);
    for compressed in [Channels::NONE, Channels::ALL] {
        let key = CellKey::new(NameId::of("near"), 0, 0);
        let mut cell = CellBuilder::new(key, min, Bounds { min, max });
        let ramp = (0..99u32).flat_map(u32::to_le_bytes).collect();
        cell.compress(compressed)
            .section(TerrainView::TAG, 1, Channel::RENDER, TERRAIN.to_vec())
            .section(GrassView::TAG, 1, Channel::RENDER, GRASS.to_vec())
            .section(*b"ramp", 1, Channel::COLLISION, ramp)
            .entities(&[Entity::new("spawn", "début", [1.0; 3])]);
        seeds.push(cell.finish().unwrap().bytes().to_vec());
    }
    seeds
}

/// Puts right the cell's length and its channels' checksums, at the places that docs/cell-format.md gives.
fn reseal(cell: &mut [u8]) -> Option<()> {
    let word = |cell: &[u8], at| Some(u32::from_le_bytes(*cell.get(at..)?.first_chunk()?) as usize);
    let length = (cell.len() as u32).to_le_bytes();
    cell.get_mut(8..12)?.copy_from_slice(&length);
    let table = 128 + 40 * word(cell, 12)?;
    for record in (table..).step_by(28).take(word(cell, 16)?) {
        let channel = cell.get(word(cell, record + 4)?..)?;
        let checksum = ContentHash::of(channel.get(..word(cell, record + 8)?)?).to_bytes();
        cell.get_mut(record + 12..record + 28)?
            .copy_from_slice(&checksum);
    }
    Some(())
}

fn run(input: &[u8]) -> Option<()> {
    let mut bytes = input.to_vec();
    if !bytes.starts_with(b"OACL") {
        use_form(&Blob::from(bytes), [0.0; 3]);
        return Some(());
    }
    reseal(&mut bytes);
    let stored = Blob::from(bytes);
    if let Ok(part) = select_channels(&stored, Channel::RENDER.into()) {
        _ = unpack(part, Channels::ALL);
    }
    let unpacked = unpack(stored, Channels::ALL).ok()?;
    let cell = CellView::new(&unpacked).expect("it was unpacked");
    _ = black_box((cell.verify_channels(), cell.channels()));
    cell.sections()
        .for_each(|section| use_form(section.bytes, cell.origin()));
    read_all(EntitiesView::of(&cell).ok()?.iter());
    Some(())
}

fn read_all<T>(items: impl Iterator<Item = T>) {
    items.for_each(|item| drop(black_box(item)));
}

/// Each view knows its own form by the first four bytes.
fn use_form(bytes: &[u8], origin: [f64; 3]) {
    let camera = Camera::looking_at([1.0, 2.0, 1.0], [20.0, 0.0, 20.0], 90.0, 1.5);
    if let Ok(terrain) = TerrainView::open(bytes) {
        read_all(terrain.normals().zip(terrain.surface_uvs(terrain.base())));
        read_all(terrain.triangles().flatten().map(|it| terrain.position(it)));
        read_all(
            terrain
                .positions()
                .map(|[x, _, z]| terrain.height_at(x + 0.1, z)),
        );
        read_all(
            terrain
                .layers()
                .flatten()
                .map(|it| terrain.weights(it.name)),
        );
    }
    if let Ok(props) = PropsView::open(bytes) {
        read_all(
            props
                .iter()
                .flatten()
                .map(|it| it.transform_point([1.0; 3])),
        );
    }
    if let Ok(materials) = MaterialsView::open(bytes) {
        read_all(
            materials
                .iter()
                .flatten()
                .map(|it| openacre_mesh_core::Material::from_entry(&it, |_| Ok::<_, ()>(0))),
        );
    }
    if let Ok(mesh) = MeshView::open(bytes)
        && mesh.check_indices().is_ok()
    {
        let parts = (0..mesh.parts().len()).map(|slot| mesh.part_triangles(slot).unwrap());
        read_all(
            parts
                .flatten()
                .flatten()
                .map(|&it| mesh.positions()[it as usize]),
        );
        read_all(mesh.uv_sets());
    }
    if let Ok(collision) = CollisionView::open(bytes) {
        read_all(collision.bodies());
        read_all(
            [0, 1, usize::MAX]
                .iter()
                .map(|&at| collision.is_hole(0, at)),
        );
    }
    if let Ok(shapes) = ShapesView::open(bytes) {
        for shape in shapes.iter().flatten() {
            read_all(
                shape
                    .triangles
                    .iter()
                    .flatten()
                    .map(|&it| shape.points[it as usize]),
            );
        }
    }
    if let Ok(mesh) = Mesh::from_bytes(bytes) {
        _ = black_box((mesh.to_indexed(), mesh.to_bytes()));
    }
    for entry in ImpostorsView::open(bytes)
        .iter()
        .flat_map(|it| it.iter())
        .flatten()
    {
        black_box(
            entry
                .impostor
                .frame(entry.impostor.nearest_frame([1.0, 2.0, 3.0])),
        );
    }
    if let Ok(foliage) = FoliageView::open(bytes) {
        for batch in foliage.batches().flatten() {
            read_all(batch.appearance().lods());
            assert_eq!(batch.instances(origin).len(), batch.len());
            batch.cull(origin, &camera, &mut Draws::default());
        }
    }
    if let Ok(grass) = GrassView::open(bytes) {
        let (ground, mut meadow) = (Blob::from(TERRAIN.to_vec()), Meadow::default());
        let terrain = TerrainView::open(&ground).unwrap();
        let lawn = Lawn::new(0, origin, grass, terrain);
        _ = meadow.update(&camera, &[lawn], 0);
        meadow.cull(&lawn, 0, &camera, &mut Draws::default());
    }
    _ = black_box(TrunksView::open(bytes));
}
