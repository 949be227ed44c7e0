//! Finds the triangles of a mesh that belong to closed solids, and the rims of the other pieces.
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

/// An edge that is run more often one way than the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RimEdge {
    /// The root of its piece, and a number that the edges round one hole of that piece share.
    pub(super) piece: u32,
    pub(super) hole: u32,
    /// One triangle that has it, and its vertices.
    pub(super) triangle: u32,
    pub(super) ends: [u32; 2],
}

/// The connected pieces of a mesh.
pub(super) struct Pieces {
    /// Of vertices.
    pub(super) sets: DisjointSets,
    /// By piece, and then by hole.
    pub(super) rims: Vec<RimEdge>,
}

/// One flag for each triangle, or none at all if nothing is closed.
pub(super) fn find(
    positions: &[[f64; 3]],
    triangles: &[[u32; 3]],
    joined: &mut Pieces,
) -> Vec<bool> {
    let (sets, mut is_open) = (&mut joined.sets, vec![false; positions.len()]);
    for edge in &joined.rims {
        is_open[edge.piece as usize] = true;
    }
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

/// Joins the vertices of each piece, and lists the edges round its holes.
pub(super) fn join_pieces(positions: &[[f64; 3]], triangles: &[[u32; 3]]) -> Pieces {
    let mut sets = DisjointSets::new(positions.len());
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
    for (&[a, b, c], triangle) in triangles.iter().zip(0..) {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let (start, end) = (balance[from as usize], balance[to as usize]);
            if start != 0 && end != 0 && start != end {
                let (sum, _, ends) = edges.entry((start.min(end), start.max(end))).or_insert((
                    0i32,
                    triangle,
                    [from, to],
                ));
                *sum += if balance[ends[0] as usize] == start {
                    1
                } else {
                    -1
                };
                sets.join(ends[0], from);
            }
        }
    }
    let open = edges.into_values().filter(|&(sum, ..)| sum != 0);
    let mut rims: Vec<_> = (open.map(|(sum, triangle, [from, to])| RimEdge {
        piece: sets.find(from),
        hole: 0,
        triangle,
        ends: if sum > 0 { [from, to] } else { [to, from] },
    }))
    .collect();
    rims.sort_unstable();
    // Pieces may touch at a point, so each names its points afresh.
    let (mut holes, mut firsts) = (
        DisjointSets::new(rims.len()),
        vec![(u32::MAX, 0); points.len() + 1],
    );
    for (edge, number) in rims.iter().zip(0..) {
        for end in edge.ends {
            match &mut firsts[balance[end as usize] as usize] {
                (piece, first) if *piece == edge.piece => holes.join_all([*first, number]),
                first => *first = (edge.piece, number),
            }
        }
    }
    for (edge, hole) in rims.iter_mut().zip(holes.into_names()) {
        edge.hole = hole;
    }
    rims.sort_unstable();
    Pieces { sets, rims }
}
