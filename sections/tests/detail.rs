//! What draws a model from afar: a mesh's LOD, a prop's group, and impostors with their shader.

use openacre_sections::*;

const MESH: ContentHash = ContentHash::from_bytes([7; 16]);

fn golden(name: &str, bytes: &[u8]) -> Vec<u8> {
    let path = format!("{}/tests/golden/{name}.bin", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        std::fs::write(&path, bytes).unwrap();
    }
    let stored = std::fs::read(path).unwrap();
    assert_eq!(stored, bytes, "{name}");
    stored
}

#[test]
fn a_lod_keeps_its_error_and_a_prop_its_group_and_its_properties() {
    let mesh = MeshAsset {
        positions: &[[1.0, 2.0, 3.0]],
        lod: Some(MeshLod {
            chain: MESH,
            error: 0.25,
        }),
        ..MeshAsset::default()
    };
    let bytes = golden("mesh-lod", &mesh.to_bytes().unwrap());
    assert_eq!(MeshView::open(&bytes).unwrap().error(), 0.25);

    let bounds = [[0.0; 3], [3.0, 0.0, 4.0]];
    let mut props = [Prop::new("", PropModel::Mesh(MESH), [[0.0; 3]; 4], false, bounds, &[]); 2];
    props[1].group_size = 20.0;
    let bytes = golden("props-groups", &write_props(&props).unwrap());
    let read = PropsView::open(&bytes).unwrap().iter().map(Result::unwrap);
    assert!(
        read.map(|it| (it.cull_distance() * PIXEL_ANGLE).round())
            .eq([5.0, 20.0])
    );

    props[0].properties = r#"{"owner":"ada"}"#;
    let bytes = golden("props-properties", &write_props(&props).unwrap());
    let read = PropsView::open(&bytes).unwrap().iter().map(Result::unwrap);
    assert!(read.eq(props));
}

#[test]
fn an_impostor_is_found_by_its_mesh_and_its_materials_and_damage_never_panics() {
    let mut impostor = Impostor::new([1.0, 2.0, 3.0], 4.0, 8, true);
    impostor.error = 0.5;
    let entries = [
        ImpostorEntry::new(MESH, &[2, 1], impostor, 3),
        ImpostorEntry::new(ContentHash::default(), &[0], impostor, 4),
        ImpostorEntry::new(MESH, &[0, 0], Impostor::new([0.0; 3], 1.0, 16, false), 5),
    ];
    let bytes = golden(
        "impostors",
        &write_impostors(&[entries, entries].concat()).unwrap(),
    );
    let view = ImpostorsView::open(&bytes).unwrap();
    assert!(
        entries
            .iter()
            .all(|it| view.find(it.mesh, it.materials) == Ok(Some(*it)))
    );
    assert_eq!((view.iter().len(), view.find(MESH, &[0])), (3, Ok(None)));

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut damaged = bytes.clone();
        damaged[random.usize(..bytes.len())] = [0, 1, 255, random.u8(..)][random.usize(..4)];
        let entries = ImpostorsView::open(&damaged)
            .into_iter()
            .flat_map(|it| it.iter());
        for ImpostorEntry { impostor, .. } in entries.flatten() {
            assert!(impostor.nearest_frame([5.0, -1.0, 2.0])[0] < impostor.frames);
        }
    }
}

#[test]
fn the_nearest_frame_is_about_as_near_as_any_and_its_axes_are_right_handed() {
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let mut random = fastrand::Rng::with_seed(2);
    for (frames, is_hemisphere) in [(8, true), (9, true), (16, false), (5, false)] {
        let impostor = Impostor::new([0.0; 3], 1.0, frames, is_hemisphere);
        let all = Vec::from_iter(
            (0..frames * frames).map(|at| impostor.frame([at % frames, at / frames])),
        );
        for &Frame {
            right: [a, b, c],
            up: [d, e, f],
            back,
            ..
        } in &all
        {
            let normal = [b * f - c * e, c * d - a * f, a * e - b * d];
            assert!((dot(normal, back) - 1.0).abs() < 1e-5 && e >= 0.0);
        }
        for _ in 0..2000 {
            let mut eye = [(); 3].map(|()| random.f32() * 2.0 - 1.0);
            eye[1] = if is_hemisphere { eye[1].abs() } else { eye[1] };
            let angle = |it: &Frame| (dot(it.back, eye) / dot(eye, eye).sqrt()).min(1.0).acos();
            let best = all.iter().map(angle).fold(f32::MAX, f32::min);
            let found = angle(&impostor.frame(impostor.nearest_frame(eye)));
            assert!(
                found < best * 1.2 + 1e-3,
                "{frames} {eye:?}: {found} against {best}"
            );
        }
    }
}

#[test]
#[ignore = "needs glslangValidator"]
fn the_impostor_glsl_and_hlsl_compile() {
    let [glsl, hlsl] = [Language::Glsl, Language::Hlsl].map(ImpostorShader::new);
    let web = "#version 300 es\nprecision highp float;\nin vec4 a;\n";
    let hit = "impostor_hit(a.xyz, a.zyx, a, 8.0, 1.0, 0.5)";
    let depth = "float impostor_depth(vec2 uv, float footprint) { return uv.x; }\n";
    let (vertex, fragment) = (glsl.vertex, glsl.fragment);
    let direct = format!(
        "{}{}{}float4 main(float4 a: TEXCOORD0): SV_Target {{ return float4({hit}.position + impostor_corner(a.xy, a.xyz, a), 1); }}",
        depth.replace("vec2", "float2"),
        hlsl.vertex,
        hlsl.fragment,
    );
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    for (name, source, flags) in [
        (
            "impostor.vert",
            format!(
                "{web}{vertex}void main() {{ gl_Position.xyz = impostor_corner(a.xy, a.xyz, a); }}"
            ),
            "-l",
        ),
        (
            "impostor.frag",
            format!("{web}out vec2 uv;\n{depth}{fragment}void main() {{ uv = {hit}.uv; }}"),
            "-l",
        ),
        ("impostor.hlsl", direct, "-D -V -S frag -e main"),
    ] {
        std::fs::write(folder.join(name), source).unwrap();
        let mut command = std::process::Command::new("glslangValidator");
        let output = command
            .current_dir(folder)
            .args(flags.split(' '))
            .arg(name)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
}
