//! The commands lose none of a user's files, ship none by accident, and keep what a model says.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use openacre::mesh_core::{AlphaMode, MaterialExtension, Scene, formats, heightmap};
use openacre_files::write_whole;
use tempfile::TempDir;

use crate::commands::{baked_starter, json, run};
use crate::samples::cuboid;

fn write(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) {
    write_whole(folder.path().join(name), bytes.as_ref()).unwrap();
}

fn write_floor(folder: &TempDir, stem: &str, texture: &str) {
    let faces = "v 0 0 0\nv 0 0 9\nv 9 0 0\nusemtl m\nf 1 2 3";
    write(
        folder,
        &format!("{stem}.obj"),
        format!("mtllib floor.mtl\n{faces}"),
    );
    write(
        folder,
        &format!("{stem}.mtl"),
        format!("newmtl m\nmap_Kd {texture}"),
    );
}

fn image() -> Vec<u8> {
    heightmap::encode_png8(1, 1, &[7]).unwrap()
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
        if path.is_dir() {
            files.extend(contents(&path));
        } else {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    files
}

#[test]
fn no_command_replaces_what_it_reads() {
    let folder = baked_starter();
    write_floor(&folder, "floor", "wall.png");
    write(&folder, "wall.png", image());
    write(
        &folder,
        "p.toml",
        "inputs = {a = 'floor.obj'}\nstep = [{op = 'weld', from = 'a'}]",
    );
    let world = fs::read_to_string(folder.path().join("world.toml")).unwrap();
    let foliage = "[[foliage]]\nname = 'fir'\nmesh = 'pine.glb'\nspacing = 60\n\
                   [foliage_layers]\nhand = 'hand.csv'\nprocedural = 'later.csv'";
    write(&folder, "world.toml", format!("{world}\n{foliage}"));
    let message = run(&folder, "foliage scatter world.toml -o later.csv", 1);
    assert!(message.contains("another name"), "{message}");
    run(&folder, "foliage scatter world.toml", 0);
    run(&folder, "foliage edit world.toml add fir --at 9,9", 0);
    run(&folder, "foliage scatter world.toml -o points.csv", 0);
    run(&folder, "nav build floor.obj -o floor.nav", 0);
    run(&folder, "bench out --cells 1 --save run.json", 0);
    let mut lines = vec![
        "mesh convert floor.obj -o floor.obj",
        "mesh convert floor.obj -o out/../missing/../floor.obj",
        "mesh render floor.obj --size 8x8 -o wall.png",
        "mesh append cottage.glb pine.glb -o pine.glb",
        "mesh run p.toml -o floor.obj",
        "nav build floor.obj -o floor.mtl",
        "nav export floor.nav --as detour -o floor.nav",
        "nav render floor.nav floor.obj -o floor.obj",
        "foliage convert points.csv -o points.csv",
        "foliage scatter world.toml -o trees.csv",
        "foliage scatter world.toml -o pine.glb",
        "foliage scatter world.toml -o hand.csv",
        "foliage scatter world.toml -o later.csv",
        "foliage render world.toml --region 0,0,9,9 --size 8x8 -o heights.png",
        "export out --only foliage -o hand.csv",
        "diff out out -o out/openacre.manifest",
        "bench out --cells 1 --against run.json --save run.json",
        "bench out --cells 1 --save out/packs/run.json",
        "bake world.toml -o out --trace world.toml",
    ];
    #[cfg(unix)]
    {
        let path = |name| folder.path().join(name);
        std::os::unix::fs::symlink("floor.obj", path("link.obj")).unwrap();
        fs::hard_link(path("floor.obj"), path("hard.obj")).unwrap();
        lines.extend([
            "mesh convert floor.obj -o link.obj",
            "mesh convert link.obj -o floor.obj",
            "mesh convert floor.obj -o hard.obj",
        ]);
    }
    let before = contents(folder.path());
    for line in lines {
        let (message, output) = (run(&folder, line, 1), line.rsplit(' ').next().unwrap());
        assert!(
            message.contains(output) && message.contains("another name"),
            "{line}: {message}"
        );
        assert!(contents(folder.path()) == before, "{line}");
    }
    for _ in 0..2 {
        run(&folder, "map out -o out/map.png --trace trace.json", 0);
    }
}

#[test]
fn an_operator_saves_over_its_model_only_if_nothing_of_it_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "mesh box -o a.gltf", 0);
    for volume in [8.0, 64.0] {
        run(&folder, "mesh transform a.gltf --scale 2 -o a.gltf", 0);
        assert_eq!(json(&folder, "mesh info a.gltf")["volume"], volume);
    }
    assert_eq!(contents(folder.path()).len(), 2);

    run(&folder, "mesh fracture a.gltf --pieces 3 -o parts.glb", 0);
    let wired = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nl 1 2\n";
    write(&folder, "wired.obj", wired);
    run(&folder, "mesh box -o tool.obj", 0);
    let before = contents(folder.path());
    for (line, cause) in [
        (
            "mesh hull parts.glb -o parts.glb",
            "no separate mesh for nodes",
        ),
        ("mesh weld wired.obj -o ./wired.obj", "lines and points"),
        ("mesh boolean union a.gltf tool.obj -o tool.obj", "inputs"),
    ] {
        assert!(run(&folder, line, 1).contains(cause), "{line}");
        assert!(contents(folder.path()) == before, "{line}");
    }
}

