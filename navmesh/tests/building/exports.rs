//! Drawings, and what the Detour export refuses. The benchmarks' tests have Detour load the rest.

use openacre_navmesh::NavMesh;
use openacre_navmesh::build::{Builder, Link, Settings, Stage, build};
use openacre_navmesh::detour::DetourMesh;
use openacre_navmesh::draw::Drawing;
use openacre_navmesh::tile::{Edge, OffMeshLink, TileData};

use crate::level::{Level, route, settings, yaw};

#[test]
fn every_stage_draws_a_valid_mesh_over_the_level() {
    let (level, settings) = (
        Level::jumble(1),
        settings(|settings| settings.max_drop = 3.0),
    );
    let (builder, geometry) = (Builder::new(&settings).unwrap(), level.geometry());
    let mut drawings = vec![Drawing::new(settings.gravity()); Stage::ALL.len() + 1];
    for (drawing, &stage) in drawings.iter_mut().zip(Stage::ALL) {
        drawing.add_stage(&builder, &geometry, stage).unwrap();
    }
    let (mesh, last) = (
        builder.build(&geometry).unwrap(),
        drawings.last_mut().unwrap(),
    );
    last.add_navmesh(&mesh);
    last.add_path(&[[0.0; 3], [0.0; 3], [0.0, 1.0, 0.0], [5.0, 1.0, 0.0]]);
    let mut sizes = Vec::new();
    for picture in drawings.into_iter().map(Drawing::into_mesh) {
        picture.validate().unwrap();
        assert!(
            (28.0..45.0).contains(&picture.bounds().unwrap().size()[0]) && picture.colors.is_some()
        );
        sizes.push(picture.triangles.len());
    }
    assert!(
        sizes[0] > sizes[1] && sizes[1] == sizes[2] && sizes[2] > sizes[3] && sizes[4] < sizes[5],
        "{sizes:?}"
    );
}

#[test]
fn what_detour_cannot_hold_is_refused() {
    let refusal = |mesh| DetourMesh::new(&mesh, [0.0; 3]).unwrap_err().to_string();
    let floor = Level::floor(60.0, 0.0);
    assert!(
        refusal(Level::sphere(20.0, 8).build(|s| s.gravity_center = Some([0.0; 3]))).contains("+Y")
    );
    assert!(refusal(floor.build(|s| s.up = [0.1, 1.0, 0.0])).contains("+Y"));
    assert!(
        refusal(Level::jumble(1).build(|s| s.max_polygon_corners = 12))
            .contains("`max_polygon_corners`")
    );
    assert!(refusal(Default::default()).contains("no polygons"));

    let mut linked = floor.geometry();
    linked
        .add_link(Link::new([-50.0, 0.0, 0.0], [50.0, 0.0, 0.0]))
        .unwrap();
    assert!(
        refusal(build(&linked, &Settings::default()).unwrap()).contains("beyond the next tile")
    );

    let far = floor.moved(yaw(0.0), [6.4e6, 0.0, 0.0]).build(|_| {});
    assert!(
        DetourMesh::new(&far, [-6.4e6, 0.0, 0.0]).is_ok() && refusal(far).contains("give a shift")
    );
}

#[test]
fn a_link_that_ends_just_outside_a_lone_tile_is_looked_for_in_that_tile() {
    let mut data = TileData::default();
    data.vertices = [[-5.0, -5.0], [-5.0, 5.0], [5.0, 5.0], [5.0, -5.0]]
        .map(|[x, z]| [x, 0.0, z])
        .into();
    data.add_polygon((0..4).map(|vertex| (vertex, Edge::Wall)), [], 0, 1);
    data.links.push(OffMeshLink::new([0.0; 3], [5.4, 0.0, 0.0]));
    let mesh = NavMesh::from_tiles([data.to_tile().unwrap()]).unwrap();
    let bytes = DetourMesh::new(&mesh, [0.0; 3]).unwrap().to_bytes();
    // The file ends with that link's side and its user id.
    assert_eq!(bytes[bytes.len() - 5], 0xff);
}

#[test]
fn the_detour_file_matches_its_golden_copy() {
    // A block on a floor, with drops. It is stored, so that the export is tested apart from the builder.
    let mesh = NavMesh::from_bytes(include_bytes!("golden/detour-source.bin").to_vec()).unwrap();
    assert!(route(&mesh, [0.0, 2.0, 0.0], [4.0, 0.0, 4.0]).is_some());
    let bytes = DetourMesh::new(&mesh, [0.0; 3]).unwrap().to_bytes();
    let golden = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/building/golden/detour-v7.bin"
    );
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        std::fs::write(golden, &bytes).unwrap();
    }
    assert!(bytes == std::fs::read(golden).unwrap());
}
