//! The codec of sections and assets: its decoder on any bytes, and its encoder, which must lose none.

#![no_main]

use openacre_fuzz::{golden, named, pick};
use openacre_mesh_core::stored::codec::{compress, decompress};
use openacre_worldpart::{ContentHash, unpack_asset};

openacre_fuzz::target!(seeds, run);

const MODES: &[&str] = &["form", "stored", "runs", "asset"];
const TERRAIN: &[u8] = golden!("sections/tests/golden/terrain.bin");

fn seeds() -> Vec<Vec<u8>> {
    let forms = [
        TERRAIN,
        golden!("sections/tests/golden/collision.bin"),
        golden!("sections/tests/golden/mesh.bin"),
        golden!("sections/tests/golden/props.bin"),
        golden!("sections/tests/golden/shapes.bin"),
        golden!("foliage/tests/suite/golden/foliage-v1.bin"),
        golden!("foliage/tests/suite/golden/grass-v1.bin"),
        golden!("foliage/tests/suite/golden/trunks-v1.bin"),
        golden!("navmesh/tests/querying/golden/navmesh.bin"),
    ];
    let mut seeds = Vec::from_iter(forms.map(|form| named(MODES, "form", form)));
    for form in forms {
        let length = (form.len() as u16).to_le_bytes();
        let stored = [&length[..], &compress(form, Some(TERRAIN)).bytes].concat();
        seeds.extend(["stored", "asset"].map(|mode| named(MODES, mode, &stored)));
    }
    // Two lines, 2 by 2 heights, and their normals.
    let lines = [0.0_f32, 1.0].map(f32::to_le_bytes).concat();
    let scale = [1.0_f64, 0.0].map(f64::to_le_bytes).concat();
    let runs = [
        &[40, 0, 0, 8][..],
        &lines,
        &[3, 16, 2, 0],
        &scale,
        &[1; 16],
        &[4, 16, 0, 0],
        &[0; 16],
    ];
    seeds.push(named(MODES, "runs", runs.concat()));
    seeds
}

fn run(input: &[u8]) -> Option<()> {
    let (mode, _, bytes) = pick(MODES, input)?;
    if mode == "form" {
        let stored = compress(bytes, Some(TERRAIN)).bytes;
        assert!(decompress(&stored, bytes.len(), Some(TERRAIN)).unwrap() == bytes);
        return Some(());
    }
    let (length, rest) = bytes.split_first_chunk()?;
    let length = u16::from_le_bytes(*length);
    let stored = match mode {
        "asset" => {
            let head = [
                &b"OACA\x01\0\0\0"[..],
                &[0; 32],
                &u32::from(length).to_le_bytes(),
            ]
            .concat();
            let asset = [&head[..], rest].concat().into();
            assert!(unpack_asset(asset, ContentHash::from_bytes([0; 16])).is_err());
            return Some(());
        }
        // The shared stream in a block that is not deflated, so that mutations reach the filters.
        "runs" => {
            let count = u16::try_from(rest.len()).ok().filter(|&it| it < 1 << 14)?;
            let opening = [count as u8 | 128, (count >> 7) as u8, 1];
            [
                &opening[..],
                &count.to_le_bytes(),
                &(!count).to_le_bytes(),
                rest,
            ]
            .concat()
        }
        _ => rest.to_vec(),
    };
    let decoded = decompress(&stored, length.into(), Some(TERRAIN)).ok()?;
    assert_eq!(decoded.len(), usize::from(length));
    Some(())
}
