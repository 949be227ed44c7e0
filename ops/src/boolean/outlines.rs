//! Joins the kept sides of one cut triangle into outlines, and fills them.

use glam::{DVec2, DVec3};
use openacre_mesh_core::{MeshError, polygon::triangulate};

use super::operands::{area_vector, width};
use super::patch::{Origin, Patch};
use super::tangles;
use crate::Error;

/// What to do with outlines that cross.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tangles {
    /// Faces fold over each other, but their signed areas add up.
    Fold,
    /// Each place gets a face for each time that it is wound, reversed if it is wound backwards.
    Resolve,
    /// As `Resolve`, but with no reversed faces. That leaves the mesh open.
    Trim,
}

/// Adds faces within `links`, which run from point to point of the patch. `corners` are the
/// triangle's, and `nudged` gives each point's place on it.
///
/// Returns whether some faces turn the wrong way, as they must if the outlines cross.
pub(super) fn fill(
    patch: &mut Patch,
    origin: Origin,
    corners: [DVec3; 3],
    links: &mut [(u32, u32)],
    nudged: &dyn Fn(&Patch, usize) -> DVec3,
    tangles: Tangles,
) -> Result<bool, Error> {
    let precision = patch.operands.precision;
    let normal = area_vector(corners);
    if add_convex(patch, origin, normal, links) {
        return Ok(false);
    }
    let loops = trace(links).ok_or_else(|| {
        super::refusal(format!(
            "the cut through {} does not close",
            origin.triangle
        ))
    })?;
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
    let nudged = flatten(&|point| nudged(patch, point));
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
    if least > 0.0 && tangles != Tangles::Fold {
        let points: Vec<_> = links.iter().map(|link| link.0).collect();
        let keeps_reversed = tangles == Tangles::Resolve;
        tangles::fill(patch, origin, (&points, &nudged), &loops, keeps_reversed)?;
        return Ok(true);
    }
    for corners in triangles {
        patch.add_rough_face(corners.map(|at| links[at as usize].0), origin);
    }
    Ok(least > 0.0)
}

/// Fills a plain triangle or quadrilateral, which most outlines are. Returns whether it is one.
fn add_convex(patch: &mut Patch, origin: Origin, normal: DVec3, links: &[(u32, u32)]) -> bool {
    let (count, mut ring) = (links.len(), [0; 5]);
    if !(3..=4).contains(&count) {
        return false;
    }
    ring[0] = links.iter().fold(u32::MAX, |least, it| it.0.min(least));
    for at in 0..count {
        match links.iter().find(|link| link.0 == ring[at]) {
            Some(link) if (link.1 == ring[0]) == (at + 1 == count) => ring[at + 1] = link.1,
            _ => return false,
        }
    }
    let faces = [[ring[0], ring[1], ring[2]], [ring[0], ring[2], ring[3]]];
    let faces = &faces[..count - 2];
    let is_sound = |&[a, b, c]: &[u32; 3]| {
        let at = |point: u32| patch.points[point as usize].position;
        let corners = [at(a), at(b), at(c)];
        (area_vector(corners).dot(normal) < 0.0) == origin.reversed
            && width(corners) > patch.operands.precision.sliver()
    };
    let is_plain = faces.iter().all(is_sound);
    if is_plain {
        (faces.iter()).for_each(|&face| patch.add_rough_face(face, origin));
    }
    is_plain
}

/// Sorts the links, and returns loops of indices into them, which pass no point twice. `None` unless
/// as many leave each point as reach it.
pub(super) fn trace(links: &mut [(u32, u32)]) -> Option<Vec<Vec<u32>>> {
    links.sort_unstable();
    let first_from = |point: u32| links.partition_point(|link| link.0 < point);
    // Both are by the first link from a point: how many are used, and where the path passes it.
    let mut points: Vec<(usize, Option<usize>)> = vec![(0, None); links.len()];
    let (mut loops, mut path) = (Vec::new(), Vec::<u32>::new());
    for start in 0..links.len() {
        let mut point = links[start].0;
        loop {
            let first = first_from(point);
            links.get(first).filter(|link| link.0 == point)?;
            if let Some(place) = points[first].1 {
                let ring = path.split_off(place);
                (ring.iter()).for_each(|&at| points[first_from(links[at as usize].0)].1 = None);
                loops.push(ring);
            }
            let at = first + points[first].0;
            if links.get(at).is_none_or(|link| link.0 != point) {
                path.is_empty().then_some(())?;
                break;
            }
            points[first] = (points[first].0 + 1, Some(path.len()));
            path.push(at as u32);
            point = links[at].1;
        }
    }
    Some(loops)
}
