//! Least costs by Dijkstra over points on the edges of a level's cells. It never sees a polygon.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use openacre_navmesh::Filter;

use crate::levels::Level;

/// Points on each side of a cell. With fewer, the oracle's own zigzag would hide a fault.
pub(crate) const FINE: usize = 12;

/// A point of the fine lattice.
pub(crate) type Node = [usize; 2];

/// The cost of a metre in a cell, as the level's polygons have it.
fn rate(level: &Level, filter: &Filter, x: usize, z: usize) -> Option<f64> {
    let area = level.cell(x, z)?;
    filter.cost(area, 1 << area).map(f64::from)
}

/// The middle of an edge of a cell that the filter allows.
pub(crate) fn random_node(level: &Level, filter: &Filter, random: &mut fastrand::Rng) -> Node {
    loop {
        let [x, z] = [(); 2].map(|()| random.usize(..level.size));
        if rate(level, filter, x, z).is_some() {
            return [x * FINE + FINE / 2, z * FINE];
        }
    }
}

pub(crate) fn point_of(level: &Level, node: Node) -> [f64; 3] {
    level.world(node.map(|at| at as f64 * level.corner(1, 0)[0] / FINE as f64))
}

/// The least cost between `from` and each node, straight across each cell; infinite if there is no way.
pub(crate) fn least_costs(
    level: &Level,
    filter: &Filter,
    from: Node,
) -> impl Fn(Node) -> f64 + use<> {
    let (width, pitch) = (level.size * FINE + 1, level.corner(1, 0)[0] / FINE as f64);
    let rim = Vec::from_iter(
        (0..FINE).flat_map(|i| [[i, 0], [FINE, i], [FINE - i, FINE], [0, FINE - i]]),
    );
    let mut best = vec![f64::INFINITY; width * width];
    best[from[1] * width + from[0]] = 0.0;
    let mut open = BinaryHeap::from([Reverse((0, from))]);
    while let Some(Reverse((cost, [x, z]))) = open.pop() {
        let (cost, cells) = (f64::from_bits(cost), |at: usize| {
            [at.saturating_sub(1) / FINE, at / FINE]
        });
        let ([left, right], [top, bottom]) = (cells(x), cells(z));
        let round = [[left, top], [right, top], [left, bottom], [right, bottom]];
        let [a, b, c, d] = round.map(|[x, z]| rate(level, filter, x, z));
        // Cells that meet only at a corner are not joined.
        let is_pinch =
            a.is_some() == d.is_some() && b.is_some() == c.is_some() && a.is_some() != b.is_some();
        if cost > best[z * width + x] || is_pinch {
            continue;
        }
        for (index, ([cx, cz], rate)) in round.into_iter().zip([a, b, c, d]).enumerate() {
            let Some(rate) = rate.filter(|_| !round[..index].contains(&[cx, cz])) else {
                continue;
            };
            for [u, v] in &rim {
                let [nx, nz] = [cx * FINE + u, cz * FINE + v];
                let squared = nx.abs_diff(x).pow(2) + nz.abs_diff(z).pow(2);
                let total = cost + (squared as f64).sqrt() * pitch * rate;
                if total < best[nz * width + nx] - 1e-9 {
                    best[nz * width + nx] = total;
                    open.push(Reverse((total.to_bits(), [nx, nz])));
                }
            }
        }
    }
    move |[x, z]| best[z * width + x]
}
