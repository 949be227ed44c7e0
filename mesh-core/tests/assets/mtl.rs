//! MTL's maps, as the specification and the common exporters mean them.

use openacre_mesh_core::{AlphaMode, Material, Scene, Wrap};

use crate::samples::*;

fn greys(levels: &[u8]) -> Vec<u8> {
    row_of(&Vec::from_iter(levels.iter().map(|&it| [it, it, it, 255])))
}

fn with_library(library: &str, images: &[(&str, Vec<u8>)]) -> (Scene, Material) {
    let obj = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3";
    let sides = [images, &[("a.mtl", library.into())]].concat();
    let scene = read_with("a.obj", obj, &sides).unwrap();
    assert_eq!(scene.warnings, [""; 0], "{library}");
    let material = scene.materials[0].clone();
    (scene, material)
}

fn with(statements: &str, images: &[(&str, Vec<u8>)]) -> (Scene, Material) {
    with_library(&format!("newmtl m\n{statements}"), images)
}

#[test]
fn options_may_follow_the_name() {
    for (statement, name) in [
        ("old wall.png -s 2 3 -clamp on -bm 0.5", "old wall.png"),
        (
            "-bm 0.5 \"a - b.png\" -clamp on -s 2 3 1 # tiled",
            "a - b.png",
        ),
        ("-s 2 3 -clamp on -bm 0.5 2 -o old.png", "2 -o old.png"),
    ] {
        let (_, material) = with(&format!("norm {statement}"), &[(name, greys(&[9]))]);
        let texture = material.normal_texture.unwrap();
        assert_eq!(
            (
                texture.transform.scale,
                texture.sampler.wrap,
                material.normal_scale
            ),
            ([2.0, 3.0], [Wrap::Clamp; 2], 0.5)
        );
    }
}

