//! Recast's own test cases.

use glam::{DVec3, Vec3Swizzles};
use openacre_mesh_core::formats;
use openacre_navmesh::build::{Geometry, Settings, build};
use openacre_navmesh::{Filter, Location, NavMesh, PathOptions, Scratch};

use crate::building::data;

fn nav_test(tile_size: f64) -> NavMesh {
    let model = formats::read(data().join("nav/nav_test.obj"))
        .unwrap()
        .flatten()
        .unwrap();
    let (mut geometry, mut settings) = (Geometry::new(), Settings::default());
    geometry
        .add_triangles(&model.positions, &model.triangles)
        .unwrap();
    settings.tile_size = Some(tile_size);
    build(&geometry, &settings).unwrap()
}

/// The two points on each line that starts with `command`.
fn cases(file: &str, command: &str) -> Vec<[[f64; 3]; 2]> {
    let text = std::fs::read_to_string(data().join("nav").join(file)).unwrap();
    let points = |line: &str| {
        let mut numbers = line.split_whitespace().map(|word| word.parse().unwrap());
        [(); 2].map(|()| [(); 3].map(|()| numbers.next().unwrap()))
    };
    text.lines()
        .filter_map(|line| line.strip_prefix(command))
        .map(points)
        .collect()
}

fn near(mesh: &NavMesh, point: [f64; 3]) -> Location {
    mesh.nearest(point, 2.0, &Filter::default()).unwrap()
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_path_case_is_complete_clear_of_walls_and_alike_in_tiles() {
    let (meshes, cases) = ([0.0, 9.6].map(nav_test), cases("nav_mesh_test.txt", "pf"));
    let (mut scratch, fast, mut exact) = (
        Scratch::new(),
        PathOptions::default(),
        PathOptions::default(),
    );
    exact.exact = true;
    assert_eq!(cases.len(), 21);
    for case in cases {
        let [whole, tiled] = [&meshes[0], &meshes[1]].map(|mesh| {
            let [start, end] = case.map(|point| near(mesh, point));
            let [shortest, hasty] = [&exact, &fast].map(|options| {
                let path = mesh
                    .find_path(start, end, options, &mut scratch)
                    .unwrap()
                    .clone();
                assert!(path.is_complete(), "{case:?}");
                for leg in path.points().windows(2) {
                    let ray = mesh
                        .raycast(near(mesh, leg[0]), leg[1], &fast.filter, &mut scratch)
                        .unwrap();
                    assert_eq!(ray.hit, None, "{case:?}");
                }
                path.length()
            });
            assert!(
                (shortest - 0.01..shortest * 1.03).contains(&hasty),
                "{case:?}"
            );
            shortest
        });
        assert!(
            (tiled / whole - 1.0).abs() < 0.02,
            "{case:?}: {whole} and {tiled}"
        );
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_ray_case_reaches_its_end_on_the_right_storey() {
    let (filter, mut scratch) = (Filter::default(), Scratch::new());
    for mesh in [0.0, 9.6].map(nav_test) {
        let cases = cases("raycast_test.txt", "rc");
        assert_eq!(cases.len(), 4);
        for [from, to] in cases {
            let ray = mesh
                .raycast(near(&mesh, from), to, &filter, &mut scratch)
                .unwrap();
            let miss = DVec3::from(ray.end.point) - DVec3::from(to);
            assert!(
                ray.hit.is_none() && miss.xz().length() < 1e-6 && miss.y.abs() < 0.5,
                "{from:?}: {ray:?}"
            );
        }
    }
}
