//! A glTF model comes out in the shape that it was saved in, with all that it says about itself.

use openacre_mesh_core::{AlphaMode, Collider, Mesh, Node, Scene, formats};
use serde_json::{Value, json};

use crate::gltf::{document, floats, load, of_points, triangle};
use crate::samples::*;

/// A triangle, with one accessor more for each list of three values of this width.
fn triangle_with(lists: &[&[f32]]) -> Value {
    let corners = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    let lists = [&[&corners[..]], lists].concat();
    let accessor = |(view, list): (usize, &&[f32])| {
        let kind = format!("VEC{}", list.len() / 3);
        json!({ "bufferView": view, "componentType": 5126, "type": kind, "count": 3 })
    };
    let views: Vec<_> = lists.iter().map(|list| floats(list)).collect();
    document(&views, lists.iter().enumerate().map(accessor).collect())
}

fn written(scene: &Scene) -> Value {
    serde_json::from_slice(&formats::encode(scene, "a.gltf").unwrap().bytes).unwrap()
}

#[test]
fn default_morph_weights_shape_the_mesh_and_a_nodes_own_replace_them() {
    let up = [0.0, 0.0, 1.0].repeat(3);
    let mut file = triangle_with(&[&up, &[4.0, 0.0, 0.0].repeat(3)]);
    let primitive = &mut file["meshes"][0]["primitives"][0];
    primitive["attributes"]["NORMAL"] = 1.into();
    primitive["targets"] = json!([{ "POSITION": 1 }, { "POSITION": 2, "NORMAL": 2 }]);
    file["meshes"][0]["weights"] = json!([0.5, 0]);
    let own = json!({ "mesh": 0, "weights": [0, 0.25] });
    file["nodes"] = json!([own, { "mesh": 0 }, own]);
    let scene = round_trip(&load(&file).unwrap(), "a.glb");
    let firsts: Vec<_> = scene
        .instances()
        .map(|(_, mesh)| mesh.positions[0])
        .collect();
    assert_eq!(firsts, [[1.0, 0.0, 0.0], [0.0, 0.0, 0.5], [1.0, 0.0, 0.0]]);
    assert_eq!(scene.meshes.len(), 2);
    let (_, leaning) = scene.instances().next().unwrap();
    let half = 0.5f32.sqrt();
    assert_near(
        &leaning.normals.as_ref().unwrap().values[0],
        &[half, 0.0, half],
        1e-6,
    );
}