#[test]
fn a_separate_opacity_map_becomes_the_alpha_of_the_base_colour() {
    let green = ("leaf.png", row_of(&[[0, 200, 0, 255]]));
    let clear_and_solid = row_of(&[[255, 0, 9, 0], [0, 255, 9, 255]]);
    for (options, mask, alphas, mode) in [
        ("", greys(&[0, 255]), [0, 255], AlphaMode::Mask),
        ("", greys(&[100, 150]), [100, 150], AlphaMode::Blend),
        ("", clear_and_solid.clone(), [0, 255], AlphaMode::Mask),
        ("-imfchan r", clear_and_solid, [255, 0], AlphaMode::Mask),
        ("-mm 1 -1", greys(&[0, 255]), [255, 0], AlphaMode::Mask),
        ("-o 0.5", greys(&[0, 255]), [255, 0], AlphaMode::Mask),
    ] {
        let statements = format!("map_Kd leaf.png\nmap_d {options} mask.png");
        let (scene, material) = with(&statements, &[green.clone(), ("mask.png", mask)]);
        let found = texels(&scene, material.base_color_texture);
        assert_eq!(found, alphas.map(|alpha| [0, 200, 0, alpha]), "{options}");
        assert_eq!((material.alpha_mode, scene.images.len()), (mode, 1));
        assert_eq!(round_trip(&scene, "b.obj").materials[0].alpha_mode, mode);
    }
    let (scene, material) = with("Kd 1 0 0\nmap_d m.tga", &[("m.tga", tga([51; 3]))]);
    assert_eq!(
        texels(&scene, material.base_color_texture),
        [[255, 255, 255, 51]]
    );
    assert_eq!(material.base_color, [1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn roughness_and_metalness_come_out_as_each_exporter_means_them() {
    let images = [("r.png", greys(&[64])), ("m.png", greys(&[204]))];
    let (rough, metal) = (64.0 / 255.0, 0.8);
    for (library, expected) in [
        ("newmtl m\nmap_Pr r.png\nmap_Pm m.png", [rough, metal]),
        (
            "newmtl m\nPr 0\nPm 0\nmap_Pr r.png\nmap_Pm m.png",
            [rough, metal],
        ),
        ("newmtl m\nNs 90\nmap_Pr r.png", [rough, 0.0]),
        ("newmtl m\nPm 1\nmap_Pr r.png", [rough, 1.0]),
        ("newmtl m\nPr 0.5\nmap_Pm m.png", [0.5, metal]),
        // A quarter of the exponent 1000 is a roughness of a half.
        ("newmtl m\nNs 1000\nmap_Ns r.png", [0.5, 0.0]),
        ("newmtl m\nmap_Ns r.png", [rough, 0.0]),
        (
            "# Blender 2.9 MTL File\nnewmtl m\nNs 225\nmap_Ns r.png\nrefl m.png",
            [rough, metal],
        ),
        (
            "# Blender 4.2 MTL File\nnewmtl m\nKa 0.3 0.3 0.3\nillum 3\nmap_Ns r.png",
            [rough, 0.3],
        ),
    ] {
        let (scene, _) = with_library(library, &images);
        for scene in [round_trip(&scene, "b.obj"), round_trip(&scene, "b.glb")] {
            let material = &scene.materials[0];
            let [_, g, b, _] =
                texels(&scene, material.metallic_roughness_texture)[0].map(f32::from);
            let found = [
                g * material.roughness / 255.0,
                b * material.metallic / 255.0,
            ];
            let is_near = |at: usize| (found[at] - expected[at]).abs() < 0.005;
            assert!(is_near(0) && is_near(1), "{library}: {found:?}");
        }
    }
}

#[test]
fn a_bump_map_holds_heights_unless_its_texels_are_normals() {
    let bumped = |image: Vec<u8>| {
        let (scene, material) = with("bump b.png", &[("b.png", image)]);
        texels(&scene, material.normal_texture)
    };
    for even in [[60, 60, 60, 255], [200, 200, 200, 255], [150, 80, 40, 255]] {
        assert_eq!(bumped(row_of(&[even])), [[128, 128, 255, 255]]);
    }
    let leaning = [[200, 128, 230, 255], [128, 128, 255, 255]];
    assert_eq!(bumped(row_of(&leaning)), leaning);

    // A step of 1% of the width, over two texels of 200, is a slope of 45 degrees.
    let step: Vec<_> = (0..200).map(|at| if at < 100 { 0 } else { 255 }).collect();
    assert_eq!(bumped(greys(&step))[100], [37, 128, 218, 255]);
    let rows: Vec<_> = step.iter().flat_map(|&level| [level; 200]).collect();
    let higher_below = png(
        [200; 2],
        png::ColorType::Grayscale,
        png::BitDepth::Eight,
        &[],
        &rows,
    );
    assert_eq!(bumped(higher_below)[100 * 200], [128, 218, 218, 255]);
}

#[test]
fn mayas_transparency_and_a_specular_map_are_kept() {
    let alpha = |statements| with(statements, &[]).1.base_color[3];
    assert_eq!(alpha("illum 4\nTf 1 1 1"), 1.0);
    assert_eq!(alpha("illum 4\nTf 0.25 0.25 0.25"), 0.25);
    assert_eq!(alpha("illum 2\nTf 0.25 0.25 0.25"), 1.0);

    let (scene, _) = with("map_Ks s.png", &[("s.png", greys(&[7]))]);
    let scene = round_trip(&round_trip(&scene, "b.glb"), "c.obj");
    let (key, texture) = &scene.materials[0].extensions[0].textures[0];
    assert_eq!(key, "specularColorTexture");
    assert_eq!(texels(&scene, Some(*texture)), [[7, 7, 7, 255]]);
}

#[test]
fn a_tall_map_and_a_wide_one_cannot_ask_for_memory_without_end() {
    let line = |size| {
        png(
            size,
            png::ColorType::Grayscale,
            png::BitDepth::Eight,
            &[],
            &[0; 16_384],
        )
    };
    let sides = [
        (
            "a.mtl",
            b"newmtl m\nmap_Kd wide.png\nmap_d tall.png".to_vec(),
        ),
        ("wide.png", line([16_384, 1])),
        ("tall.png", line([1, 16_384])),
    ];
    let obj = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3";
    let scene = read_with("a.obj", obj, &sides).unwrap();
    assert!(scene.warnings[0].contains("far more texels"));
}

#[test]
fn blenders_glass_and_clear_coat_become_extensions() {
    let (_, material) = with_library(
        "# Blender 5.0\nnewmtl m\nd 1\nTf 1 1 1\nPc 0.5\nPcr 0.25",
        &[],
    );
    let keys: Vec<_> = material.extensions.iter().map(|it| &it.json).collect();
    let coat = r#"{"clearcoatFactor":0.5,"clearcoatRoughnessFactor":0.25}"#;
    assert_eq!(keys, [coat, r#"{"transmissionFactor":1.0}"#]);
    assert_eq!(with("d 1\nTf 1 1 1\nPc 0", &[]).1.extensions, []);
}

#[test]
fn an_image_with_no_alpha_is_not_written_as_an_opacity_map() {
    let (scene, _) = with("d 0.5\nmap_Kd c.png", &[("c.png", greys(&[9]))]);
    let encoded = openacre_mesh_core::formats::encode(&scene, "b.obj").unwrap();
    let library = str::from_utf8(&encoded.side_files[1].1).unwrap();
    assert!(
        library.contains("d 0.5\n") && !library.contains("map_d"),
        "{library}"
    );
}
