use std::f64::consts::{PI, TAU};

use openacre_ops::*;

use crate::oracles::*;

fn polygon_area(sides: u32, radius: f64) -> f64 {
    f64::from(sides) * radius * radius * (TAU / f64::from(sides)).sin() / 2.0
}

#[track_caller]
fn assert_primitive(mesh: Result<Mesh, Error>, volume: f64) {
    let mesh = mesh.unwrap();
    assert_solid(&mesh, volume);
    assert_normals_face_out(&mesh);
    assert!(
        mesh.triangles()
            .all(|it| uv_area(&mesh, it) > 0.0 && mesh.group(it).is_some())
    );
    let is_in_square = |uv: &glam::Vec2| uv.min_element() > -1e-6 && uv.max_element() < 1.000001;
    assert!(
        mesh.triangles()
            .all(|it| uvs_of(&mesh, it).iter().all(is_in_square))
    );
}

#[test]
fn each_primitive_is_closed_with_the_volume_of_its_polygons_and_unmirrored_uvs() {
    assert_primitive(
        cuboid(with!(Cuboid {
            size: [1.0, 2.0, 3.0],
            segments: [3, 1, 7],
            center: [9.0; 3]
        })),
        6.0,
    );
    assert_primitive(
        cylinder(with!(Cylinder {
            height: 3.0,
            segments: 7
        })),
        3.0 * polygon_area(7, 0.5),
    );
    assert_primitive(cone(with!(Cone { height: 3.0 })), polygon_area(32, 0.5));
    assert_primitive(
        cone(with!(Cone {
            radius: 2.0,
            top_radius: 1.0
        })),
        polygon_area(32, 1.0) * 7.0 / 3.0,
    );
    // Pappus's theorem, with a polygon in place of each circle.
    assert_primitive(
        torus(with!(Torus {})),
        polygon_area(16, 0.15) * polygon_area(32, 1.0),
    );
    assert_primitive(
        sphere(with!(Sphere {
            radius: 1.0,
            rings: 2,
            segments: 4
        })),
        4.0 / 3.0,
    );
    let ring = vec![[1.0, 0.0], [1.0, 1.0], [2.0, 1.0], [2.0, 0.0]];
    assert_primitive(
        lathe(with!(Lathe {
            profile: ring,
            angle: 90.0,
            segments: 8
        })),
        0.75 * polygon_area(32, 1.0),
    );
    assert_primitive(
        lathe(with!(Lathe {
            angle: 270.0,
            segments: 24
        })),
        polygon_area(32, 0.5) / 4.0,
    );
    let holes = vec![
        vec![[0.0, 0.0], [0.2, 0.0], [0.0, 0.2], [0.0, 0.0]],
        vec![[-0.1, 0.0], [-0.3, 0.0], [-0.1, 0.2]],
    ];
    assert_primitive(
        prism(with!(Prism {
            holes: holes,
            height: 2.0
        })),
        1.92,
    );
    assert_primitive(Ok(horseshoe()), 7.0);
}

#[test]
fn a_spheres_normals_point_from_its_middle() {
    let ball = sphere(with!(Sphere {
        radius: 1.0,
        rings: 64,
        segments: 128
    }))
    .unwrap();
    assert!((ball.volume() / (4.0 / 3.0 * PI) - 1.0).abs() < 2e-3);
    for corner in ball.corners() {
        let normal = glam::Vec3::from(ball.get(ball.normals().unwrap(), corner)).as_dvec3();
        assert!(normal.distance(ball.position(ball.corner_vertex(corner)).into()) < 1e-6);
    }
}

#[test]
fn a_plane_is_an_open_sheet_that_faces_up() {
    let sheet = plane(with!(Plane {
        size: [4.0, 3.0],
        segments: [4, 2]
    }))
    .unwrap();
    assert_eq!(
        (
            sheet.vertex_count(),
            sheet.border_edge_count(),
            sheet.area()
        ),
        (15, 12, 12.0)
    );
    assert!(
        sheet
            .triangles()
            .all(|it| sheet.triangle_normal(it) == [0.0, 1.0, 0.0])
    );
}

#[test]
fn bad_numbers_and_outlines_are_refused_by_name() {
    let bow_tie = vec![[0.0, 0.0], [2.0, 2.0], [2.0, 0.0], [0.0, 1.0]];
    for (result, cause) in [
        (
            cuboid(with!(Cuboid {
                size: [1.0, 0.0, 1.0]
            })),
            "`size`",
        ),
        (
            cuboid(with!(Cuboid {
                segments: [u32::MAX; 3]
            })),
            "the limit is",
        ),
        (
            sphere(with!(Sphere { radius: f64::NAN })),
            "`radius` is NaN",
        ),
        (sphere(with!(Sphere { segments: 2 })), "`segments`"),
        (torus(with!(Torus { tube_radius: 0.5 })), "`tube_radius`"),
        (prism(with!(Prism { outline: bow_tie })), "meets"),
        (
            prism(with!(Prism {
                outline: Vec::new()
            })),
            "no area",
        ),
        (
            prism(with!(Prism {
                holes: vec![vec![[5.0, 5.0], [6.0, 5.0], [5.0, 6.0]]]
            })),
            "hole 1 lies outside",
        ),
        (
            lathe(with!(Lathe {
                profile: vec![[-1.0, 0.0], [1.0, 0.0], [1.0, 1.0]]
            })),
            "radius -1",
        ),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_box_between_two_corners_keeps_them_exactly() {
    let (min, max) = ([0.1, -0.7, 1e6 + 0.3], [0.3, 0.2, 1e6 + 0.9]);
    let mesh = cuboid_between([max[0], min[1], max[2]], [min[0], max[1], min[2]]).unwrap();
    assert_eq!(mesh.bounds(), Some(mesh_core::Bounds { min, max }));
    assert!(mesh.is_closed() && (mesh.volume() - 0.2 * 0.9 * 0.6).abs() < 1e-6);
    assert!(mesh.normals().is_some() && mesh.uvs(0).is_some());
    for bad in [[0.1, 5.0, 5.0], [f64::NAN; 3]] {
        assert!(matches!(
            cuboid_between(min, bad),
            Err(Error::Setting { .. })
        ));
    }
}
