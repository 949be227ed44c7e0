//! A small world to start from: a cottage in a wooded valley.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use openacre_mesh_core::{formats, heightmap};

use crate::demo::{self, Noise, smoothstep};
use crate::source::WorldSource;
use crate::{Error, Place};

const WORLD_FILE: &str = "world.toml";
const SAMPLES: usize = 257;
const SPACING: f32 = 2.0;
const MIDDLE: f32 = 256.0;

/// Writes a world file and all that it names into `folder`, and returns the world file's path.
///
/// # Errors
/// If one of the files exists, or cannot be written. The folder's files then stay as they were.
pub fn write_starter(folder: impl AsRef<Path>) -> Result<PathBuf, Error> {
    let folder = folder.as_ref();
    fs::create_dir_all(folder).map_err(|cause| {
        Error::input(
            Place::file(folder),
            format!("cannot create the folder: {cause}"),
        )
    })?;
    let mut created = Vec::new();
    for (name, bytes) in files()? {
        let path = folder.join(name);
        let written = File::create_new(&path).and_then(|mut file| {
            created.push(path.clone());
            file.write_all(&bytes)
        });
        if let Err(cause) = written {
            for path in created {
                let _ = fs::remove_file(path);
            }
            let message = match cause.kind() {
                io::ErrorKind::AlreadyExists => {
                    "it exists already, so nothing was written; choose another folder".to_owned()
                }
                _ => format!("cannot write it: {cause}"),
            };
            return Err(Error::input(Place::file(path), message));
        }
    }
    Ok(folder.join(WORLD_FILE))
}

fn files() -> Result<[(&'static str, Vec<u8>); 7], Error> {
    let points = || {
        (0..SAMPLES * SAMPLES)
            .map(|sample| [sample % SAMPLES, sample / SAMPLES].map(|step| step as f32 * SPACING))
    };
    let centimetres: Vec<_> = points()
        .map(|point| (height(point) * 100.0) as u16)
        .collect();
    let rock: Vec<_> = points()
        .map(|point| (rockiness(point) * 255.0) as u8)
        .collect();
    Ok([
        (WORLD_FILE, include_str!("starter.toml").into()),
        ("world.schema.json", WorldSource::json_schema().into()),
        (
            "heights.png",
            heightmap::encode_png16(SAMPLES, SAMPLES, &centimetres)?,
        ),
        ("rock.png", heightmap::encode_png8(SAMPLES, SAMPLES, &rock)?),
        (
            "cottage.glb",
            formats::encode(&demo::cottage(Noise::new(1), 1), "cottage.glb")?.bytes,
        ),
        (
            "pine.glb",
            formats::encode(&demo::pine([48, 96, 58]), "pine.glb")?.bytes,
        ),
        ("trees.csv", trees().into()),
    ])
}

fn from_middle([x, z]: [f32; 2]) -> f32 {
    ((x - MIDDLE) * (x - MIDDLE) + (z - MIDDLE) * (z - MIDDLE)).sqrt()
}

fn height(point: [f32; 2]) -> f32 {
    10.0 + 85.0
        * smoothstep(20.0, 300.0, from_middle(point))
        * Noise::new(1).ridged(point, 300.0, 5)
}

fn rockiness([x, z]: [f32; 2]) -> f32 {
    let [along_x, along_z] =
        [[x + 1.0, z], [x, z + 1.0]].map(|beside| height(beside) - height([x, z]));
    smoothstep(0.3, 0.7, along_x * along_x + along_z * along_z)
}

fn trees() -> String {
    let (mut random, mut table) = (
        fastrand::Rng::with_seed(1),
        String::from("name,x,z,yaw,scale\n"),
    );
    for _ in 0..400 {
        let point @ [x, z] = [(); 2].map(|()| 6.0 + random.f32() * 500.0);
        if rockiness(point) == 0.0 && from_middle(point) > 25.0 {
            let (yaw, scale) = (random.u16(..360), 0.7 + 0.6 * random.f32());
            writeln!(table, "pine,{x:.1},{z:.1},{yaw},{scale:.2}")
                .expect("writing to a string cannot fail");
        }
    }
    table
}
