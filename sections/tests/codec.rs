//! The codec gives back every byte, whatever it is given, and refuses damage without a panic.

use std::{fs, path::Path};

use bytemuck::cast_slice;
use fastrand::Rng;
use openacre_sections::codec::{MAX_RATIO, compress, decompress};
use openacre_sections::lattice::{normals_in_halo, round_height, triangles_of_square, upward_part};
use openacre_sections::*;

struct Land {
    terrain: Vec<u8>,
    collision: Vec<u8>,
    samples: usize,
}

/// Rolling ground in levels of `step` metres, as a bake writes it. It uses no sine, whose last bit
/// differs between systems.
fn land(
    random: &mut Rng,
    [columns, rows]: [usize; 2],
    spacing: f32,
    step: f64,
    free: usize,
) -> Land {
    let line = |count| Vec::from_iter((0..count + 2).map(|at| at as f32 * spacing));
    let (xs, zs, offset) = (line(columns), line(rows), random.f64() * 900.0 - 300.0);
    let around = Vec::from_iter((0..xs.len() * zs.len()).map(|at| {
        let (x, z) = (at % xs.len(), at / xs.len());
        let level = x * (70 - x.min(70)) / 9 + z * z / 11 + random.usize(..2);
        round_height(level as f64 * step + offset) as f32
    }));
    let inner = around.chunks(xs.len()).skip(1).take(rows);
    let heights = Vec::from_iter(inner.flat_map(|row| &row[1..=columns]).copied());
    let weights = Vec::from_iter(
        (0..heights.len() + free).map(|at| (at % columns * 9 + at / columns).min(255) as u8),
    );
    let positions =
        Vec::from_iter((0..free).map(|at| [at as f32, heights[at % heights.len()], 0.0]));
    let free_normals = Vec::from_iter((0..free).map(|_| {
        let [x, z] = [(); 2].map(|()| random.i16(-9..9) * 256);
        [x, upward_part([x, z]), z]
    }));
    let triangles =
        Vec::from_iter((0..free.min(columns - 1)).flat_map(|at| triangles_of_square(at, columns)));
    let (inner_xs, inner_zs) = (&xs[1..=columns], &zs[1..=rows]);
    let patch = TerrainPatch {
        xs: inner_xs,
        zs: inner_zs,
        us: inner_xs,
        vs: inner_zs,
        heights: &heights,
        normals: &normals_in_halo(&xs, &zs, &around),
        layers: &[PaintLayer::new("moss", 0, Surface::default(), &weights)],
        free: FreeTriangles {
            positions: &positions,
            normals: &free_normals,
            triangles: &triangles,
        },
        ..TerrainPatch::default()
    };
    let ground = Ground {
        min: [xs[1], zs[1]],
        max: [xs[columns], zs[rows]],
        samples: [columns as u32, rows as u32],
    };
    Land {
        terrain: patch.to_bytes().unwrap(),
        collision: write_collision(Some((ground, &heights, &[])), &[]).unwrap(),
        samples: heights.len(),
    }
}

/// A sheet whose vertices are numbered in order of first use.
fn sheet(random: &mut Rng, side: usize) -> Vec<u8> {
    let squares = (0..side * (side - 1)).filter(|at| at % side < side - 1);
    let mut triangles = Vec::from_iter(squares.flat_map(|at| triangles_of_square(at, side)));
    let mut order = Vec::new();
    for corner in triangles.as_flattened_mut() {
        let known = order.iter().position(|it| it == corner);
        order.extend(known.is_none().then_some(*corner));
        *corner = known.unwrap_or(order.len() - 1) as u32;
    }
    let place = |&at: &u32| {
        [
            (at % side as u32) as f32,
            random.f32(),
            (at / side as u32) as f32,
        ]
    };
    let mesh = MeshAsset {
        positions: &Vec::from_iter(order.iter().map(place)),
        normals: &vec![[0.0, 1.0, 0.0]; order.len()],
        triangles: &triangles,
        ..MeshAsset::default()
    };
    mesh.to_bytes().unwrap()
}

