//! OBJ with MTL, PLY, STL, glTF and GLB. What is read must survive being written and read again.

#![no_main]

use std::io;

use openacre_fuzz::{join, named, pick, split};
use openacre_mesh_core::{Error, Scene, formats, heightmap};

openacre_fuzz::target!(seeds, run);

const NAMES: [&str; 5] = ["a.obj", "a.gltf", "a.glb", "a.ply", "a.stl"];

const OBJ: &str = "mtllib a.mtl\nv 2 0 0 1 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 5 5 5\n\
    vt 0 0\nvt 1 0.5\nvn 0 0 1\no wall\nusemtl brick\nf 1/1/1 2/2/1 3/1/1 \\\n4/2/1 5/1/1 -2/2/1\n\
    g roof\nusemtl glass\ns 1\nf 1//1 2//1 3//1 7//1\nl 1 2\n";
const MTL: &str = "newmtl brick\nKd 1 0.5 0.25\nNs 90\nmap_Kd -o 0.5 0 -s 2 2 -clamp on a.png\n\
    map_d a.png\nmap_Bump -bm 2 a.png\nnewmtl glass\nKe 1 1 0\nd 0.5\nPr 0.2\nPm 1\nillum 0\n";
const PLY: &str = "ply\nformat ascii 1.0\ncomment TextureFile a.png\nelement vertex 4\n\
    property float x\nproperty double y\nproperty short z\nelement face 1\n\
    property list uchar int vertex_indices\nproperty list uchar float texcoord\nproperty int texnumber\n\
    property uchar red\nproperty uchar green\nproperty uchar blue\n\
    element tristrips 1\nproperty list int int vertex_indices\nend_header\n\
    0 0 0\n1 0 0\n1 1 0\n0 1 0\n3 0 1 2 6 0 0 1 0 1 1 0 255 9 9\n8 0 1 2 3 -1 1 2 3\n";
const STL: &str = "solid door\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\n\
    vertex 0 2 0\nendloop\nendfacet\nendsolid door\n";
/// What our own writer never writes.
const GLTF: &str = r#"{"asset":{"version":"2.0"},"scene":0,"scenes":[{"nodes":[0]}],
"extensionsRequired":["KHR_mesh_quantization"],
"extensions":{"OMI_physics_shape":{"shapes":[{"type":"capsule","capsule":{"radius":1,"height":3}},{"type":"convex","convex":{"mesh":0}}]}},
"nodes":[{"children":[1],"rotation":[0,1,0,0],"scale":[1,2,-1],"extras":{"a":1},"extensions":{"OMI_physics_body":{"collider":{"shape":0}}}},
{"mesh":0,"matrix":[1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1],"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":0,"SCALE":1}}}}],
"meshes":[{"primitives":[{"attributes":{"POSITION":0,"NORMAL":1,"COLOR_0":1},"mode":5,"material":0},{"attributes":{"POSITION":1,"TANGENT":1,"TEXCOORD_0":0},"indices":2,"mode":6}]}],
"materials":[{"extensions":{"KHR_materials_pbrSpecularGlossiness":{"diffuseTexture":{"index":0}}}}],
"textures":[{"sampler":0,"source":0}],"samplers":[{"minFilter":9984,"wrapS":33648}],"images":[{"uri":"data:image/png,a%20b"}],
"accessors":[{"componentType":5121,"count":4,"type":"VEC3","sparse":{"count":2,"indices":{"bufferView":0,"componentType":5121},"values":{"bufferView":0}}},
{"bufferView":1,"componentType":5120,"normalized":true,"count":4,"type":"VEC3"},{"bufferView":0,"byteOffset":0,"componentType":5121,"count":4,"type":"SCALAR"}],
"bufferViews":[{"buffer":0,"byteLength":16},{"buffer":0,"byteOffset":0,"byteLength":16,"byteStride":4}],
"buffers":[{"uri":"data:application/octet-stream;base64,AAECAwkAAAAACQAAAAAJAA=="}]}"#;

fn seeds() -> Vec<Vec<u8>> {
    let obj = join(&[OBJ, MTL]);
    let mut seeds = vec![
        named(&NAMES, "a.obj", &obj),
        named(&NAMES, "a.ply", PLY),
        named(&NAMES, "a.stl", STL),
        named(&NAMES, "a.gltf", GLTF),
    ];
    read("a.gltf", GLTF.as_bytes()).unwrap();
    let scene = read("a.obj", &obj).unwrap();
    seeds.extend(NAMES.map(|name| named(&NAMES, name, write(&scene, name).unwrap())));
    seeds
}

fn is_image(name: &str) -> bool {
    name.ends_with(".png")
}

/// The second file stands for every buffer and material library.
fn read(name: &str, input: &[u8]) -> Result<Scene, Error> {
    let files = split(input);
    formats::read_bytes(name, files[0], |side| match files.get(1) {
        _ if is_image(side) => Ok(heightmap::encode_png8(1, 1, &[0]).unwrap()),
        Some(bytes) => Ok(bytes.to_vec()),
        None => Err(io::ErrorKind::NotFound.into()),
    })
}

fn write(scene: &Scene, name: &str) -> Result<Vec<u8>, Error> {
    let encoded = formats::encode(scene, name)?;
    let sides = encoded.side_files.into_iter();
    let mut files = vec![encoded.bytes];
    files.extend(
        sides
            .filter(|it| it.0 == "a.bin" || it.0 == "a.mtl")
            .map(|it| it.1),
    );
    Ok(join(&files))
}

fn triangles(scene: &Scene) -> usize {
    scene.instances().map(|it| it.1.triangles.len()).sum()
}

fn run(input: &[u8]) -> Option<()> {
    let (name, other, bytes) = pick(&NAMES, input)?;
    let scene = read(name, bytes).ok()?;
    // Instances and shared buffers make large scenes, which take long and show nothing more.
    let stored: usize = scene.meshes.iter().map(|it| it.triangles.len()).sum();
    (stored + triangles(&scene) + scene.nodes.len() < 2000).then_some(())?;
    let other = NAMES[usize::from(other) % NAMES.len()];
    let again = read(other, &write(&scene, other).ok()?).expect("we wrote it");
    assert_eq!(triangles(&again), triangles(&scene));
    Some(())
}
