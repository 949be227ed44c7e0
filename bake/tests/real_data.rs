//! Bakes real elevation data with a real level on it. The files are not ours to ship, so these run
//! only when asked: `OPENACRE_DATA=DIR cargo test -p openacre --test real_data -- --ignored`.

#[path = "worlds/streamed.rs"]
mod streamed;

use std::path::PathBuf;

use openacre::mesh_core::{formats, heightmap, stored::PropModel};
use openacre::{BakeSettings, MemoryStorage, World, WorldSource, export, inspect};
use openacre_streamd::Server;

const TOWN: &str = "meshes/truck_town/town_model.gltf";

/// Stands in the town, and checks that all its props come with their meshes and textures.
fn streams_to_a_client(world: &World) {
    let server = Server::bind(
        world.clone(),
        &["127.0.0.1:0".parse().unwrap()],
        &Default::default(),
    )
    .unwrap();
    let (address, _running) = (server.addresses()[0].to_string(), server.spawn().unwrap());
    let mut bodies = Vec::new();
    let (mut props, mut textures, mut ground_underfoot) = (Vec::new(), 0, None);
    for cell in streamed::cells_round(&address, [9000.0, 0.0, 9000.0]) {
        let (drawing, [x, _, z]) = (cell.drawing().unwrap(), cell.view().origin());
        let height = drawing
            .terrain
            .and_then(|it| it.height_at((9000.0 - x) as f32, (9000.0 - z) as f32));
        ground_underfoot = ground_underfoot.or(height);
        for prop in drawing.props.iter() {
            let prop = prop.unwrap();
            let PropModel::Mesh(hash) = prop.model else {
                panic!("every prop has a mesh")
            };
            cell.asset(hash)
                .unwrap()
                .mesh()
                .unwrap()
                .check_indices()
                .unwrap();
            props.push(prop.name.to_owned());
        }
        for body in cell.collision().unwrap().bodies().map(Result::unwrap) {
            let shapes = cell.asset(body.shapes).unwrap().shapes().unwrap();
            assert!(shapes.iter().all(|it| !it.unwrap().triangles.is_empty()));
            bodies.push(body.name.to_owned());
        }
        for texture in drawing
            .materials
            .iter()
            .flat_map(|it| it.unwrap().textures)
            .flatten()
        {
            assert!(cell.asset(texture.image).unwrap().data().len() > 1000);
            textures += 1;
        }
    }
    assert!(ground_underfoot.is_some() && textures >= 3);
    let unowned = bodies.iter().filter(|it| !props.contains(it));
    assert!(
        props.len() >= 21,
        "the distant windmill is in range only of large cells"
    );
    assert_eq!(
        (unowned.count(), bodies.len()),
        (3, props.len()),
        "the town's own shapes join their props, but for those that name none"
    );
}

fn bake_with_a_town(file: &str, keys: &str, height_scale: f64) {
    let data = PathBuf::from(
        std::env::var_os("OPENACRE_DATA").expect("OPENACRE_DATA names the data folder"),
    );
    let text = format!(
        "[terrain]\nheightmap = 'terrain/{file}'\n{keys}\n\
         [[scene]]\nfile = '{TOWN}'\nposition = [9000, 0, 9000]\non_ground = true\nentities = 'empties'\n\
         [[prop]]\nmesh = 'meshes/kaykit/building_home_A_blue.gltf'\nposition = [9100, 0, 9000]\non_ground = true\n\
         [[prop]]\nmesh = 'meshes/kaykit/building_windmill_blue.gltf'\nposition = [200, 0, 300]\non_ground = true"
    );
    let source = WorldSource::parse(&text, data.join("world.toml")).unwrap();
    let baked =
        openacre::bake_in_memory(&source, &MemoryStorage::default(), &BakeSettings::default())
            .unwrap();
    assert_eq!((baked.props, baked.warnings.len()), (22, 0));
    assert!(baked.world.verify(|_| {}).is_whole());
    assert!(
        inspect::entity(&baked.world, "InstancePos")
            .unwrap()
            .is_some()
    );

    streams_to_a_client(&baked.world);

    let mut scene = export::to_scene(&baked.world, &export::Settings::default()).unwrap();
    assert_eq!(
        scene.images.len(),
        3,
        "the town's two textures, and one for both buildings"
    );
    let ground = scene.meshes.pop().unwrap();
    let field = heightmap::read(
        data.join("terrain").join(file),
        &heightmap::Settings::default(),
    )
    .unwrap();
    assert_eq!(ground.positions.len(), field.columns() * field.rows());
    let spacing = field.spacing.unwrap_or([160.0; 2]);
    for [x, y, z] in ground.positions {
        let stored = field.get(
            (x / spacing[0]).round() as usize,
            (z / spacing[1]).round() as usize,
        );
        assert!(
            (y - f64::from(stored) * height_scale).abs() < 0.001,
            "at {x}, {z}"
        );
    }

    scene
        .nodes
        .retain(|node| !node.name.is_empty() && node.name != "terrain");
    let (found, expected) = (
        scene.flatten().unwrap(),
        formats::read(data.join(TOWN)).unwrap().flatten().unwrap(),
    );
    assert_eq!(found.triangles.len(), expected.triangles.len());
    assert!((found.area() / expected.area() - 1.0).abs() < 1e-6);
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn an_srtm_tile_bakes_with_a_town_on_it() {
    bake_with_a_town("N44W072.hgt", "", 1.0);
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_png_heightmap_bakes_with_a_town_on_it() {
    bake_with_a_town("ps_height_1k.png", "spacing = 160\nheight_scale = 0.1", 0.1);
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_geotiff_bakes_with_a_town_on_it() {
    bake_with_a_town("bigtujunga.tif", "", 1.0);
}
