//! Reading and writing a model with its materials.

use openacre_mesh_core::{ErrorKind, Image, Texture, heightmap};
use openacre_ops::{Boolean, Error, Model, boolean, cuboid_between};

#[test]
fn an_edited_model_keeps_its_materials_and_textures() {
    let mut wall = Model::from(cuboid_between([0.0; 3], [4.0, 3.0, 0.5]).unwrap());
    let (brick, layer) = (wall.material_named("brick"), wall.mesh.ensure_materials());
    wall.mesh.values_mut(layer).fill(brick);
    let png = heightmap::encode_png8(2, 1, &[10, 200]).unwrap();
    wall.images.push(Image::new("bricks", png));
    wall.materials[0].base_color_texture = Some(Texture::new(0));

    let folder = tempfile::tempdir().unwrap();
    for name in ["wall.glb", "wall.gltf", "wall.obj"] {
        let path = folder.path().join(name);
        wall.write(&path).unwrap();
        let mut model = Model::read(&path).unwrap();
        let door = cuboid_between([1.0, -1.0, -1.0], [2.0, 2.0, 1.0]).unwrap();
        boolean(&mut model.mesh, &door, &Boolean::default()).unwrap();
        model.write(&path).unwrap();

        let Model {
            mesh,
            materials,
            images,
            warnings,
            ..
        } = Model::read(&path).unwrap();
        assert!(
            mesh.is_closed() && (mesh.volume() - 5.0).abs() < 1e-6,
            "{name}"
        );
        assert!(warnings.is_empty(), "{name}: {warnings:?}");
        let material =
            &materials[mesh.triangles().find_map(|it| mesh.material(it)).unwrap() as usize];
        let image = &images[material.base_color_texture.unwrap().image as usize];
        assert_eq!(
            (&*material.name, &image.bytes),
            ("brick", &wall.images[0].bytes),
            "{name}"
        );
    }
}

#[test]
fn a_missing_file_can_be_told_from_a_damaged_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gate.glb");
    let kind = || match Model::read(&path) {
        Err(Error::File(error)) => error.kind,
        other => panic!("{other:?}"),
    };
    assert_eq!(kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
    std::fs::write(&path, "not a model").unwrap();
    assert_eq!(kind(), ErrorKind::Invalid);
}
