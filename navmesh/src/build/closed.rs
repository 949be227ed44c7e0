//! Finds the triangles of a mesh that belong to closed solids.
//!
//! A piece is closed if each of its edges is run as often one way as the other. Most pieces show
//! that by their indices alone. Only the rims of the rest are welded and matched through a table.

use glam::DVec3;
use openacre_mesh_core::DisjointSets;
use rustc_hash::FxHashMap;

/// Past this many pairs of pieces, every inside-out piece is taken for a cavity.
const MOST_PAIRS: usize = 10_000_000;

struct Piece {
    anchor: DVec3,
    /// Six times its volume; negative if its faces point inward.
    volume: f64,
    low: DVec3,
    high: DVec3,
}

/// One flag for each triangle, or none at all if nothing is closed.
pub(super) fn find(positions: &[[f64; 3]], triangles: &[[u32; 3]]) -> Vec<bool> {
    let mut sets = DisjointSets::new(positions.len());
    let is_open = join_pieces(positions, triangles, &mut sets);
    let (mut numbers, mut pieces) = (FxHashMap::default(), Vec::new());
    let mut members = Vec::new();
    for (id, corners) in triangles.iter().enumerate() {
        let root = sets.find(corners[0]);
        if is_open[root as usize] {
            continue;
        }
        let [a, b, c] = corners.map(|vertex| DVec3::from(positions[vertex as usize]));
        let number = *numbers.entry(root).or_insert_with(|| {
            pieces.push(Piece {
                anchor: a,
                volume: 0.0,
                low: a,
                high: a,
            });
            pieces.len() as u32 - 1
        });
        let piece = &mut pieces[number as usize];
        piece.volume += (a - piece.anchor).dot((b - a).cross(c - a));
        (piece.low, piece.high) = (
            piece.low.min(a).min(b).min(c),
            piece.high.max(a).max(b).max(c),
        );
        members.push((id as u32, number));
    }
    // An inside-out piece is the cavity of a solid round it, or else a room seen from within.
    let solids: Vec<_> = pieces.iter().filter(|piece| piece.volume > 0.0).collect();
    let too_many = solids.len() * (pieces.len() - solids.len()) > MOST_PAIRS;
    let counts = |piece: &Piece| {
        let holds =
            |solid: &&Piece| (solid.low.cmple(piece.low) & solid.high.cmpge(piece.high)).all();
        piece.volume > 0.0 || too_many || solids.iter().any(holds)
    };
    let counts: Vec<bool> = pieces.iter().map(counts).collect();
    let mut closed = vec![
        false;
        if solids.is_empty() {
            0
        } else {
            triangles.len()
        }
    ];
    for (id, _) in members
        .into_iter()
        .filter(|&(_, piece)| counts[piece as usize])
    {
        closed[id as usize] = true;
    }
    closed
}

/// Joins the vertices of each piece, and says for each piece's root whether it is open.
fn join_pieces(
    positions: &[[f64; 3]],
    triangles: &[[u32; 3]],
    sets: &mut DisjointSets,
) -> Vec<bool> {
    // Round a vertex that is on no rim, every neighbour is added once and taken away once.
    let scramble = |vertex: u32| {
        let mixed = (u64::from(vertex) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
    };
    let mut balance = vec![0u32; positions.len()];
    for corners in triangles {
        let [a, b, c] = corners.map(scramble);
        for (&vertex, change) in
            corners
                .iter()
                .zip([b.wrapping_sub(c), c.wrapping_sub(a), a.wrapping_sub(b)])
        {
            balance[vertex as usize] = balance[vertex as usize].wrapping_add(change);
        }
        sets.join_all(*corners);
    }
    // From here on, 0 is a vertex on no rim, and any other number names a rim's point.
    let mut points = FxHashMap::default();
    for (name, position) in balance
        .iter_mut()
        .zip(positions)
        .filter(|(name, _)| **name != 0)
    {
        let fresh = points.len() as u32 + 1;
        *name = *points
            .entry(position.map(|value| (value + 0.0).to_bits()))
            .or_insert(fresh);
    }
    let mut edges = FxHashMap::with_capacity_and_hasher(points.len() * 2, Default::default());
    for &[a, b, c] in triangles {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let (start, end) = (balance[from as usize], balance[to as usize]);
            if start != 0 && end != 0 && start != end {
                let (sum, first) = edges
                    .entry((start.min(end), start.max(end)))
                    .or_insert((0i32, from));
                *sum += if start < end { 1 } else { -1 };
                sets.join(*first, from);
            }
        }
    }
    let mut is_open = vec![false; positions.len()];
    for &(_, vertex) in edges.values().filter(|(sum, _)| *sum != 0) {
        is_open[sets.find(vertex) as usize] = true;
    }
    is_open
}
