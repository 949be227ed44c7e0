//! Cut and mutated files give a sound result or an error that names them, in little memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use openacre_mesh_core::heightmap::{self, Channel};
use openacre_mesh_core::{Error, formats, preview};
use tiff::encoder::{Compression, DeflateLevel};

use crate::samples::*;
use crate::{gltf, heightmaps, ply_and_stl};

/// The inputs are a few kilobytes. This leaves room for what a reader grants any file for free.
const MOST_BYTES: usize = 64 << 20;

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

/// Notes each thread's largest request.
struct Watched;

// SAFETY: every request is passed to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `alloc` above, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn mutated(bytes: &[u8], seed: u64) -> Vec<u8> {
    const NUMBERS: [&str; 12] = [
        "0",
        "1",
        "2",
        "-1",
        "7",
        "1e308",
        "-1e39",
        "1e-320",
        "65535",
        "99999999",
        "4294967295",
        "18446744073709551615",
    ];
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), bytes.to_vec());
    for _ in 0..random.u8(1..4) {
        // Headers are short, and hold most of what can go wrong.
        let reach = if random.bool() {
            bytes.len()
        } else {
            bytes.len().min(200)
        };
        let at = random.usize(..reach);
        let end = bytes.len().min(at + random.usize(1..5));
        match random.u8(..8) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = random.u8(..),
            2 => bytes[at..end].fill(if random.bool() { 0 } else { 255 }),
            3 => drop(bytes.drain(at..end)),
            _ => {
                let start = at
                    + bytes[at..]
                        .iter()
                        .take_while(|byte| !byte.is_ascii_digit())
                        .count();
                let length = bytes[start..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count();
                bytes.splice(
                    start..start + length,
                    NUMBERS[random.usize(..NUMBERS.len())].bytes(),
                );
            }
        }
    }
    bytes
}

/// `OPENACRE_MUTATIONS` raises the number of seeds for a longer run.
pub(crate) fn withstand(name: &str, bytes: &[u8], read: impl Fn(&[u8]) -> Result<(), Error>) {
    read(bytes).unwrap();
    let seeds = std::env::var("OPENACRE_MUTATIONS").map_or(500, |count| count.parse().unwrap());
    let cuts = (0..bytes.len())
        .step_by(bytes.len() / 200 + 1)
        .map(|length| (format!("cut at {length}"), bytes[..length].to_vec()));
    for (case, damaged) in
        cuts.chain((0..seeds).map(|seed| (format!("seed {seed}"), mutated(bytes, seed))))
    {
        LARGEST.set(0);
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&damaged)))
            .unwrap_or_else(|_| panic!("{name}, {case}: a panic"));
        assert!(
            LARGEST.get() <= MOST_BYTES,
            "{name}, {case}: asked for {} bytes",
            LARGEST.get()
        );
        if let Err(error) = outcome {
            assert!(error.to_string().starts_with(name), "{case}: {error}");
            assert!(!error.message.contains("panicked"), "{case}: {error}");
        }
    }
}

/// Whatever is read must also be safe to write and to draw.
pub(crate) fn read_and_use(
    name: &str,
    bytes: &[u8],
    sides: &[(String, Vec<u8>)],
) -> Result<(), Error> {
    let scene = read_with(name, bytes, sides)?;
    for format in FORMATS {
        formats::encode(&scene, format).map_err(|mut error| {
            error.file = Some(name.into());
            error
        })?;
    }
    let mut settings = preview::Settings::default();
    settings.size = [8, 6];
    preview::render(&scene, &settings)
        .map(drop)
        .map_err(|error| error.in_file(name))
}

#[test]
fn damaged_models_and_side_files_are_survived() {
    for name in FORMATS {
        let encoded = formats::encode(&painted_cube(), name).unwrap();
        withstand(name, &encoded.bytes, |bytes| {
            read_and_use(name, bytes, &encoded.side_files)
        });
        for (at, (_, side)) in encoded.side_files.iter().enumerate() {
            withstand(name, side, |bytes| {
                let mut sides = encoded.side_files.clone();
                sides[at].1 = bytes.to_vec();
                read_and_use(name, &encoded.bytes, &sides)
            });
        }
    }
}

#[test]
fn damaged_models_in_forms_that_we_never_write_are_survived() {
    for (name, text) in [
        ("sparse.gltf", gltf::sparse().to_string()),
        ("instanced.gltf", gltf::instanced().to_string()),
        ("text.ply", ply_and_stl::text_ply()),
        ("text.stl", ply_and_stl::text_stl()),
        ("concave.obj", "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\ng a\nf 1 2 3 \\\n4 5 -1\ng b\nf 1 2 3 4\n".into()),
    ] {
        withstand(name, text.as_bytes(), |bytes| read_and_use(name, bytes, &[]));
    }
}

#[test]
fn damaged_heightmaps_are_survived() {
    let tiff = |compression| {
        heightmaps::geotiff(
            [1.0, 2.0, -7.5, 4.0, 5.0, 6.0],
            compression,
            [0.1; 2],
            45.0,
            &[[1024, 2]],
        )
    };
    for (name, bytes) in [
        (
            "a.png",
            heightmap::encode_png16(8, 8, &std::array::from_fn::<_, 64, _>(|at| at as u16 * 900))
                .unwrap(),
        ),
        ("plain.tif", tiff(Compression::Uncompressed)),
        ("lzw.tif", tiff(Compression::Lzw)),
        (
            "deflate.tif",
            tiff(Compression::Deflate(DeflateLevel::Fast)),
        ),
        ("packbits.tif", tiff(Compression::Packbits)),
        ("lzw_tile.tif", heightmaps::lzw_tile(2, 2, &[1; 1024])),
        ("tiled.tif", heightmaps::tiled_tiff()),
        ("N10E010.hgt", vec![7; 50]),
        ("a.r32", vec![7; 64]),
    ] {
        withstand(name, &bytes, |bytes| {
            let [low, high] = heightmap::read_bytes(name, bytes, &Default::default())?.range();
            assert!(low > -1e9 && high < 1e9, "a spike");
            Ok(())
        });
    }
    withstand("mask.png", &quadrants().bytes, |bytes| {
        heightmap::read_raster_bytes("mask.png", bytes, Channel::Alpha).map(drop)
    });
}

#[test]
fn a_png_header_cannot_promise_more_than_the_file_could_hold() {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 60_000, 60_000)
        .write_header()
        .unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0; 10]).unwrap();
    drop(writer);
    assert_refused(
        heightmap::read_bytes("a.png", &bytes, &Default::default()),
        &["a.png", "60000 by 60000"],
    );
}