#[test]
fn a_skinned_mesh_stands_in_the_pose_of_its_joints() {
    let joints = [0.0, 1.0, 0.0, 0.0].repeat(3);
    let weights = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.5, 0.5, 0.0, 0.0];
    let mut file = triangle_with(&[&joints, &weights, &[0.0, 0.0, 1.0].repeat(3)]);
    file["meshes"][0]["primitives"][0]["attributes"] =
        json!({ "POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2, "NORMAL": 3 });
    file["skins"] = json!([{ "joints": [1, 2] }]);
    let quarter_turn = [0.0, 0.5f64.sqrt(), 0.0, 0.5f64.sqrt()];
    file["nodes"] = json!([
        { "mesh": 0, "skin": 0, "translation": [900, 0, 0] },
        { "translation": [0, 10, 0], "children": [2] },
        { "translation": [0, 2, 0], "rotation": quarter_turn },
    ]);
    let mesh = load(&file).unwrap().flatten().unwrap();
    let posed = [0.0, 10.0, 0.0, 0.0, 12.0, -1.0, 0.0, 12.0, 0.0];
    assert_near(mesh.positions.as_flattened(), &posed, 1e-9);
    assert_near(&mesh.normals.unwrap().values[1], &[1.0, 0.0, 0.0], 1e-6);

    file["meshes"][0]["primitives"][0]["attributes"]["JOINTS_0"] = 4.into();
    let mut beyond = triangle_with(&[&joints, &weights, &[0.0; 9], &[7.0; 12]]);
    for key in ["meshes", "skins", "nodes"] {
        beyond[key] = file[key].clone();
    }
    assert_refused(load(&beyond), &["nodes[0]", "joint 7", "only 2"]);
}

#[test]
fn a_hidden_node_hides_all_below_it_and_stays_hidden_in_gltf() {
    let mut file = triangle();
    let visible = |value| json!({ "KHR_node_visibility": { "visible": value } });
    file["extensionsRequired"] = json!(["KHR_node_visibility"]);
    file["nodes"] = json!([
        { "mesh": 0, "children": [1], "extensions": visible(false) },
        { "mesh": 0, "extensions": visible(true) },
        { "mesh": 0, "name": "shown" },
    ]);
    let scene = load(&file).unwrap();
    for format in FORMATS {
        assert_eq!(round_trip(&scene, format).flatten().unwrap().area(), 0.5);
    }
    let nodes = &written(&scene)["nodes"];
    assert_eq!(
        (&nodes[0]["extensions"], &nodes[1]["mesh"]),
        (&visible(false), &json!(0))
    );
}

#[test]
fn a_mesh_without_normals_is_flat_shaded() {
    let points = [[0.0; 3], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [1.0, 0.1, 1.0]];
    let mut file = of_points(&points);
    file["meshes"][0]["primitives"][0]["mode"] = 5.into();
    let scene = load(&file).unwrap();
    for scene in [
        round_trip(&scene, "a.obj"),
        round_trip(&scene, "a.glb"),
        scene,
    ] {
        let mesh = scene.flatten().unwrap();
        let drawn = mesh.to_render(40.0);
        assert_eq!((mesh.positions.len(), drawn.positions.len()), (4, 6));
        assert_eq!(drawn.normals[..3], [[0.0, 1.0, 0.0]; 3]);
    }
}

#[test]
fn later_colour_sets_survive_editing_and_a_white_first_one() {
    let data = [0.25, 2.0, 0.5, 1.0].repeat(3);
    let mut file = triangle_with(&[&[1.0; 9], &data]);
    file["meshes"][0]["primitives"][0]["attributes"] =
        json!({ "POSITION": 0, "COLOR_0": 1, "COLOR_1": 2 });
    let (mesh, _) = Mesh::from_indexed(&load(&file).unwrap().flatten().unwrap()).unwrap();
    let back = round_trip(&mesh.to_indexed().into(), "a.glb")
        .flatten()
        .unwrap();
    assert_eq!(back.colors.unwrap().values, [[1.0; 4]; 3]);
    assert_eq!(back.extra_colors[0].values.as_flattened(), data);
}

#[test]
fn credits_extras_cameras_and_lights_survive() {
    let mut file = triangle();
    file["asset"]["copyright"] = "CC BY 4.0, Ann".into();
    file["scenes"] = json!([{ "name": "yard", "nodes": [0] }]);
    file["materials"] = json!([{}]);
    let owners = [
        "",
        "/asset",
        "/scenes/0",
        "/nodes/0",
        "/meshes/0",
        "/materials/0",
    ];
    for owner in owners {
        file.pointer_mut(owner).unwrap()["extras"] = json!({ "of": owner, "none": null });
    }
    file["materials"][0]["extras"]["engine_material"] = "/Game/Glass".into();
    file["cameras"] =
        json!([{ "type": "perspective", "perspective": { "yfov": 0.5, "znear": 0.1 } }]);
    file["extensions"]["KHR_lights_punctual"] = json!({ "lights": [{ "type": "point" }] });
    file["nodes"][0]["camera"] = 0.into();
    file["nodes"][0]["extensions"]["KHR_lights_punctual"] = json!({ "light": 0 });
    let scene = load(&file).unwrap();
    let back = written(&scene);
    let others = [
        "/asset/copyright",
        "/scenes",
        "/cameras",
        "/extensions",
        "/nodes",
    ]
    .map(String::from);
    for pointer in owners
        .map(|it| format!("{it}/extras"))
        .iter()
        .chain(&others)
    {
        assert_eq!(back.pointer(pointer), file.pointer(pointer), "{pointer}");
    }
    let credit = round_trip(&scene, "a.obj").metadata.copyright;
    assert_eq!(credit.as_deref(), Some("CC BY 4.0, Ann"));
}

#[test]
fn colliders_survive() {
    let mut scene = Scene::from(cube());
    let (radius, height) = (0.5, 3.0);
    for collider in [
        Collider::Mesh(0),
        Collider::Hull(0),
        Collider::Box([1.0, 2.0, 3.0]),
        Collider::Capsule {
            radius,
            length: 0.0,
        },
        Collider::Capsule {
            radius,
            length: 2.0,
        },
        Collider::Cylinder { radius, height },
    ] {
        let mut node = Node::default();
        node.collider = Some(collider);
        scene.add_node(node);
    }
    assert_eq!(round_trip(&scene, "a.glb").nodes, scene.nodes);
}

fn with_material(material: Value, images: [&[[u8; 4]]; 2]) -> Scene {
    let mut file = triangle();
    file["meshes"][0]["primitives"][0]["material"] = 0.into();
    file["materials"] = json!([material]);
    file["images"] = json!([{ "uri": "a.png" }, { "uri": "b.png" }]);
    file["textures"] = json!([{ "source": 0 }, { "source": 1 }]);
    let sides = [("a.png", row_of(images[0])), ("b.png", row_of(images[1]))];
    read_with("a.gltf", file.to_string(), &sides).unwrap()
}

#[test]
fn material_extensions_survive_with_their_textures() {
    let usage = json!({ "index": 1, "texCoord": 1, "scale": 0.5 });
    let extensions = json!({
        "KHR_materials_clearcoat": { "clearcoatFactor": 1, "clearcoatNormalTexture": usage },
        "KHR_materials_ior": { "ior": 1.33 },
    });
    let scene = with_material(json!({ "extensions": extensions }), [&[[1; 4]], &[[2; 4]]]);
    let file = written(&scene);
    let mut expected = extensions.clone();
    expected["KHR_materials_clearcoat"]["clearcoatNormalTexture"]["index"] = 0.into();
    assert_eq!(file["materials"][0]["extensions"], expected);
    assert_eq!(
        file["extensionsUsed"],
        json!(["KHR_materials_clearcoat", "KHR_materials_ior"])
    );
    assert!(file["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_1"].is_number());
    let back = round_trip(&scene, "a.glb");
    assert_eq!(
        texels(&back, back.materials[0].all_textures().next().copied()),
        [[2; 4]]
    );
}

#[test]
fn glass_is_blended_where_there_is_no_transmission() {
    let images: [&[_]; 2] = [&[[9, 8, 7, 0]], &[[0, 0, 0, 255], [255, 0, 0, 255]]];
    let mut glass = json!({ "extensions": {
        "KHR_materials_transmission": { "transmissionFactor": 1 },
        "KHR_materials_volume": { "thicknessFactor": 2, "attenuationDistance": 1, "attenuationColor": [0.5, 1, 1] },
    }});
    let pane = &round_trip(&with_material(glass.clone(), images), "a.obj").materials[0];
    assert_eq!(
        (pane.alpha_mode, pane.base_color),
        (AlphaMode::Blend, [0.25, 1.0, 1.0, 0.25])
    );

    glass["pbrMetallicRoughness"]["baseColorTexture"]["index"] = 0.into();
    glass["extensions"]["KHR_materials_transmission"]["transmissionTexture"]["index"] = 1.into();
    let window = with_material(glass, images);
    let window = window.with_blended_glass();
    let frame_and_pane = texels(&window, window.materials[0].base_color_texture);
    assert_eq!(frame_and_pane, [[9, 8, 7, 255], [9, 8, 7, 64]]);
}

#[test]
fn specular_glossiness_gold_is_a_metal_and_not_black() {
    let read = |keys: Value| {
        let material = json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": keys } });
        let diffuse = [[0, 0, 0, 255], [200, 0, 0, 255]];
        with_material(
            material,
            [&diffuse, &[[255, 200, 90, 204], [50, 50, 50, 0]]],
        )
    };
    let plain = read(json!({ "diffuseFactor": [0, 0, 0, 1], "specularFactor": [1, 0.75, 0.25] }));
    let gold = &plain.materials[0];
    assert_eq!(
        (gold.base_color, gold.metallic),
        ([1.0, 0.75, 0.25, 1.0], 1.0)
    );

    let mapped = read(
        json!({ "diffuseTexture": { "index": 0 }, "specularGlossinessTexture": { "index": 1 } }),
    );
    let gilded = &mapped.materials[0];
    assert_eq!(
        texels(&mapped, gilded.base_color_texture),
        [[255, 200, 90, 255], [200, 0, 0, 255]]
    );
    assert_eq!(
        texels(&mapped, gilded.metallic_roughness_texture),
        [[255, 51, 255, 255], [255, 255, 0, 255]]
    );
}
