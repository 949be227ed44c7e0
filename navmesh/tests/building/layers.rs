//! Data layers, judged by a build of the level with the active ones made part of it.

use glam::DVec3;
use openacre_navmesh::build::{Builder, Geometry, Scratch};
use openacre_navmesh::tile::{Edge, TileData};
use openacre_navmesh::{ActiveTiles, CellTiles, NavMesh, Obstacles, Shape, Tile, TileId};

use crate::level::{Level, edge_points, route, settings, yaw};

/// Two banks with a gap between them, in one tile; and as layers 1 to 6, the two halves of a bridge, a
/// gate on the bridge, a wall, and two more walls that are past the limit.
struct Town {
    builder: Builder,
    levels: Vec<Level>,
}

impl Town {
    fn new() -> Self {
        let bank = |z: f64| Level::block([1.0, -1.0, z], [29.0, 0.0, z + 10.0]);
        let span = |z: f64| Level::block([13.0, -0.3, z], [17.0, 0.1, z + 4.5]);
        let wall = |centre: [f64; 3], degrees| {
            Level::block([-3.0, 0.0, -0.1], [3.0, 3.0, 0.1]).moved(yaw(degrees), centre)
        };
        let levels = vec![
            bank(1.0).and(bank(19.0)),
            span(10.5),
            span(15.0),
            wall([15.0, 0.0, 15.0], 0.0),
            wall([6.0, 0.0, 6.0], 20.0),
            wall([23.0, 0.0, 6.0], 35.0),
            wall([15.0, 0.0, 24.0], 0.0),
        ];
        let builder = Builder::new(&settings(|it| it.tile_size = Some(30.0))).unwrap();
        Self { builder, levels }
    }

    fn geometry(&self, layers: &[u32]) -> Geometry<'_> {
        let mut geometry = Geometry::new();
        for (level, _) in self
            .levels
            .iter()
            .zip(0..)
            .filter(|it| it.1 == 0 || layers.contains(&it.1))
        {
            geometry
                .add_triangles(&level.positions, &level.triangles)
                .unwrap();
        }
        geometry
    }

    fn whole(&self, layers: &[u32]) -> Tile {
        let (geometry, mut scratch) = (self.geometry(layers), Scratch::default());
        self.builder
            .build_tile(TileId::default(), &geometry, &mut scratch)
            .unwrap()
            .unwrap()
    }

    /// Through its stored form.
    fn cell(&self, layer: u32) -> CellTiles {
        let (tag, bytes) = if layer == 0 {
            (
                NavMesh::CELL_SECTIONS[0],
                Tile::write_list([&self.whole(&[])]),
            )
        } else {
            let (mut cell, own) = (
                CellTiles::default(),
                (&[1, 2, 3, 4, 5, 6][..], layer as usize - 1),
            );
            let geometry = |layers: &[u32]| Ok(self.geometry(layers));
            (self.builder.build_layer(
                TileId::default(),
                own,
                geometry,
                &mut Scratch::default(),
                &mut cell,
            ))
            .unwrap();
            (CellTiles::LAYER_SECTIONS[0], cell.to_bytes())
        };
        CellTiles::of_cell(0, |wanted| bytes.clone().ok().filter(|_| wanted == tag)).unwrap()
    }
}

