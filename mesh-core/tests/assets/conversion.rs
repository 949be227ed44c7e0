use openacre_mesh_core::{
    Attribute, Filter, Image, IndexedMesh, Node, Scene, Texture, Wrap, formats, matrix,
};

use crate::samples::*;

fn at_corners<T: Copy>(mesh: &IndexedMesh, attribute: Option<&Attribute<T>>) -> Vec<T> {
    (0..mesh.triangles.len())
        .flat_map(|at| attribute.unwrap().at(&mesh.triangles, at))
        .collect()
}

fn points(mesh: &IndexedMesh) -> Vec<f64> {
    (0..mesh.triangles.len())
        .flat_map(|at| corners(mesh, at))
        .flatten()
        .collect()
}

#[test]
fn attributes_materials_and_images_survive_obj_and_gltf() {
    let scene = painted_cube();
    let source = &scene.meshes[0];
    for format in ["a.obj", "a.gltf", "a.glb"] {
        let back = round_trip(&scene, format);
        let mesh = &back.meshes[0];
        assert_eq!(
            (&back.materials, &back.images[0].bytes),
            (&scene.materials, &scene.images[0].bytes),
            "{format}"
        );
        assert_eq!(
            (points(mesh), &mesh.materials, &mesh.name),
            (points(source), &source.materials, &source.name),
            "{format}"
        );
        assert_eq!(
            at_corners(mesh, mesh.uvs.first()),
            at_corners(source, source.uvs.first()),
            "{format}"
        );
        assert_near(
            at_corners(mesh, mesh.colors.as_ref()).as_flattened(),
            at_corners(source, source.colors.as_ref()).as_flattened(),
            1e-6,
        );
        assert_normals_match_faces(mesh);
    }
}

#[test]
fn every_field_of_a_material_survives_gltf() {
    let mut scene = painted_cube();
    let mesh = &mut scene.meshes[0];
    mesh.uvs.push(Attribute::per_vertex(vec![[0.5, 3.0]; 8]));
    mesh.tangents = Some(Attribute::per_vertex(vec![[0.0, 1.0, 0.0, -1.0]; 8]));
    let material = &mut scene.materials[0];
    (
        material.double_sided,
        material.unlit,
        material.engine_material,
    ) = (true, true, Some("/Game/Brick".into()));
    (material.normal_scale, material.occlusion_strength) = (0.3, 0.7);
    let mip_filters = [None, Some(Filter::Nearest), Some(Filter::Linear)];
    for (at, slot) in material.textures_mut().into_iter().enumerate() {
        let texture = slot.insert(Texture::new(0));
        texture.uv_set = 1;
        texture.transform.rotation = 0.1;
        texture.sampler.wrap[1] = Wrap::Mirror;
        texture.sampler.min_filter = [Filter::Nearest, Filter::Linear][at % 2];
        texture.sampler.mip_filter = mip_filters[at % 3];
    }
    let back = round_trip(&scene, "a.glb");
    assert_eq!(back.materials, scene.materials);
    assert_eq!(back.meshes[0].uvs[1].values[0], [0.5, 3.0]);
    assert_eq!(
        back.meshes[0].tangents.as_ref().unwrap().values[0],
        [0.0, 1.0, 0.0, -1.0]
    );
}

#[test]
fn ply_folds_materials_into_colours_and_uvs() {
    let back = round_trip(&painted_cube(), "a.ply");
    let mesh = &back.meshes[0];
    assert_eq!(
        (mesh.material(0), mesh.material(11), &back.images[0].bytes),
        (Some(0), None, &quadrants().bytes)
    );
    assert_eq!(mesh.uvs[0].at(&mesh.triangles, 0)[1], [2.25, 1.5]);
    assert_near(
        &mesh.colors.as_ref().unwrap().at(&mesh.triangles, 11)[1],
        &[0.5, 0.25, 0.25, 0.5],
        0.005,
    );
    assert_normals_match_faces(mesh);
}

#[test]
fn colours_that_differ_by_face_survive_obj() {
    let mut mesh = cube();
    let corners = (0..12).map(|triangle| [triangle % 2; 3]).collect();
    mesh.colors = Some(Attribute {
        values: vec![[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]],
        corners: Some(corners),
    });
    let back = round_trip(&mesh.clone().into(), "a.obj").flatten().unwrap();
    assert_eq!(
        at_corners(&back, back.colors.as_ref()),
        at_corners(&mesh, mesh.colors.as_ref())
    );
    assert_normals_match_faces(&back);
}