/// A navmesh section of one tile: a strip of triangles, each a polygon with itself for detail.
fn navigation(random: &mut Rng, count: u32) -> Vec<u8> {
    type Node = (Vec<u32>, u32);
    fn split(polygons: std::ops::Range<u32>, nodes: &mut Vec<Node>) {
        let (first, count) = (polygons.start, polygons.len() as u32);
        let content = if count == 1 {
            first
        } else {
            (1 << 31) + 2 * (count - 1)
        };
        nodes.push(((first..polygons.end + 2).collect(), content));
        if count > 1 {
            split(first..first + count / 2, nodes);
            split(first + count / 2..polygons.end, nodes);
        }
    }
    let vertices = Vec::from_iter((0..count + 2).map(|_| [(); 3].map(|()| random.f32())));
    let polygons = Vec::from_iter((0..count).map(|it| [3 * it, it, 1, 3]));
    let triangles = Vec::from_iter((0..count).map(|it| [it, it + 1, it + 2]));
    let corners = Vec::from_iter(triangles.as_flattened().iter().map(|&it| [it, u32::MAX]));
    let (mut nodes, mut tree) = (Vec::new(), Vec::new());
    split(0..count, &mut nodes);
    for (points, content) in nodes {
        for pick in [f32::min, f32::max] {
            let along = |axis: usize| {
                points
                    .iter()
                    .map(|&it| vertices[it as usize][axis])
                    .reduce(pick)
            };
            tree.extend([0, 1, 2].map(|axis| along(axis).unwrap().to_bits()));
        }
        tree.push(content);
    }
    let form = |tag: &[u8; 4]| Form {
        name: "",
        tag: *tag,
        version: 1,
    };
    let columns = [
        &[0; 76],
        cast_slice(&vertices),
        cast_slice(&polygons),
        cast_slice(&corners),
        cast_slice(&triangles),
        &[][..],
        cast_slice(&tree),
    ];
    let tile = form(b"NAVT").write(&columns).unwrap();
    form(b"NAVM")
        .write(&[cast_slice(&[0, tile.len() as u32]), &tile])
        .unwrap()
}

/// Between them they use every filter. The first is the terrain of the others.
fn samples() -> [(&'static str, Vec<u8>); 4] {
    let random = &mut Rng::with_seed(7);
    let land = land(random, [20, 17], 1.0, 0.01, 40);
    [
        ("terrain", land.terrain),
        ("collision", land.collision),
        ("mesh", sheet(random, 12)),
        ("navigation", navigation(random, 20)),
    ]
}

/// Returns the stored length.
fn round_trip(bytes: &[u8], terrain: Option<&[u8]>, seed: u64) -> usize {
    let stored = compress(bytes, terrain);
    let terrain = terrain.filter(|_| stored.needs_terrain);
    let decoded = decompress(&stored.bytes, bytes.len(), terrain);
    assert!(
        decoded.as_deref() == Ok(bytes),
        "seed {seed}: {:?}",
        decoded.err()
    );
    stored.bytes.len()
}

fn damage(random: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..random.usize(1..4) {
        // The head decides the most.
        let reach = [bytes.len(), bytes.len().min(200)][random.usize(..2)];
        let at = random.usize(..reach);
        bytes[at] = [0, 255, bytes[at] ^ 1 << random.u8(..8), random.u8(..)][random.usize(..4)];
    }
    if random.u8(..8) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
}

#[test]
fn any_terrain_and_its_collision_come_back_exactly() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let size = [random.usize(2..50), random.usize(2..50)];
        let spacing = [1.0, 0.3, 30.0][random.usize(..3)];
        let step = [0.01, 1.0, 1e-4, random.f64(), 40.0][random.usize(..5)];
        let free = random.usize(..2) * random.usize(..400);
        let land = land(random, size, spacing, step, free);
        round_trip(&land.terrain, None, seed);
        round_trip(&land.collision, None, seed);
        round_trip(&land.collision, Some(&land.terrain), seed);
    }
}

#[test]
fn ground_costs_its_levels_alone_whatever_their_scale() {
    for (seed, step) in (0..).zip([0.01, 0.0137, 0.3048, 1.0]) {
        let land = land(
            &mut Rng::with_seed(seed),
            [65; 2],
            1.0 + 9.0 * step as f32,
            step,
            0,
        );
        // One random bit a sample is two and a half bits once it has been through the prediction.
        let half_a_byte_each = land.samples / 2;
        let stored = round_trip(&land.terrain, None, seed);
        assert!(stored < half_a_byte_each + 600, "step {step}: {stored}");
        assert!(round_trip(&land.collision, None, seed) < half_a_byte_each);
        assert!(round_trip(&land.collision, Some(&land.terrain), seed) < 100);
    }
}