#[test]
fn a_bake_ships_a_texture_from_outside_the_project_only_if_its_folder_is_named() {
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "game/p.toml",
        "inputs = {a = 'models/floor.obj'}\nstep = [{op = 'weld', from = 'a'}]",
    );
    for place in ["private", "game/shared"] {
        write(&folder, &format!("{place}/wall.png"), image());
    }
    for (texture, key, is_shipped) in [
        ("../shared/wall.png", "", true),
        ("../../private/wall.png", "", false),
        (
            "../../private/wall.png",
            "asset_folders = ['..\\private']",
            true,
        ),
    ] {
        write_floor(&folder, "game/models/floor", texture);
        for table in [
            "[[prop]]\nmesh = 'models/floor.obj'",
            "[[prop]]\npipeline = 'p.toml'",
            "[[scene]]\nfile = 'models/floor.obj'",
        ] {
            write(&folder, "game/w.toml", format!("{key}\n{table}"));
            let warnings = json(&folder, "bake game/w.toml -o out")["warnings"].to_string();
            assert_eq!(
                warnings.contains("asset_folders"),
                !is_shipped,
                "{warnings}"
            );
            run(&folder, "export out -o out.glb", 0);
            let scene = formats::read(folder.path().join("out.glb")).unwrap();
            assert_eq!(
                scene.images.len(),
                usize::from(is_shipped),
                "{texture} {table}"
            );
        }
    }
}

#[test]
fn a_conversion_takes_textures_from_the_working_directory_and_from_named_folders() {
    let [project, library] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let images = |flags: &str| {
        let report = json(&project, &format!("mesh info models/floor.obj{flags}"));
        report["images"].as_array().unwrap().len()
    };
    write(&project, "shared/wall.png", image());
    write_floor(&project, "models/floor", "../shared/wall.png");
    assert_eq!(images(""), 1);
    write(&library, "wall.png", image());
    let library = library.path().display();
    write_floor(&project, "models/floor", &format!("{library}/wall.png"));
    assert_eq!(
        (images(""), images(&format!(" --asset-folder {library}"))),
        (0, 1)
    );
}

#[test]
fn glass_shading_and_credits_get_through_operators_and_a_bake() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| formats::read(folder.path().join(name)).unwrap();
    let mut glass = MaterialExtension::default();
    glass.name = "KHR_materials_transmission".into();
    glass.json = r#"{"transmissionFactor":1}"#.into();
    for author in ["Ann", "Bo"] {
        let mut scene = Scene::from(cuboid([1.0; 3]));
        // A fold of a few degrees, which a crease angle would smooth over.
        scene.meshes[0].positions[7][1] = 1.1;
        scene.meshes[0].materials = vec![Some(0); 12];
        scene.materials.push(Default::default());
        scene.materials[0].extensions.push(glass.clone());
        scene.metadata.copyright = Some(author.into());
        formats::write(&scene, folder.path().join(format!("{author}.glb"))).unwrap();
    }
    run(&folder, "mesh append Ann.glb Bo.glb -o both.glb", 0);
    let both = read("both.glb");
    assert_eq!(both.metadata.copyright.as_deref(), Some("Ann; Bo"));
    assert_eq!(both.materials[0].extensions, [glass]);

    write(&folder, "p.toml", "step = [{op = 'weld'}]");
    write(
        &folder,
        "w.toml",
        "[[prop]]\nmesh = 'Ann.glb'\npipeline = 'p.toml'",
    );
    run(&folder, "bake w.toml -o out", 0);
    run(&folder, "export out -o out.glb", 0);
    let baked = read("out.glb");
    let material = &baked.materials[0];
    assert_eq!(
        (material.alpha_mode, material.base_color[3]),
        (AlphaMode::Blend, 0.25)
    );
    let mesh = baked.flatten().unwrap();
    for triangle in 0..12 {
        let [a, b, c] = mesh.normals.as_ref().unwrap().at(&mesh.triangles, triangle);
        assert!((0..3).all(|at| (a[at] - b[at]).abs().max((a[at] - c[at]).abs()) < 1e-5));
    }
}

#[test]
fn a_smooth_model_stays_smooth_through_operators_and_its_cuts_are_sharp() {
    let folder = tempfile::tempdir().unwrap();
    let cube = formats::encode(&cuboid([1.0; 3]).into(), "a.obj").unwrap();
    write(&folder, "a.obj", [b"s 1\n", &cube.bytes[..]].concat());
    let result = |operator: &str| {
        run(&folder, &format!("mesh {operator} a.obj -o b.glb"), 0);
        formats::read(folder.path().join("b.glb"))
            .unwrap()
            .flatten()
            .unwrap()
    };
    for operator in ["simplify --ratio 1", "weld"] {
        let normals = result(operator).normals.unwrap().values;
        let is_diagonal = |part: &f32| (part.abs() - 3f32.sqrt().recip()).abs() < 1e-5;
        assert!(normals.as_flattened().iter().all(is_diagonal), "{operator}");
    }
    let cut = result("cut --point 0,0.5,0 --normal 0,1,0");
    let normals = cut.normals.unwrap().values;
    assert!(normals.iter().filter(|it| it[1] > 0.9999).count() >= 4);
}
