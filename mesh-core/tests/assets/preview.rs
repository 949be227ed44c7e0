use openacre_mesh_core::preview::{Picture, Settings, render, render_mesh};
use openacre_mesh_core::{
    AlphaMode, Attribute, Filter, Image, IndexedMesh, Material, Scene, Texture, matrix,
};

use crate::samples::*;

const BLACK: [u8; 3] = [0; 3];
const RED: [u8; 3] = [255, 0, 0];
const BLUE: [u8; 3] = [0, 0, 255];

/// From the origin along -Z, so that a point lands on pixel 50 + 50 x / -z, 50 - 50 y / -z.
fn square_view() -> Settings {
    let mut settings = Settings::default();
    (settings.size, settings.field_of_view, settings.background) = ([100, 100], 90.0, BLACK);
    (settings.eye, settings.target) = (Some([0.0; 3]), Some([0.0, 0.0, -1.0]));
    settings
}

/// An unlit quad with the image's top left, bottom left, bottom right and top right at the corners.
fn poster(corners: [[f64; 3]; 4], image: Image) -> Scene {
    let mut mesh = IndexedMesh::new(corners.into(), vec![[0, 1, 2], [0, 2, 3]]);
    mesh.uvs = vec![Attribute::per_vertex(vec![
        [0.0, 0.0],
        [0.0, 1.0],
        [1.0, 1.0],
        [1.0, 0.0],
    ])];
    mesh.materials = vec![Some(0); 2];
    let mut material = Material::default();
    (material.unlit, material.alpha_mode) = (true, AlphaMode::Mask);
    material
        .base_color_texture
        .insert(Texture::new(0))
        .sampler
        .mag_filter = Filter::Nearest;
    let mut scene = Scene::from(mesh);
    (scene.materials, scene.images) = (vec![material], vec![image]);
    scene
}

const FACING: [[f64; 3]; 4] = [
    [-1.0, 1.0, -1.0],
    [-1.0, -1.0, -1.0],
    [1.0, -1.0, -1.0],
    [1.0, 1.0, -1.0],
];

fn pixel(picture: &Picture, x: usize, y: usize) -> [u8; 3] {
    picture.pixels[y * picture.size[0] as usize + x]
}

#[test]
fn textures_are_upright_and_masked() {
    let mut webp = Vec::new();
    image::codecs::webp::WebPEncoder::new_lossless(&mut webp)
        .encode(
            QUADRANTS.as_flattened(),
            2,
            2,
            image::ExtendedColorType::Rgba8,
        )
        .unwrap();
    for image in [quadrants(), Image::new("", webp)] {
        let picture = render(&poster(FACING, image), &square_view()).unwrap();
        assert_eq!(
            [(20, 20), (80, 20), (20, 80), (80, 80)].map(|(x, y)| pixel(&picture, x, y)),
            [RED, [0, 255, 0], BLUE, BLACK]
        );
    }
    let picture = render(
        &poster(FACING, Image::new("torn", &quadrants().bytes[..40])),
        &square_view(),
    )
    .unwrap();
    assert!(picture.warnings[0].contains("torn"));
    assert!(
        picture.pixels.iter().all(|&pixel| pixel == [255; 3]),
        "a crack"
    );
}

#[test]
fn a_floor_that_passes_behind_the_eye_is_drawn_in_perspective() {
    let floor = [
        [-9.0, -1.0, -10.0],
        [-9.0, -1.0, 2.0],
        [9.0, -1.0, 2.0],
        [9.0, -1.0, -10.0],
    ];
    let picture = render(&poster(floor, quadrants()), &square_view()).unwrap();
    // The far edge lands on row 55, and the middle of the image, 4 m away, on row 62.5.
    assert_eq!(
        [54, 55, 61, 63, 99].map(|y| pixel(&picture, 40, y)),
        [BLACK, RED, RED, BLUE, BLUE]
    );
}

#[test]
fn the_nearer_surface_wins_in_either_order_and_glass_blends() {
    for order in [[0, 1], [1, 0]] {
        let mut scene = poster(FACING, quadrants());
        let mut glass = Material::default();
        (glass.unlit, glass.alpha_mode, glass.base_color) =
            (true, AlphaMode::Blend, [0.0, 0.0, 1.0, 0.5]);
        scene.materials.push(glass);
        let panes = [-2.0, -0.5].map(|z| FACING.map(|[x, y, _]| [x * 9.0, y * 9.0, z]));
        for at in order {
            let mut pane = IndexedMesh::new(panes[at].into(), vec![[0, 1, 2], [0, 2, 3]]);
            pane.materials = vec![Some(1); 2];
            scene.add_mesh(pane);
        }
        let picture = render(&scene, &square_view()).unwrap();
        // Half and three quarters of full light are 188 and 225 in sRGB.
        assert_eq!(
            [pixel(&picture, 10, 30), pixel(&picture, 90, 70)],
            [[188, 0, 188], [0, 0, 225]]
        );
    }
}

#[test]
fn framing_shows_the_whole_model_wherever_it_is() {
    let mut settings = Settings::default();
    settings.size = [80, 60];
    let near = render_mesh(&cube(), &settings).unwrap();
    let is_drawn = |y: &usize| (0..80).any(|x| pixel(&near, x, *y) != settings.background);
    assert!(!is_drawn(&0) && !is_drawn(&59) && (0..60).filter(is_drawn).count() > 45);

    let mut mesh = cube();
    mesh.transform(&matrix::compose(
        [4e6, 0.0, -4e6],
        [0.0, 0.0, 0.0, 1.0],
        [-0.01, 0.01, 0.01],
    ));
    assert_near(
        render_mesh(&mesh, &settings).unwrap().pixels.as_flattened(),
        near.pixels.as_flattened(),
        1.0,
    );
    assert!(near.to_png().unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn a_wireframe_marks_edges_only() {
    let mut settings = square_view();
    settings.wireframe = true;
    let picture = render(&poster(FACING, quadrants()), &settings).unwrap();
    assert!(pixel(&picture, 20, 20)[0] < 150);
    assert_eq!(pixel(&picture, 20, 25), RED);
}

#[test]
fn impossible_settings_are_refused() {
    let changed = |change: fn(&mut Settings)| {
        let mut settings = square_view();
        change(&mut settings);
        render(&Scene::default(), &settings)
    };
    assert_eq!(changed(|_| {}).unwrap().pixels, [BLACK; 10_000]);
    assert_refused(changed(|settings| settings.size = [0, 5]), &["empty"]);
    assert_refused(
        changed(|settings| settings.size = [u32::MAX; 2]),
        &["limit"],
    );
    assert_refused(
        changed(|settings| settings.eye = settings.target),
        &["apart"],
    );
    assert_refused(
        changed(|settings| settings.field_of_view = f64::NAN),
        &["field of view"],
    );
}
