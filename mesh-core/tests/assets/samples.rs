//! Small models and images, and measures that share no code with the crate.

use std::array::from_fn;

use openacre_mesh_core::{
    AlphaMode, Attribute, Bounds, Error, Image, IndexedMesh, Material, Scene, Texture, Wrap,
    formats,
};

pub(crate) const FORMATS: [&str; 5] = ["a.obj", "a.gltf", "a.glb", "a.ply", "a.stl"];

pub(crate) fn read_with(
    name: &str,
    bytes: impl AsRef<[u8]>,
    sides: &[(impl AsRef<str>, impl AsRef<[u8]>)],
) -> Result<Scene, Error> {
    formats::read_bytes(name, bytes.as_ref(), |wanted| {
        let found = sides.iter().find(|(name, _)| name.as_ref() == wanted);
        found
            .map(|(_, bytes)| bytes.as_ref().to_vec())
            .ok_or(std::io::ErrorKind::NotFound.into())
    })
}

pub(crate) fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Scene, Error> {
    read_with(name, bytes, &[("", ""); 0])
}

pub(crate) fn read_flat(name: &str, bytes: impl AsRef<[u8]>) -> IndexedMesh {
    read(name, bytes).unwrap().flatten().unwrap()
}

pub(crate) fn round_trip(scene: &Scene, name: &str) -> Scene {
    let encoded = formats::encode(scene, name).unwrap();
    read_with(name, &encoded.bytes, &encoded.side_files).unwrap()
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T, Error>, words: &[&str]) {
    let message = result.err().expect("the input was accepted").to_string();
    assert!(
        words.iter().all(|word| message.contains(word)),
        "`{message}` lacks one of {words:?}"
    );
}

#[track_caller]
pub(crate) fn assert_near<T: Copy + Into<f64> + std::fmt::Debug>(
    found: &[T],
    expected: &[T],
    slack: f64,
) {
    let is_near = |(&a, &b): (&T, &T)| (a.into() - b.into()).abs() <= slack;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
}

pub(crate) fn corners(mesh: &IndexedMesh, triangle: usize) -> [[f64; 3]; 3] {
    mesh.triangles[triangle].map(|vertex| mesh.positions[vertex as usize])
}

/// A triangle's normal, with its area as length.
pub(crate) fn area_vector(mesh: &IndexedMesh, triangle: usize) -> [f64; 3] {
    let [a, b, c] = corners(mesh, triangle);
    from_fn(|axis| {
        let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
        ((b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u])) / 2.0
    })
}

#[track_caller]
pub(crate) fn assert_normals_match_faces(mesh: &IndexedMesh) {
    for triangle in 0..mesh.triangles.len() {
        let face = area_vector(mesh, triangle);
        let length = face.iter().map(|x| x * x).sum::<f64>().sqrt();
        for normal in mesh.normals.as_ref().unwrap().at(&mesh.triangles, triangle) {
            assert_near(&normal.map(f64::from), &face.map(|x| x / length), 1e-5);
        }
    }
}

/// The unit cube: eight vertices and six quads, with a normal for each quad.
pub(crate) fn cube() -> IndexedMesh {
    let mut mesh = Bounds {
        min: [0.0; 3],
        max: [1.0; 3],
    }
    .to_mesh();
    mesh.polygons = (0..12).map(|triangle| triangle / 2).collect();
    let normal = |face: usize| {
        from_fn(|axis| {
            if axis == 2 - face / 2 {
                [-1.0, 1.0][face % 2]
            } else {
                0.0
            }
        })
    };
    mesh.normals = Some(Attribute {
        values: (0..6).map(normal).collect(),
        corners: Some(mesh.polygons.iter().map(|&face| [face; 3]).collect()),
    });
    mesh
}

/// The cube with UV seams, colours, and two materials of which one has a texture.
pub(crate) fn painted_cube() -> Scene {
    let mut mesh = cube();
    mesh.name = "crate".into();
    let corners = (0..12)
        .map(|triangle| [[0, 1, 2], [0, 2, 3]][triangle % 2])
        .collect();
    mesh.uvs = vec![Attribute {
        values: vec![[0.0, 0.125], [1.0, 0.25], [0.75, 1.0], [0.0, 0.5]],
        corners: Some(corners),
    }];
    mesh.colors = Some(Attribute::per_vertex(
        mesh.positions
            .iter()
            .map(|&[x, y, _]| [x as f32, y as f32, 0.25, 1.0])
            .collect(),
    ));
    mesh.materials = (0..12).map(|triangle| Some(triangle / 6)).collect();

    let mut texture = Texture::new(0);
    texture.sampler.wrap = [Wrap::Clamp; 2];
    texture.transform.scale = [2.0, 4.0];
    texture.transform.offset = [0.25, 0.5];
    let (mut brick, mut glass) = (Material::default(), Material::default());
    brick.name = "red brick".into();
    brick.base_color_texture = Some(texture);
    brick.roughness = 0.75;
    glass.name = "Material #25".into();
    glass.base_color = [0.5, 0.25, 1.0, 0.5];
    glass.alpha_mode = AlphaMode::Blend;
    glass.metallic = 0.5;
    glass.emissive = [0.0, 2.0, 0.5];

    let mut scene = Scene::from(mesh);
    scene.materials = vec![brick, glass];
    scene.images = vec![quadrants()];
    scene
}

pub(crate) fn png(
    size: [u32; 2],
    color: png::ColorType,
    depth: png::BitDepth,
    palette: &[u8],
    data: &[u8],
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size[0], size[1]);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if !palette.is_empty() {
        encoder.set_palette(palette);
    }
    encoder
        .write_header()
        .unwrap()
        .write_image_data(data)
        .unwrap();
    bytes
}

/// Red and green above, blue and clear below.
pub(crate) const QUADRANTS: [[u8; 4]; 4] = [
    [255, 0, 0, 255],
    [0, 255, 0, 255],
    [0, 0, 255, 255],
    [255, 255, 255, 0],
];

pub(crate) fn quadrants() -> Image {
    Image::new(
        "quadrants",
        png(
            [2, 2],
            png::ColorType::Rgba,
            png::BitDepth::Eight,
            &[],
            QUADRANTS.as_flattened(),
        ),
    )
}

/// A PNG of one row.
pub(crate) fn row_of(texels: &[[u8; 4]]) -> Vec<u8> {
    let (size, depth) = ([texels.len() as u32, 1], png::BitDepth::Eight);
    png(
        size,
        png::ColorType::Rgba,
        depth,
        &[],
        texels.as_flattened(),
    )
}

/// A TGA of one texel.
pub(crate) fn tga([r, g, b]: [u8; 3]) -> Vec<u8> {
    vec![
        0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 24, 0, b, g, r,
    ]
}

/// The texels of a texture that is a PNG in colour.
pub(crate) fn texels(scene: &Scene, texture: Option<Texture>) -> Vec<[u8; 4]> {
    let bytes = &scene.images[texture.unwrap().image as usize].bytes;
    let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::ALPHA);
    let mut reader = decoder.read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut samples).unwrap();
    samples.as_chunks().0.to_vec()
}
