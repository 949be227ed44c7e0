//! What a bake makes of images, what they cost, and how their mips reach a game.

use std::time::{Duration, Instant};

use openacre::WorldSource;
use openacre::mesh_core::{self, Attribute, Image, IndexedMesh, Scene, heightmap};
use openacre::source::{AlphaMode, Input, Material, Prop, TextureFormat};
use openacre::worldpart::{AssetRef, FinerLevel, World};
use openacre_client::{Client, Event, Settings};
use openacre_render::{Compression, Pixels, encode_png};
use openacre_textures::{Bitmap, Format, Mips, Texture, decode};

use crate::samples::{bake, exported, ground, on_grid, try_bake};

/// Smooth colour, with a disc of alpha.
fn picture(side: usize) -> Bitmap {
    let texel = |at: usize| {
        let [x, y] = [at % side, at / side].map(|it| it * 256 / side);
        let is_inside = x.abs_diff(128).pow(2) + y.abs_diff(128).pow(2) < 100 * 100;
        [x as u8, y as u8, 90, 255 * u8::from(is_inside)]
    };
    Bitmap::new([side; 2], (0..side * side).map(texel).collect()).unwrap()
}

fn png(image: &Bitmap) -> Vec<u8> {
    encode_png(
        image.size(),
        Pixels::Rgba(image.texels()),
        Compression::Fast,
    )
    .unwrap()
}

/// A wall 8 m square that this image covers once: from a material of the world, and from its model's.
fn walls(file: &[u8]) -> [WorldSource; 2] {
    let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
    let positions = corners.map(|[x, y]: [f32; 2]| [8.0 * f64::from(x), 8.0 * f64::from(y), 0.0]);
    let mut wall = IndexedMesh::new(positions.to_vec(), vec![[0, 1, 2], [0, 2, 3]]);
    wall.uvs.push(Attribute::per_vertex(corners.to_vec()));
    let image = Image::new("bricks", file);

    let mut named = on_grid(64.0);
    let material = named.materials.push_mut(Material::new("wall"));
    material.color_texture = Some(Input::memory(image.clone()));
    let prop = Prop::new("wall", Input::memory(wall.clone().into()), [0.0; 3]);
    named.props.push_mut(prop).material = Some("wall".into());

    wall.materials = vec![Some(0); 2];
    let mut scene = Scene::from(wall);
    let material = scene.materials.push_mut(mesh_core::Material::default());
    material.base_color_texture = Some(mesh_core::Texture::new(0));
    scene.images.push(image);
    let mut own = on_grid(64.0);
    let prop = Prop::new("wall", Input::memory(scene), [0.0; 3]);
    own.props.push(prop);
    [named, own]
}

/// Those of the first cell of each block.
fn images(world: &World) -> (Vec<AssetRef>, Vec<FinerLevel>) {
    let (mut images, mut levels) = (Vec::new(), Vec::new());
    for id in world.blocks().unwrap() {
        let block = world.block(id).unwrap();
        let cell = block.cells().next().unwrap();
        images.extend(cell.assets().filter(|it| it.kind() == *b"IMAG"));
        levels.extend(cell.finer_levels());
    }
    (images, levels)
}

fn format_and_size(world: &World, asset: AssetRef) -> (Format, [usize; 2]) {
    let file = world.read(asset.extent()).unwrap();
    let mips = Mips::open(&file).unwrap();
    (mips.format, mips.size)
}

#[test]
fn a_mip_is_wanted_from_where_the_next_smaller_ones_texel_is_a_pixel() {
    // 8 m over 128 texels is a pixel of a 1080p screen at 58.5 m.
    for (scale, first) in [(1.0, 64.0), (3.0, 192.0)] {
        for mut source in walls(&png(&picture(512))) {
            source.props[0].scale = [scale; 3];
            let world = bake(&source);
            let (images, levels) = images(&world);
            assert_eq!(format_and_size(&world, images[0]), (Format::Bc1, [128; 2]));
            let found = levels
                .iter()
                .map(|it| (format_and_size(&world, it.asset).1[0], it.distance));
            assert_eq!(Vec::from_iter(found), [(256, first), (512, first / 2.0)]);
        }
    }
}

#[test]
fn the_grounds_mips_follow_its_tile_size_and_proxies_have_them_too() {
    for (tile_size, distance) in [(4.0, 32.0), (0.0, 1024.0)] {
        let [mut source, _] = walls(&png(&picture(256)));
        source.props.clear();
        (source.grids[0].hlod_levels, source.materials[0].tile_size) = (1, tile_size);
        let terrain = source.terrain.insert(ground([33, 33], 4.0, |_, _| 0));
        terrain.material = Some("wall".into());
        let distances = images(&bake(&source)).1.into_iter().map(|it| it.distance);
        assert_eq!(Vec::from_iter(distances), [distance; 2]);
    }
}

