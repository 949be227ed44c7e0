use openacre_mesh_core::mesh::Blend;
use openacre_ops::*;

use crate::oracles::*;

#[test]
fn a_mirrored_cube_has_volume_one_and_outward_normals() {
    let mut by_scale = block([2.0, 0.0, 0.0], [1.0; 3]);
    let mut by_plane = by_scale.clone();
    transform(
        &mut by_scale,
        None,
        with!(Transform {
            scale: [-1.0, 1.0, 1.0]
        }),
    )
    .unwrap();
    mirror(
        &mut by_plane,
        with!(Mirror {
            keep_original: false
        }),
    )
    .unwrap();
    for mesh in [by_scale, by_plane] {
        assert_solid(&mesh, 1.0);
        assert_normals_face_out(&mesh);
        assert_eq!(mesh.bounds().unwrap().center(), [-2.0, 0.0, 0.0]);
    }
}

#[test]
fn a_quarter_turn_about_a_pivot_is_exact() {
    let mut mesh = block([2.0, 0.0, 0.0], [2.0, 1.0, 1.0]);
    transform(
        &mut mesh,
        None,
        with!(Transform {
            rotate: [0.0, 90.0, 0.0],
            pivot: [1.0, 0.0, 0.0],
            translate: [0.0, 5.0, 0.0]
        }),
    )
    .unwrap();
    let bounds = mesh.bounds().unwrap();
    assert_eq!(
        (bounds.min, bounds.max),
        ([0.5, 4.5, -2.0], [1.5, 5.5, 0.0])
    );
    assert_normals_face_out(&mesh);
}

#[test]
fn transforming_a_selection_stretches_what_joins_it() {
    let mut mesh = block([0.0; 3], [1.0; 3]);
    let top = select(
        &mesh,
        None,
        with!(Select {
            facing: Some([0.0, 1.0, 0.0])
        }),
    )
    .unwrap();
    transform(
        &mut mesh,
        Some(&top),
        with!(Transform {
            translate: [3.0, 2.0, 0.0]
        }),
    )
    .unwrap();
    assert_solid(&mesh, 3.0);
    assert_normals_face_out(&mesh);
}

#[test]
fn mirrored_halves_join_with_no_wall_between_them() {
    let mut mesh = horseshoe();
    mirror(
        &mut mesh,
        with!(Mirror {
            point: [0.0, 0.0, 3.0],
            normal: [0.0, 0.0, 1.0]
        }),
    )
    .unwrap();
    assert_solid(&mesh, 14.0);
    assert_near(mesh.area(), 2.0 * (horseshoe().area() - 2.0));
    assert_eq!(split(&mesh, with!(Split {})).unwrap().len(), 1);
}

#[test]
fn appending_remaps_materials_and_splitting_gives_the_parts_back() {
    let (mut mesh, mut other) = (block([0.0; 3], [1.0; 3]), block([5.0; 3], [2.0; 3]));
    let heat = other
        .add_layer::<VertexId, f32>("heat", 0.0, Blend::Linear)
        .unwrap();
    other.values_mut(heat).fill(7.0);
    other
        .triangles()
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|it| other.set_material(it, Some(1)));
    let added = append(&mut mesh, &other, &[9, 4]).unwrap();
    assert_solid(&mesh, 9.0);
    assert_eq!(
        select(
            &mesh,
            None,
            with!(Select {
                materials: Some(vec![4])
            })
        )
        .unwrap(),
        added
    );
    assert_eq!(
        split(&mesh, with!(Split { by: SplitBy::Group }))
            .unwrap()
            .len(),
        12
    );
    for by in [SplitBy::Connection, SplitBy::Material] {
        let [first, second] = &split(&mesh, with!(Split { by: by })).unwrap()[..] else {
            panic!()
        };
        for (part, volume, heat) in [(first, 1.0, 0.0), (second, 8.0, 7.0)] {
            assert_solid(part, volume);
            assert_normals_face_out(part);
            assert_eq!(
                part.values(part.layer::<VertexId, f32>("heat").unwrap()),
                [heat; 8]
            );
        }
    }
}

#[test]
fn selections_have_the_areas_that_arithmetic_gives() {
    let mesh = cuboid(with!(Cuboid {
        size: [8.0; 3],
        segments: [8; 3]
    }))
    .unwrap();
    let area = |triangles: Vec<TriangleId>| extract(&mesh, &triangles).unwrap().area();
    let patch = Some([-2.0, 4.0, -2.0, 2.0, 4.0, 2.0]);
    for (settings, expected) in [
        (with!(Select { in_box: patch }), 16.0),
        (
            with!(Select {
                in_box: patch,
                invert: true
            }),
            368.0,
        ),
        (
            with!(Select {
                in_box: patch,
                grow: -1
            }),
            4.0,
        ),
        (
            with!(Select {
                in_box: patch,
                grow: 1
            }),
            35.0,
        ),
        (
            with!(Select {
                in_box: patch,
                grow: i32::MAX
            }),
            384.0,
        ),
        (
            with!(Select {
                in_box: patch,
                spread_angle: Some(10.0)
            }),
            64.0,
        ),
        (
            with!(Select {
                in_sphere: Some([0.0, 4.0, 0.0, 1.0])
            }),
            4.0,
        ),
        (
            with!(Select {
                facing: Some([1.0, 1.0, 0.0]),
                max_angle: Some(45.0)
            }),
            128.0,
        ),
        (
            with!(Select {
                groups: Some(vec![0, 70])
            }),
            2.0,
        ),
    ] {
        assert_eq!(
            area(select(&mesh, None, settings).unwrap()),
            expected,
            "{settings:?}"
        );
    }
    assert_eq!(area(select_inside(&mesh, &block([4.0; 3], [2.0; 3]))), 3.0);
}
