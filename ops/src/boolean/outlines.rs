//! Joins the kept sides of one cut triangle into outlines, and fills them.

use glam::{DVec2, DVec3};
use openacre_mesh_core::{MeshError, polygon::triangulate};

use super::crossings::Crossings;
use super::operands::area_vector;
use super::patch::{Home, Origin, Patch};
use crate::Error;

pub(super) struct Filling {
    pub(super) triangles: Vec<[u32; 3]>,
    /// Whether some face the wrong way, as they must if the outlines cross.
    pub(super) is_folded: bool,
}

/// `links` run from point to point of the patch, and one leaves each point.
pub(super) fn fill(
    patch: &Patch,
    crossings: &Crossings,
    origin: Origin,
    links: &mut [(u32, u32)],
) -> Result<Filling, Error> {
    let (operands, precision) = (patch.operands, patch.operands.precision);
    let loops = trace(links).ok_or_else(|| {
        super::refusal(format!(
            "the cut through {} does not close",
            origin.triangle
        ))
    })?;
    let corners = operands.nudged_triangle(origin.side, origin.triangle);
    let normal = area_vector(corners);
    let axis = normal.abs().max_position();
    let [u, v] = if (normal[axis] < 0.0) == origin.reversed {
        [1, 2]
    } else {
        [2, 1]
    }
    .map(|step| (axis + step) % 3);
    let flatten = |position: &dyn Fn(usize) -> DVec3| -> Vec<[f64; 2]> {
        let offsets = links
            .iter()
            .map(|link| position(link.0 as usize) - corners[0]);
        offsets.map(|offset| [offset[u], offset[v]]).collect()
    };
    let exact = flatten(&|point| patch.points[point].position);
    let nudged = flatten(&|point| match patch.points[point].home {
        Home::Vertex(side, vertex) => operands.nudged(side, vertex),
        Home::Within(..) => crossings.points[point].nudged,
    });
    let folded_area = |ear: &[u32; 3]| {
        let [a, b, c] = ear.map(|at| DVec2::from(exact[at as usize]));
        let area = (c - a).perp_dot(b - a);
        if area > 0.0 && area > precision.sliver() * (a.distance(b) + b.distance(c)) {
            area
        } else {
            0.0
        }
    };
    // Nudged outlines are simple, unless an operand touches itself. Then they cross by a hair, and
    // looking less closely makes them only touch.
    let (mut triangles, mut least) = (Vec::new(), f64::INFINITY);
    for (points, tolerance) in [
        (&nudged, precision.noise()),
        (&exact, precision.flat()),
        (&nudged, precision.sliver()),
        (&exact, precision.sliver()),
    ] {
        let attempt = triangulate(points, &loops, tolerance).map_err(MeshError::from)?;
        let folded = attempt.iter().map(folded_area).sum();
        if folded < least {
            (triangles, least) = (attempt, folded);
        }
        if least == 0.0 {
            break;
        }
    }
    triangles
        .as_flattened_mut()
        .iter_mut()
        .for_each(|at| *at = links[*at as usize].0);
    Ok(Filling {
        triangles,
        is_folded: least > 0.0,
    })
}

/// Sorts the links, and returns loops of indices into them.
fn trace(links: &mut [(u32, u32)]) -> Option<Vec<Vec<u32>>> {
    links.sort_unstable();
    let (mut loops, mut seen) = (Vec::new(), vec![false; links.len()]);
    for start in 0..links.len() {
        let (mut at, mut ring) = (start, Vec::new());
        while !std::mem::replace(&mut seen[at], true) {
            ring.push(at as u32);
            at = links
                .binary_search_by_key(&links[at].1, |link| link.0)
                .ok()?;
        }
        loops.extend(Some(ring).filter(|ring| !ring.is_empty()));
    }
    Some(loops)
}
