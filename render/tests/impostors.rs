//! Atlases, against what arithmetic says of a box and of a fence.

use openacre_render::{Impostor, Part, bake_impostor};
use openacre_sections::{Bounds, BoxMesh};

struct Cuboid(Vec<[f64; 3]>, Vec<[u32; 3]>);

impl BoxMesh<Cuboid> for Bounds {
    fn mesh_of(positions: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> Cuboid {
        Cuboid(positions, triangles)
    }
}

#[test]
fn each_texel_of_a_box_has_the_depth_and_the_normal_of_a_face() {
    let half = [0.3, 0.7, 0.5];
    let Cuboid(positions, triangles) = Bounds {
        min: half.map(|it: f64| 2.0 - it),
        max: half.map(|it| 2.0 + it),
    }
    .to_mesh();
    let mut part = Part::new(&positions, &triangles);
    (part.base_color, part.emissive) = ([1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 3.0]);
    let impostor = Impostor::new([2.0; 3], 1.0, 4, false);
    let atlas = bake_impostor(&[part], &impostor, 32).unwrap();
    let (mut solid, mut on_a_face) = (0, 0);
    for at in (0..128 * 128).filter(|&at| atlas.color[at][3] > 127) {
        let frame = impostor.frame([at % 128 / 32, at / 128 / 32].map(|it| it as u32));
        let in_model = |[x, y, z]: [f32; 3]| {
            [0, 1, 2].map(|axis| frame.right[axis] * x + frame.up[axis] * y + frame.back[axis] * z)
        };
        let [x, y] = [at % 32, at / 128 % 32].map(|it| (it as f32 + 0.5) / 16.0 - 1.0);
        let [a, b, c, depth] = atlas.normal[at].map(|it| f32::from(it) / 127.5 - 1.0);
        let (point, normal) = (in_model([x, -y, depth]), in_model([a, b, c]));
        let gaps = [0, 1, 2].map(|axis| point[axis].abs() - half[axis] as f32);
        assert!(
            gaps.into_iter().fold(f32::MIN, f32::max).abs() < 0.06,
            "{point:?}"
        );
        let faces =
            |axis: usize| gaps[axis].abs() < 0.03 && normal[axis] * point[axis].signum() > 0.98;
        (solid, on_a_face) = (solid + 1, on_a_face + usize::from((0..3).any(faces)));
        assert_eq!(
            (atlas.color[at], atlas.emission[at]),
            ([255, 0, 0, 255], [0, 0, 255, 255])
        );
    }
    assert!(solid > 4000 && on_a_face * 10 > solid * 9 && atlas.emission_scale == 3.0);
    assert!(
        atlas.color.iter().all(|it| it[0] == 255),
        "clear texels take their neighbours' colour"
    );
}

#[test]
fn slats_thinner_than_a_texel_cover_as_much_as_they_did() {
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for slat in 0..37 {
        let x = f64::from(slat) / 37.0 - 0.5;
        positions.extend([
            [x, -0.5, 0.0],
            [x + 0.25 / 37.0, -0.5, 0.0],
            [x + 0.25 / 37.0, 0.5, 0.0],
            [x, 0.5, 0.0],
        ]);
        triangles.extend([[0, 1, 2], [0, 2, 3]].map(|it| it.map(|corner| 4 * slat + corner)));
    }
    let impostor = Impostor::new([0.0; 3], 1.0, 2, true);
    let atlas = bake_impostor(&[Part::new(&positions, &triangles)], &impostor, 64).unwrap();
    // Only the frame that faces them sees them. They fill a quarter of 32 by 32 texels.
    let covered = atlas.color.iter().filter(|it| it[3] > 127).count();
    assert!((200..310).contains(&covered), "{covered}");
    assert!(bake_impostor(&[], &Impostor::new([0.0; 3], 0.0, 2, true), 8).is_err());
    assert!(bake_impostor(&[], &impostor, 1 << 20).is_err());
}