#[test]
fn an_empty_scene_is_a_valid_file() {
    for format in FORMATS {
        for scene in [Scene::default(), IndexedMesh::default().into()] {
            assert_eq!(
                round_trip(&scene, format).flatten().unwrap(),
                IndexedMesh::default(),
                "{format}"
            );
        }
    }
}

#[test]
fn a_model_far_from_the_origin_keeps_its_shape() {
    let mut mesh = cube();
    mesh.transform(&matrix::compose(
        [3e6 + 0.123, 10.0, -5e6 / 3.0],
        [0.1, 0.2, 0.3, 0.9],
        [1.0; 3],
    ));
    let mut scene = Scene::from(mesh);
    for lift in [0.0, 5.0] {
        scene.nodes[0].local[3][1] = lift;
        scene.nodes[0].world[3][1] = lift;
        for format in FORMATS {
            let slack = if format.contains(".gl") { 1e-6 } else { 0.0 };
            assert_near(
                &points(&round_trip(&scene, format).flatten().unwrap()),
                &points(&scene.flatten().unwrap()),
                slack,
            );
        }
    }
}

#[test]
fn random_hierarchies_keep_their_shape_and_gltf_keeps_their_instancing() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut scene = Scene::from(cube());
        let has_shear = seed % 2 == 0;
        for parent in 0..5 {
            let mut node = Node::default();
            let scale =
                [(); 3].map(|()| (0.5 + random.f64()) * if random.bool() { -1.0 } else { 1.0 });
            node.local = matrix::compose(
                [random.f64(); 3],
                [(); 4].map(|()| random.f64() - 0.5),
                scale,
            );
            node.local[1][0] += if has_shear && random.bool() { 0.3 } else { 0.0 };
            (node.parent, node.mesh) = (Some(parent), Some(0));
            scene.add_node(node);
        }
        for format in FORMATS {
            let back = round_trip(&scene, format);
            assert_near(
                &points(&back.flatten().unwrap()),
                &points(&scene.flatten().unwrap()),
                1e-5,
            );
            assert!(
                has_shear || !format.contains(".gl") || back.meshes.len() == 1,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn side_files_get_safe_and_distinct_names() {
    let mut scene = painted_cube();
    scene.images = ["../Wall", "../wall"]
        .map(|name| Image::new(name, quadrants().bytes))
        .into();
    scene.materials[1].base_color_texture = Some(Texture::new(1));
    scene.materials[1].name = scene.materials[0].name.clone();
    let names: Vec<_> = formats::encode(&scene, "out/my gate.obj")
        .unwrap()
        .side_files
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(
        names,
        [
            "my_gate_.._Wall.png",
            "my_gate_.._wall.1.png",
            "my_gate.mtl"
        ]
    );
    assert_eq!(round_trip(&scene, "a.obj").materials.len(), 2);
}

#[test]
fn a_tga_texture_becomes_a_png_in_gltf() {
    let mut scene = painted_cube();
    scene.images[0] = Image::new("old", tga([10, 20, 30]));
    let back = round_trip(&scene, "a.glb");
    assert_eq!(
        texels(&back, back.materials[0].base_color_texture),
        [[10, 20, 30, 255]]
    );
}

#[test]
fn dds_and_ktx2_without_basis_become_png_in_gltf() {
    use openacre_textures::{Bitmap, Settings, Texture};
    let red = Bitmap::new([4, 4], vec![[255, 0, 0, 255]; 16]).unwrap();
    let texture = Texture::encode(&red, &Settings::default()).unwrap();
    for file in [texture.to_dds(), texture.to_ktx2()] {
        let mut scene = painted_cube();
        scene.images[0] = Image::new("red", file);
        let back = round_trip(&scene, "a.glb");
        assert_eq!(back.images[0].media_type, "image/png");
        let texture = back.materials[0].base_color_texture;
        assert_eq!(texels(&back, texture), red.texels());
    }
}

#[test]
fn a_texture_that_gltf_cannot_hold_is_a_warning() {
    let mut scene = painted_cube();
    scene.images[0] = Image::new("old", &b"DDS |\0\0\0"[..]);
    assert!(formats::encode(&scene, "a.glb").unwrap().warnings[0].contains("dds"));
    assert_eq!(
        round_trip(&scene, "a.glb").materials[0].base_color_texture,
        None
    );
}