#[test]
fn the_navmesh_follows_any_layers_in_any_order_under_an_obstacle() {
    let town = Town::new();
    let cells: Vec<_> = (0..7).map(|layer| town.cell(layer)).collect();
    let (mut mesh, mut tiles, mut obstacles) =
        (NavMesh::new(), ActiveTiles::default(), Obstacles::default());
    let (mut random, mut active, mut crossings) = (fastrand::Rng::with_seed(3), Vec::new(), [0; 2]);
    let (mut plain, mut plain_tiles) = (NavMesh::new(), ActiveTiles::default());
    let barrel = [4.0, 0.0, 25.0];
    obstacles
        .add(&Shape::Cylinder {
            base: barrel,
            radius: 0.5,
            height: 1.0,
        })
        .unwrap();
    for step in 0..80 {
        let layer = if step == 0 { 0 } else { random.u32(1..7) };
        let was_active = active.contains(&layer);
        active.retain(|&it| it != layer);
        active.extend((!was_active).then_some(layer));
        for (tiles, mesh) in [(&mut tiles, &mut mesh), (&mut plain_tiles, &mut plain)] {
            if was_active {
                tiles.remove(layer, mesh).unwrap();
            } else {
                tiles
                    .insert(layer, cells[layer as usize].clone(), mesh)
                    .unwrap();
            }
        }
        obstacles.update(&mut mesh, 1).unwrap();
        assert!(mesh.nearest(barrel, 1.0, &Default::default()).is_none());

        let is_bridged = active.contains(&1) && active.contains(&2) && !active.contains(&3);
        assert_eq!(
            route(&mesh, [15.0, 0.0, 3.0], [15.0, 0.0, 27.0]).is_some(),
            is_bridged,
            "{active:?}"
        );
        crossings[usize::from(is_bridged)] += 1;
        let expected = town.whole(&active);
        if active.iter().all(|&layer| layer <= 4) {
            assert!(
                plain.tile(TileId::default()).unwrap().bytes() == expected.bytes(),
                "{active:?}"
            );
        } else if step % 4 == 0 {
            // The last two layers are cut out, a little more widely than they would be built.
            let expected = NavMesh::from_tiles([expected]).unwrap();

            assert!(
                edge_points(&plain)
                    .iter()
                    .step_by(9)
                    .all(|at| lies_on(&expected, *at, 0.4)),
                "{active:?}"
            );
            assert!(
                edge_points(&expected)
                    .iter()
                    .step_by(9)
                    .all(|at| lies_on(&plain, *at, 0.7)),
                "{active:?}"
            );
        }
    }
    assert!(crossings[1] > 0, "{crossings:?}");
    active
        .into_iter()
        .for_each(|layer| tiles.remove(layer, &mut mesh).unwrap());
    assert_eq!(mesh.tile_count(), 0);
}

#[test]
fn a_new_revision_of_a_cell_stays_when_the_old_one_goes() {
    let revision = |y: f32| {
        let mut data = TileData::default();
        data.vertices = vec![[0.0, y, 0.0], [0.0, y, 9.0], [9.0, y, 0.0]];
        data.add_polygon((0..3).map(|vertex| (vertex, Edge::Wall)), [], 0, 1);
        CellTiles::of_cell(0, |_| Tile::write_list([&data.to_tile().unwrap()]).ok()).unwrap()
    };
    let (mut mesh, mut tiles) = (NavMesh::new(), ActiveTiles::default());
    tiles.insert("old", revision(0.0), &mut mesh).unwrap();
    tiles.insert("new", revision(5.0), &mut mesh).unwrap();
    let place = mesh
        .nearest([1.0, 5.0, 1.0], 0.1, &Default::default())
        .unwrap();
    tiles.remove("old", &mut mesh).unwrap();
    assert!(mesh.polygon(place.polygon).is_ok());
}

#[test]
fn the_golden_section_of_a_layer_opens_and_no_damage_to_it_panics() {
    let golden = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/building/golden/layer.bin"
    );
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        let (mut town, mut cell) = (Town::new(), CellTiles::default());
        town.levels[0] = Level::block([10.0, -1.0, 20.0], [20.0, 0.0, 28.0]);
        for own in [0, 4] {
            let (layers, geometry) = ((&[1, 2, 3, 4, 6][..], own), |it: &[u32]| {
                Ok(town.geometry(it))
            });
            (town.builder.build_layer(
                TileId::default(),
                layers,
                geometry,
                &mut Scratch::default(),
                &mut cell,
            ))
            .unwrap();
        }
        std::fs::write(golden, cell.to_bytes().unwrap()).unwrap();
    }
    let open = |bytes: &[u8]| {
        let cell = CellTiles::of_cell(1, |tag| (tag == *b"NVL1").then(|| bytes.to_vec())).ok()?;
        let mut mesh = NavMesh::new();
        ActiveTiles::default()
            .insert(0, cell.clone(), &mut mesh)
            .ok()?;
        Some((cell, mesh))
    };
    let bytes = std::fs::read(golden).unwrap();
    let (cell, mesh) = open(&bytes).unwrap();
    assert!(cell.to_bytes().unwrap() == bytes);
    let stands = |at| mesh.nearest(at, 0.2, &Default::default()).is_some();
    assert_eq!(
        [[15.0, 0.1, 12.0], [15.0, 0.0, 22.0], [15.0, 0.0, 24.0]].map(stands),
        [true, true, false]
    );
    let damaged = (0..bytes.len()).flat_map(|at| [0x01, 0x40, 0xFF].map(|bits| (at, bits)));
    let refused = damaged.filter(|&(at, bits)| {
        let mut bytes = bytes.clone();
        bytes[at] ^= bits;
        open(&bytes).is_none()
    });
    assert!(refused.count() > bytes.len() / 2);
}

fn lies_on(mesh: &NavMesh, at: DVec3, reach: f64) -> bool {
    mesh.nearest(at.into(), reach, &Default::default())
        .is_some()
}
