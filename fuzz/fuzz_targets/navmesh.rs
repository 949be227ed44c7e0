//! Navmesh tiles, files and layers, tile summaries and the coarse graph; each is then queried, cut
//! and exported.

#![no_main]

use std::sync::LazyLock;

use openacre_fuzz::golden;
use openacre_navmesh::build::{Geometry, Settings, build};
use openacre_navmesh::detour::DetourMesh;
use openacre_navmesh::tile::{Edge, TileData};
use openacre_navmesh::{
    ActiveTiles, CellTiles, CoarseGraph, Corridor, Gravity, NavError, NavMesh, Obstacles,
    PathOptions, Scratch, Shape, Tile, TileSummary,
};

openacre_fuzz::target!(seeds, run);

const FILE: &[u8] = golden!("navmesh/tests/querying/golden/navmesh.bin");

/// What a lone tile or summary is joined to.
static NEIGHBORS: LazyLock<Vec<Tile>> = LazyLock::new(|| Tile::read_list(FILE.to_vec()).unwrap());

/// A floor with a wall most of the way across, in four tiles.
fn level() -> NavMesh {
    let floor = [
        [0.0; 3],
        [0.0, 0.0, 16.0],
        [16.0, 1.0, 16.0],
        [16.0, 0.0, 0.0],
    ];
    let wall = [
        [6.0, 0.0, 0.0],
        [6.0, 3.0, 0.0],
        [6.0, 3.0, 12.0],
        [6.0, 0.0, 12.0],
    ];
    let (mut geometry, mut settings) = (Geometry::new(), Settings::default());
    for corners in [&floor, &wall] {
        geometry
            .add_triangles(corners, &[[0, 1, 2], [0, 2, 3]])
            .unwrap();
    }
    settings.tile_size = Some(9.6);
    build(&geometry, &settings).unwrap()
}

/// Two triangles on top of a planet.
fn planet() -> NavMesh {
    let mut data = TileData::default();
    data.gravity = Gravity::Radial {
        center: [0.0, -50.0, 0.0],
    };
    data.vertices = vec![[0.0; 3], [0.0, 0.0, 4.0], [4.0, 0.0, 4.0], [4.0, 0.0, 0.0]];
    data.add_polygon(
        [(0, Edge::Border), (1, Edge::Wall), (2, Edge::Polygon(1))],
        [],
        0,
        1,
    );
    data.add_polygon(
        [(0, Edge::Polygon(0)), (2, Edge::Wall), (3, Edge::Border)],
        [],
        1,
        1,
    );
    NavMesh::from_tiles([data.to_tile().unwrap()]).unwrap()
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![golden!("navmesh/tests/building/golden/layer.bin").to_vec()];
    for mesh in [
        NavMesh::from_bytes(FILE.to_vec()).unwrap(),
        level(),
        planet(),
    ] {
        let summaries: Vec<_> = mesh.tiles().map(TileSummary::of).collect();
        seeds.extend(
            [mesh.to_bytes(), CoarseGraph::bytes_of_summaries(&summaries)].map(Result::unwrap),
        );
        seeds.extend(mesh.tiles().map(|tile| tile.bytes().to_vec()));
        seeds.extend(summaries.iter().map(|it| it.to_bytes().unwrap()));
    }
    seeds
}

fn run(input: &[u8]) -> Result<(), NavError> {
    let (bytes, mut scratch) = (input.to_vec(), Scratch::new());
    let graph = match input.first_chunk().unwrap_or(&[0; 4]) {
        b"NAVG" => CoarseGraph::from_bytes(&bytes)?,
        b"NAVS" => {
            let summary = TileSummary::from_bytes(&bytes)?;
            CoarseGraph::new(NEIGHBORS.iter().map(TileSummary::of).chain([summary]))?
        }
        b"NAVT" => {
            let tile = Tile::new(bytes)?;
            let joined = NavMesh::from_tiles(NEIGHBORS.iter().chain([&tile]).cloned());
            return use_mesh(
                joined.or_else(|_| NavMesh::from_tiles([tile]))?,
                &mut scratch,
            );
        }
        b"NAVL" => {
            let section = |tag| (tag == CellTiles::LAYER_SECTIONS[0]).then(|| bytes.clone());
            let mut mesh = NavMesh::new();
            ActiveTiles::default().insert(0, CellTiles::of_cell(0, section)?, &mut mesh)?;
            return use_mesh(mesh, &mut scratch);
        }
        _ => return use_mesh(NavMesh::from_bytes(bytes)?, &mut scratch),
    };
    let [start, end] = [[1.0, 0.0, 1.0], [7.0, 0.0, 3.0]];
    graph
        .route(start, end, 2.0, &NavMesh::new(), &mut scratch)
        .map(drop)
}

fn use_mesh(mut mesh: NavMesh, scratch: &mut Scratch) -> Result<(), NavError> {
    let vertices = mesh.tiles().map(Tile::view).flat_map(|tile| {
        let to_world = tile.local_to_world();
        tile.vertices().iter().map(move |&it| to_world(it))
    });
    let mut points: Vec<_> = vertices.collect();
    points.push([1.0, 0.0, 1.0]);
    let graph = CoarseGraph::new(mesh.tiles().map(TileSummary::of))?;
    for (from, to) in [(0, 2), (3, 1), (2, 3)] {
        let [start, end] = [from, to].map(|third| points[third * (points.len() - 1) / 3]);
        _ = query(&mesh, start, end, from == 0, scratch);
        _ = graph.route(start, end, 2.0, &mesh, scratch);
    }
    let mut obstacles = Obstacles::default();
    let barrel = Shape::Cylinder {
        base: points[0],
        radius: 1.0,
        height: 1.0,
    };
    _ = (obstacles.add(&barrel)).and_then(|_| obstacles.update(&mut mesh, usize::MAX));
    _ = DetourMesh::new(&mesh, [0.0; 3]).map(|it| it.to_bytes());
    for id in Vec::from_iter(mesh.tiles().map(Tile::id)) {
        mesh.detach(id);
    }
    Ok(())
}

fn query(
    mesh: &NavMesh,
    from: [f64; 3],
    to: [f64; 3],
    exact: bool,
    scratch: &mut Scratch,
) -> Result<(), NavError> {
    let mut options = PathOptions::default();
    (options.partial, options.exact) = (true, exact);
    let filter = &options.filter;
    let [Some(start), Some(end)] = [from, to].map(|it| mesh.nearest(it, 9.0, filter)) else {
        return Ok(());
    };
    mesh.surface_at(from, 2.0, filter);
    mesh.random_point(filter, || 0.7);
    mesh.raycast(start, to, filter, scratch)?;
    mesh.move_along_surface(start, to, filter, scratch)?;
    mesh.nearest_wall(start, 9.0, filter, scratch)?;
    mesh.polygons_in_circle(start, 9.0, filter, scratch)?;
    mesh.is_reachable(start, end, filter, scratch)?;
    mesh.follow_surface(
        mesh.find_path(start, end, &options, scratch)?,
        &mut Vec::new(),
    )?;
    let mut corridor = Corridor::new(mesh, start, options)?;
    corridor.set_target(mesh, Some(to), scratch)?;
    corridor.corners(mesh).for_each(drop);
    corridor.move_to(mesh, to, scratch).map(drop)
}