#[test]
fn a_navmesh_costs_little_more_than_its_vertices() {
    for seed in 0..40 {
        let count = 1 + 20 * seed as u32;
        let stored = round_trip(&navigation(&mut Rng::with_seed(seed), count), None, seed);
        assert!(stored < 18 * count as usize + 300, "seed {seed}: {stored}");
    }
}

#[test]
fn malformed_forms_and_bytes_of_no_form_come_back_exactly() {
    let samples = samples();
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..4)].1.clone();
        damage(random, &mut bytes);
        round_trip(&bytes, Some(&samples[0].1), seed);
    }
    for (seed, length) in (0..).zip([0, 1, 255, 256, 70_001, 3_000_000]) {
        let random = &mut Rng::with_seed(seed);
        let blocks = (0..length).map(|at| if at % 16 < 3 { random.u8(..) } else { at as u8 });
        round_trip(&Vec::from_iter(blocks), None, seed);
        assert!(round_trip(&vec![0; length], None, seed) <= length / MAX_RATIO + 32);
    }
}

#[test]
fn damaged_bytes_give_an_error_or_the_length_that_was_asked_for() {
    let samples = samples();
    let terrain = Some(&samples[0].1[..]);
    for (name, bytes) in &samples {
        let whole = compress(bytes, terrain).bytes;
        for cut in 0..whole.len() {
            let decoded = decompress(&whole[..cut], bytes.len(), terrain);
            assert!(decoded.is_err(), "{name} cut at {cut}");
        }
        assert!(decompress(&whole, usize::MAX, terrain).is_err());
        for seed in 0..3000 {
            let mut stored = whole.clone();
            damage(&mut Rng::with_seed(seed), &mut stored);
            let length =
                decompress(&stored, bytes.len(), terrain).map_or(bytes.len(), |it| it.len());
            assert_eq!(length, bytes.len(), "{name}, seed {seed}");
        }
    }
    let (_, collision) = &samples[1];
    let error = decompress(&compress(collision, terrain).bytes, collision.len(), None);
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("its cell's terrain")
    );
}

/// Damage to deflated bytes seldom gets past the inflater, so these runs are in a block that is stored as it is.
#[test]
fn runs_with_any_numbers_give_an_error_or_the_length_that_was_asked_for() {
    let mut decoded = 0;
    for seed in 0..60_000 {
        let random = &mut Rng::with_seed(seed);
        let (mut shared, mut length) = (Vec::new(), 0);
        for _ in 0..random.usize(1..4) {
            let (filter, run) = (random.u8(..10), 4 * random.u8(..8));
            shared.extend([filter, run]);
            let count = [0, 3, 0, 18, 2, 3, 3, 1, 4, 0][usize::from(filter)] + usize::from(run);
            shared.extend((0..count).map(|_| [0, 1, 2, 2, 4, random.u8(..)][random.usize(..6)]));
            length += usize::from(run);
        }
        shared.resize(127, 0);
        let stored = [&[127, 1, 127, 0, !127, 255][..], &shared].concat();
        if let Ok(bytes) = decompress(&stored, length, Some(&[1; 20])) {
            assert_eq!(bytes.len(), length, "seed {seed}");
            decoded += 1;
        }
    }
    assert!((5_000..50_000).contains(&decoded), "{decoded}");
}

/// If only the second check fails, the encoder has changed: raise the bake's `ALGORITHM_VERSION`, and
/// keep the old files for the first.
#[test]
fn the_golden_files_decode_and_are_what_is_still_written() {
    let samples = samples();
    let terrain = Some(&samples[0].1[..]);
    for (name, bytes) in &samples {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/{name}.compressed"));
        let written = compress(bytes, terrain).bytes;
        if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
            fs::write(&path, &written).unwrap();
        }
        let golden = fs::read(path).unwrap();
        assert!(
            decompress(&golden, bytes.len(), terrain).as_ref() == Ok(bytes),
            "{name}"
        );
        assert!(golden == written, "{name}");
    }
}
