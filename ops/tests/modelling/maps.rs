//! Baked maps, read back texel by texel and held against geometry.

use glam::{DVec3, Vec2, Vec3, Vec4};
use openacre_mesh_core::{Texture, preview};
use openacre_ops::*;
use serde_json::json;

use crate::oracles::*;

fn reader(model: &Model, texture: Option<Texture>) -> impl Fn(Vec2) -> [u8; 3] {
    let picture = preview::decode(&model.images[texture.unwrap().image as usize]).unwrap();
    move |uv| {
        let place = (uv * picture.size[0] as f32).as_uvec2();
        picture.pixels[(place.y * picture.size[0] + place.x) as usize]
    }
}

#[test]
fn a_baked_normal_map_makes_a_flat_shaded_ball_round() {
    let fine = made(json!([{"op": "sphere", "segments": 64, "rings": 32}]));
    let coarse = json!({"op": "sphere", "segments": 8, "rings": 5});
    let mut low = made(
        json!([coarse, {"op": "normals", "crease_angle": 0}, {"op": "unwrap", "resolution": 128, "padding": 4}]),
    );
    let settings = with!(BakeMaps {
        resolution: 128,
        occlusion: false
    });
    assert_eq!(
        bake_maps(&mut low, &fine, settings).unwrap().missed_texels,
        0
    );
    // The baked map then stands in for the fine ball.
    let mut again =
        made(json!([coarse, {"op": "unwrap", "resolution": 128, "max_angle": 30, "padding": 4}]));
    bake_maps(&mut again, &low, settings).unwrap();
    for model in [&low, &again] {
        let (mesh, read) = (
            &model.mesh,
            reader(model, model.materials[0].normal_texture),
        );
        for triangle in mesh.triangles() {
            let parts = triangle.corners().into_iter().zip([0.7, 0.15, 0.15]);
            let (mut uv, mut normal, mut tangent, mut point) =
                (Vec2::ZERO, Vec3::ZERO, Vec4::ZERO, Vec3::ZERO);
            for (corner, weight) in parts {
                uv += Vec2::from(mesh.get(mesh.uvs(0).unwrap(), corner)) * weight;
                normal += Vec3::from(mesh.get(mesh.normals().unwrap(), corner)) * weight;
                tangent += Vec4::from(mesh.get(mesh.tangents().unwrap(), corner)) * weight;
                point += DVec3::from(mesh.position(mesh.corner_vertex(corner))).as_vec3() * weight;
            }
            let [x, y, z] = read(uv).map(|it| f32::from(it) / 127.5 - 1.0);
            let shaded = tangent.truncate() * x
                + normal.cross(tangent.truncate()) * tangent.w * y
                + normal * z;
            let degrees = shaded.angle_between(point).to_degrees();
            assert!(degrees < 5.0, "{triangle}: {degrees}");
        }
    }
}

#[test]
fn colour_is_that_of_the_outermost_face_and_occlusion_is_half_at_the_foot_of_a_wall() {
    let paint = |color: [f32; 3], name: &str| json!({"op": "material", "material": name, "color": color, "name": name});
    let source = made(json!([
        {"op": "box", "center": [0, 0.01, 0.25], "size": [0.2, 0.02, 0.2]}, paint([0.0, 0.0, 1.0], "tile"),
        {"op": "box", "center": [1.5, 0, 0], "size": [2, 200, 200], "name": "wall"},
        {"op": "plane"}, paint([0.5, 0.0, 0.0], "floor"), {"op": "append", "with": ["tile", "wall"]},
    ]));
    let mut floor = made(json!([{"op": "plane"}]));
    let settings = with!(BakeMaps {
        resolution: 32,
        samples: 256,
        occlusion_distance: Some(0.6)
    });
    assert_eq!(
        bake_maps(&mut floor, &source, settings).unwrap().texels,
        32 * 32
    );
    let color = reader(&floor, floor.materials[0].base_color_texture);
    assert_eq!(
        [color(Vec2::new(0.5, 0.75)), color(Vec2::new(0.5, 0.25))],
        [[0, 0, 255], [188, 0, 0]]
    );
    let light = reader(&floor, floor.materials[0].occlusion_texture);
    assert!(
        light(Vec2::new(0.99, 0.1))[0].abs_diff(132) <= 6 && light(Vec2::new(0.1, 0.1))[0] == 255
    );
}

#[test]
fn baking_again_leaves_no_unused_image_and_any_number_of_threads_gives_the_same() {
    let bake = json!({"op": "bake-maps", "resolution": 32, "samples": 4});
    let steps = json!([{"op": "torus"}, bake, bake]);
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build()
            .unwrap();
        pool.install(|| made(steps.clone()))
    };
    let model = on_threads(1);
    assert!(model.images.len() == 3 && model == on_threads(3));
}

#[test]
fn uvs_that_cannot_hold_a_map_are_refused() {
    let bake = json!({"op": "bake-maps", "resolution": 64});
    let tiled = made(json!([{"op": "plane"}, {"op": "uv-transform", "scale": [5, 5]}]));
    assert_refused(&tiled, bake.clone(), "leaves the texture");
    assert_refused(
        &made(json!([{"op": "box"}])),
        bake.clone(),
        "overlaps itself; run `unwrap`",
    );
    assert_refused(&Model::default(), bake, "is missing");
}
