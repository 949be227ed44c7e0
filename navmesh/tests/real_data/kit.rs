//! Game models whose hidden faces were deleted, standing on a floor.

use glam::{DQuat, DVec3};
use openacre_mesh_core::{formats, matrix};
use openacre_navmesh::build::{Geometry, Model, Settings, build};
use openacre_navmesh::{Filter, NavMesh, Scratch};

use crate::building::data;

fn yaw(degrees: f64) -> DQuat {
    DQuat::from_rotation_y(degrees.to_radians())
}

fn on_ground(file: &str, (scale, degrees): (f64, f64), settings: &Settings) -> NavMesh {
    let mesh = formats::read(data().join(file)).unwrap().flatten().unwrap();
    let ground =
        [[-20.0, -20.0], [-20.0, 20.0], [20.0, 20.0], [20.0, -20.0]].map(|[x, z]| [x, 0.0, z]);
    let (model, mut geometry) = (
        Model::new(mesh.positions, mesh.triangles).unwrap(),
        Geometry::new(),
    );
    geometry
        .add_triangles(&ground, &[[0, 1, 2], [0, 2, 3]])
        .unwrap();
    let transform = matrix::compose([0.0; 3], yaw(degrees).to_array(), [scale; 3]);
    geometry.add_model(model, &transform).unwrap();
    build(&geometry, settings).unwrap()
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn no_floor_lies_inside_a_building_whose_doors_are_shut() {
    let buildings = [
        ("kit/building_A.gltf", 6.0),
        ("kit/building_E.gltf", 6.0),
        ("kit/crypt.gltf", 1.0),
        ("art/town/building-small-a.glb", 10.0),
        ("art/town/building-small-b.glb", 10.0),
        ("art/town/building-small-c.glb", 10.0),
        ("art/town/building-small-d.glb", 10.0),
    ];
    for (file, scale) in buildings {
        let has_floor = [true, false].map(|fill_solids| {
            let mut settings = Settings::default();
            settings.fill_solids = fill_solids;
            let mesh = on_ground(file, (scale, 0.0), &settings);
            mesh.nearest([0.0, 0.5, 0.0], 2.0, &Filter::default())
                .is_some()
        });
        assert_eq!(has_floor, [false, true], "{file}");
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn the_kits_stairs_lead_to_their_top_at_any_heading() {
    for degrees in (0..90).step_by(5).map(f64::from) {
        let mesh = on_ground("kit/stairs.glb", (1.0, degrees), &Settings::default());
        let ends = [[0.0, 0.0, 9.0], [0.0, 3.6, 0.9]].map(|at| yaw(degrees) * DVec3::from(at));
        let filter = Filter::default();
        let [foot, top] = ends.map(|at| mesh.nearest(at.into(), 0.8, &filter).unwrap());
        let is_joined = mesh.is_reachable(foot, top, &filter, &mut Scratch::new());
        assert_eq!(is_joined, Ok(true), "{degrees}");
    }
}
