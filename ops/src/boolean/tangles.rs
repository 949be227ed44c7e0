//! Fills outlines that cross, as the walls of a part that crosses itself or its lids do. At each
//! crossing the two outlines swap their tails, which leaves loops that only nest (Seifert, 1934).

use glam::DVec2;
use openacre_mesh_core::{MeshError, polygon::triangulate};

use super::patch::{Home, Origin, Patch};
use crate::Error;
use crate::planar::{doubled_area, encloses, side};

/// A corner of an outline.
#[derive(Clone, Copy)]
struct Node {
    point: u32,
    place: DVec2,
    next: u32,
}

/// `loops` hold indices into `points`, which are the patch's, and into their `places` in the plane.
/// What the loops wind backwards gets reversed faces, which a closed mesh needs, or else none.
pub(super) fn fill(
    patch: &mut Patch,
    origin: Origin,
    (points, places): (&[u32], &[[f64; 2]]),
    loops: &[Vec<u32>],
    keeps_reversed: bool,
) -> Result<(), Error> {
    let precision = patch.operands.precision;
    // Shaken by a trifle, outlines that run along each other either cross or do not.
    let mut random = fastrand::Rng::with_seed(0);
    let mut shake = || (random.u32(..) as f64 / u32::MAX as f64 - 0.5) * precision.step;
    let node = |(&point, &place): (&u32, &[f64; 2])| Node {
        point,
        place: DVec2::from(place) + DVec2::new(shake(), shake()),
        next: 0,
    };
    let mut nodes: Vec<_> = points.iter().zip(places).map(node).collect();
    for ring in loops {
        for (&from, &to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            nodes[from as usize].next = to;
        }
    }
    uncross(patch, origin, &mut nodes);
    let places: Vec<[f64; 2]> = nodes.iter().map(|node| node.place.into()).collect();
    for level in levels(&nodes).chunk_by_mut(|a, b| a.0 == b.0) {
        let is_reversed = level[0].0 <= 0;
        if is_reversed && !keeps_reversed {
            continue;
        }
        let reversed = origin.reversed != is_reversed;
        let mut rings: Vec<_> = level.iter_mut().map(|it| &mut it.1).collect();
        if is_reversed {
            rings.iter_mut().for_each(|ring| ring.reverse());
        }
        for mut corners in
            triangulate(&places, &rings, precision.noise()).map_err(MeshError::from)?
        {
            if is_reversed {
                corners.reverse();
            }
            let points = corners.map(|at| nodes[at as usize].point);
            patch.add_rough_face(points, Origin { reversed, ..origin });
        }
    }
    Ok(())
}

/// Adds two nodes at each crossing. Faces with no width join a side to the stretches that replace it.
fn uncross(patch: &mut Patch, origin: Origin, nodes: &mut Vec<Node>) {
    let old = nodes.clone();
    let ends = |at: usize| [old[at], old[old[at].next as usize]];
    let span = |at: usize| {
        let [a, b] = ends(at).map(|end| end.place.x);
        (a.min(b), a.max(b), at)
    };
    let mut spans: Vec<_> = (0..old.len()).map(span).collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let share = |[a, b]: [Node; 2], [c, d]: [Node; 2]| {
        let [first, second] = [a, b].map(|end| side(c.place, d.place, end.place));
        (first * second < 0.0).then(|| first / (first - second))
    };
    // For each side: how far along it, the node at which it arrives, and the one from which it goes on.
    let mut stops = vec![Vec::new(); old.len()];
    for (rank, &(_, high, one)) in spans.iter().enumerate() {
        for &(.., other) in spans[rank + 1..].iter().take_while(|it| it.0 <= high) {
            let (own, theirs) = (ends(one), ends(other));
            if let (Some(along), Some(across)) = (share(own, theirs), share(theirs, own)) {
                let [a, b] = own.map(|end| patch.points[end.point as usize].position);
                let home = Home::Within(origin.side, origin.triangle);
                let node = Node {
                    point: patch.add_point(a + (b - a) * along, home),
                    place: own[0].place.lerp(own[1].place, along),
                    next: 0,
                };
                let first = nodes.len() as u32;
                nodes.extend([node; 2]);
                patch.tangled.push(node.point);
                stops[one].push((along, first, first + 1));
                stops[other].push((across, first + 1, first));
            }
        }
    }
    for (start, stops) in stops.iter_mut().enumerate() {
        stops.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ([first, last], mut from) = (ends(start), start);
        for &(_, arrival, departure) in &*stops {
            let points = [nodes[from].point, last.point, nodes[arrival as usize].point];
            patch.add_rough_face(points, origin);
            (nodes[from].next, from) = (arrival, departure as usize);
        }
        nodes[from].next = first.next;
    }
}

/// Each loop with the winding number on its left, in order of that.
fn levels(nodes: &[Node]) -> Vec<(i32, Vec<u32>)> {
    let (mut seen, mut rings) = (vec![false; nodes.len()], Vec::new());
    for mut at in 0..nodes.len() as u32 {
        let mut ring = Vec::new();
        while !std::mem::replace(&mut seen[at as usize], true) {
            ring.push(at);
            at = nodes[at as usize].next;
        }
        if ring.len() > 2 {
            let outline: Vec<_> = ring.iter().map(|&at| nodes[at as usize].place).collect();
            rings.push((doubled_area(&outline) > 0.0, outline, ring));
        }
    }
    let level = |own: usize| {
        let (is_outline, outline, ring) = &rings[own];
        let sides = outline.array_windows();
        let longest = sides.max_by_key(|[a, b]| a.distance_squared(*b).to_bits());
        let sample = longest.map_or(outline[0], |[a, b]| a.midpoint(*b));
        let others = rings.iter().enumerate().filter(|it| it.0 != own);
        let round = others.filter(|it| encloses(&it.1.1, sample));
        let winding: i32 = round.map(|it| if it.1.0 { 1 } else { -1 }).sum();
        (winding + i32::from(*is_outline), ring.clone())
    };
    let mut levels: Vec<_> = (0..rings.len()).map(level).collect();
    levels.sort_by_key(|level| level.0);
    levels
}