#[test]
fn each_use_of_an_image_gets_its_own_format() {
    let [mut source, _] = walls(&png(&picture(64)));
    let flat = Bitmap::new([64; 2], vec![[128, 128, 255, 255]; 64 * 64]).unwrap();
    let opaque = Some(Input::memory(Image::new("", png(&flat))));
    let material = &mut source.materials[0];
    material.alpha = AlphaMode::Mask;
    (material.normal_texture, material.occlusion_texture) = (opaque.clone(), opaque.clone());
    material.emissive_texture = opaque;
    let world = bake(&source);
    let formats = images(&world)
        .0
        .into_iter()
        .map(|it| format_and_size(&world, it).0);
    let mut formats: Vec<_> = formats.map(|it| format!("{it:?}")).collect();
    formats.sort();
    assert_eq!(formats, ["Bc1", "Bc4", "Bc5", "Bc7"]);
}

#[test]
fn an_export_has_the_largest_mip_and_a_small_image_exactly() {
    for (side, least) in [(512, 38.0), (16, f64::INFINITY)] {
        let [source, _] = walls(&png(&picture(side)));
        let scene = exported(&bake(&source));
        assert_eq!(scene.images[0].extension(), "png");
        let psnr = decode(&scene.images[0].bytes)
            .unwrap()
            .psnr(&picture(side), 0..3);
        assert!(psnr >= least, "{psnr}");
    }
}

#[test]
fn blocks_that_an_artist_encoded_are_kept() {
    let mut settings = openacre_textures::Settings::default();
    settings.format = Some(Format::Bc3);
    let texture = Texture::encode(&picture(256), &settings).unwrap();
    for file in [texture.to_dds(), texture.to_ktx2()] {
        let world = bake(&walls(&file)[0]);
        let finest = world.read(images(&world).1[0].asset.extent()).unwrap();
        assert_eq!(Mips::open(&finest).unwrap().levels, [&texture.levels()[0]]);
    }
}

#[test]
fn a_largest_size_holds_in_both_formats() {
    for format in [TextureFormat::Bc, TextureFormat::Original] {
        let [mut source, _] = walls(&png(&picture(512)));
        (source.textures.format, source.textures.max_size) = (format, Some(300));
        let scene = exported(&bake(&source));
        assert_eq!(decode(&scene.images[0].bytes).unwrap().size(), [256; 2]);
        source.textures.max_size = Some(0);
        assert!(try_bake(&source).unwrap_err().contains("textures.max_size"));
    }
}

#[test]
fn an_original_costs_what_the_gpu_holds_and_never_less_than_its_file() {
    let dds = Texture::encode(&picture(256), &Default::default())
        .unwrap()
        .to_dds();
    let texels_in_all_mips = (4 * 256 * 256 - 1) / 3;
    for (file, cost) in [
        (&png(&picture(256))[..], 4 * texels_in_all_mips),
        (&dds, dds.len() as u64),
        (b"GIF89a\0\0", 8),
    ] {
        for mut source in walls(file) {
            source.textures.format = TextureFormat::Original;
            let world = bake(&source);
            let (images, levels) = images(&world);
            assert_eq!((images[0].bytes(), levels.len()), (cost, 0));
            assert_eq!(&world.read(images[0].extent()).unwrap()[..], file);
        }
    }
}

#[test]
fn a_texture_that_is_cut_short_fails_the_bake_by_name() {
    let png = heightmap::encode_png8(4, 4, &[9; 16]).unwrap();
    let sources = walls(&png[..png.len() - 20]);
    for (source, name) in sources.iter().zip(["color_texture", "`bricks`"]) {
        let error = try_bake(source).err().unwrap();
        let says_both = error.contains(name) && error.contains("cut short");
        assert!(says_both, "{error}");
    }
}

/// The levels that come, and as negative numbers those that go, until the client is idle.
fn levels_at(client: &mut Client, distance: f64) -> Vec<i64> {
    client.set_observer("player", [4.0, 4.0, distance]).unwrap();
    let (mut told, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(120));
    while !client.status().idle {
        assert!(Instant::now() < deadline, "it was never idle");
        client.wait(Duration::from_secs(1));
        told.extend(client.poll().into_iter().filter_map(|event| match event {
            Event::Level(it) => Some(i64::from(it.level())),
            Event::DropLevel(it) => Some(-i64::from(it.level())),
            _ => None,
        }));
    }
    told
}

#[test]
fn a_game_is_told_of_each_mip_that_comes_and_goes() {
    let world = bake(&walls(&png(&picture(1024)))[0]);
    let image = images(&world).0[0].hash();
    let mut client = Client::in_process(world, &Settings::default()).unwrap();
    assert!(levels_at(&mut client, 200.0).is_empty());
    let coarse_bytes = client.resident_bytes();
    assert_eq!(levels_at(&mut client, 1.0), [1, 2, 3]);

    let cell = client.active_cells().next().unwrap();
    let mut mips = cell.asset(image).unwrap().mips().unwrap();
    assert!((client.levels_of(image).iter()).all(|it| mips.add_finer(&it.mips().unwrap())));
    let whole = Texture::encode(&picture(1024), &Default::default()).unwrap();
    assert_eq!(mips.levels, whole.levels());
    assert_eq!(client.resident_bytes(), client.status().resident_bytes);

    client.set_budget(Some(300_000));
    assert_eq!(levels_at(&mut client, 1.0), [-3]);
    client.set_budget(None);
    assert_eq!(levels_at(&mut client, 1.0), [3]);
    assert_eq!(levels_at(&mut client, 200.0), [-3, -2, -1]);
    assert_eq!(client.resident_bytes(), coarse_bytes);
}
