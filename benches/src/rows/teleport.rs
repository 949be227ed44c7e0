//! From a teleport into the middle of a world until all in range can be uploaded, with warm files.

use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;
use std::path::{Path, PathBuf};

use openacre::source::TextureFormat;
use openacre::{BakeSettings, WorldSource};
use openacre_baker::assets::indexed_mesh_of;
use openacre_client::{Asset, Cell, Channel, Client, Event, Settings, World};
use openacre_mesh_core::{Attribute, IndexedMesh, formats};

use crate::{Sides, time, worlds};

/// What a game that only draws has been given.
#[derive(Default)]
struct Arrived {
    cells: Vec<Cell>,
    assets: Vec<Asset>,
}

/// On the caller's thread alone, and with a new client, so every byte is checked.
fn arrive(folder: &Path) -> Arrived {
    let world = World::open(folder).unwrap();
    let middle = world.bounds().unwrap().center();
    let mut settings = Settings::default();
    (settings.channels, settings.threads) = (Channel::RENDER.into(), 0);
    let mut client = Client::in_process(world, &settings).unwrap();
    client.set_observer("player", middle).unwrap();
    let mut arrived = Arrived::default();
    while !client.status().idle {
        for event in client.poll() {
            match event {
                Event::Load(cell, _) => arrived.cells.push(cell),
                Event::Asset(asset) | Event::Level(asset) => arrived.assets.push(asset),
                Event::Error(fault) => panic!("{fault}"),
                _ => {}
            }
        }
    }
    arrived
}

/// Opens all of it, and makes the ground's buffers. Returns the number of triangles.
fn prepare(arrived: &Arrived) -> usize {
    let grounds = arrived
        .cells
        .iter()
        .filter_map(|it| it.drawing().unwrap().terrain);
    let mut shared_indices = BTreeSet::new();
    let of_ground = grounds.map(|it| {
        black_box([Vec::from_iter(it.positions()), Vec::from_iter(it.normals())]);
        if !it.is_plain() || shared_indices.insert((it.columns(), it.rows())) {
            black_box(Vec::from_iter(it.triangles()));
        }
        it.triangle_count()
    });
    let of_assets = arrived.assets.iter().map(|asset| match &asset.kind() {
        b"MESH" => asset.mesh().unwrap().triangles().len(),
        b"IMAG" | b"MIPS" => {
            black_box(asset.mips().unwrap());
            0
        }
        _ => 0,
    });
    of_ground.chain(of_assets).sum()
}

/// A GLB of each cell's ground and of each mesh, and each image's own file. Instances, paint and
/// materials are left out, in the baseline's favour.
fn write_files(arrived: &Arrived, folder: &Path) -> Vec<PathBuf> {
    let (mut meshes, mut files) = (BTreeMap::new(), Vec::new());
    for cell in &arrived.cells {
        let Some(ground) = cell.drawing().unwrap().terrain else {
            continue;
        };
        let positions = ground.positions().map(|it| it.map(f64::from));
        let mut mesh = IndexedMesh::new(positions.collect(), ground.triangles().collect());
        mesh.normals = Some(Attribute::per_vertex(ground.normals().collect()));
        meshes.insert(cell.hash(), mesh);
    }
    for asset in &arrived.assets {
        if asset.kind() == *b"MESH" {
            let mut mesh = indexed_mesh_of(asset.data(), &[]).unwrap();
            mesh.materials.clear();
            meshes.insert(asset.hash(), mesh);
        } else if asset.kind() == *b"IMAG" {
            let path = files.push_mut(folder.join(asset.hash().to_string()));
            std::fs::write(path, &asset.data()[..]).unwrap();
        }
    }
    for (hash, mesh) in meshes.into_iter().filter(|it| !it.1.triangles.is_empty()) {
        let path = files.push_mut(folder.join(format!("{hash}.glb")));
        formats::write(&mesh.into(), path).unwrap();
    }
    files
}

/// The mean of each four texels, with no regard for sRGB, which is the quickest way.
fn mipmaps(image: image::RgbaImage) -> Vec<Vec<u8>> {
    let (mut width, mut height) = (image.width() as usize, image.height() as usize);
    let mut levels = vec![image.into_raw()];
    while width > 1 && height > 1 {
        let mut half = Vec::with_capacity(width * height);
        for rows in levels[levels.len() - 1].chunks_exact(8 * width) {
            let (top, bottom) = rows.split_at(4 * width);
            let pairs = top.as_chunks::<8>().0.iter().zip(bottom.as_chunks::<8>().0);
            half.extend(pairs.flat_map(|(top, bottom)| {
                let (top, bottom) = (u64::from_le_bytes(*top), u64::from_le_bytes(*bottom));
                // Two channels at a time, each with room for its sum, so that the loop vectorises.
                let mean = |shift: u32| {
                    let spread = |pair: u64| (pair >> shift) & 0x00ff_00ff_00ff_00ff;
                    let sum = spread(top) + spread(bottom);
                    let sum = sum as u32 + (sum >> 32) as u32 + 0x0002_0002;
                    ((sum >> 2) & 0x00ff_00ff) << shift
                };
                (mean(0) | mean(8)).to_le_bytes()
            }));
        }
        (width, height) = (width / 2, height / 2);
        levels.push(half);
    }
    levels
}

/// A GLB's buffers upload as they are, so only its JSON is parsed. Returns the number of triangles.
fn read_files(files: &[PathBuf]) -> usize {
    let read = |path: &PathBuf| {
        let bytes = std::fs::read(path).unwrap();
        if path.extension().is_none() {
            black_box(mipmaps(
                image::load_from_memory(&bytes).unwrap().into_rgba8(),
            ));
            return 0;
        }
        let glb = gltf::Glb::from_slice(&bytes).unwrap();
        let document = gltf::Gltf::from_slice_without_validation(&glb.json).unwrap();
        let primitives = document.meshes().flat_map(|it| it.primitives());
        primitives.map(|it| it.indices().unwrap().count() / 3).sum()
    };
    files.iter().map(read).sum()
}

pub(super) fn teleport() -> Vec<Sides> {
    let Some(file) = worlds::own_world_file() else {
        return Vec::new();
    };
    let [ours, originals] = [TextureFormat::Bc, TextureFormat::Original].map(|format| {
        let (mut source, folder) = (WorldSource::read(&file).unwrap(), worlds::scratch_folder());
        source.textures.format = format;
        openacre::bake(&source, folder.path(), &BakeSettings::default()).unwrap();
        folder
    });
    let texels = vec![255, 0, 10, 1, 255, 1, 20, 2, 255, 0, 30, 3, 255, 0, 42, 255];
    let square = image::RgbaImage::from_raw(2, 2, texels).unwrap();
    assert_eq!(mipmaps(square)[1], [255, 0, 26, 65]);
    let theirs = worlds::scratch_folder();
    let files = write_files(&arrive(originals.path()), theirs.path());
    // A proxy's mesh is sized by the bytes that it replaces, and those count textures.
    let triangles = [read_files(&files), prepare(&arrive(ours.path()))];
    assert!(
        triangles[0].abs_diff(triangles[1]) < triangles[1] / 20,
        "{triangles:?}"
    );
    vec![Sides::new(
        move || {
            let _alive = &theirs;
            time(|| read_files(&files))
        },
        move || {
            time(|| {
                let arrived = arrive(ours.path());
                (prepare(&arrived), arrived)
            })
        },
    )]
}
