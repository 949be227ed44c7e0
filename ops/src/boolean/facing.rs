//! Joins openings that face each other, such as a tower's and its roof's, or a window and its pane.
//!
//! Two lids that lie close and face opposite ways cancel in the winding number, so its half level runs
//! along neither. It runs from one rim to the other, and so does the one lid that replaces them.

use glam::DVec3;
use openacre_mesh_core::{Bounds, DisjointSets};

use super::candidate::{Candidate, area_of, spread_by_area};
use super::lids::{Closure, Lid};
use super::operands::{area_vector, grown};
use super::seams::Seams;
use crate::{Error, Mesh, TriangleId};

/// The widest gap, as a share of the side of a square with the smaller lid's area. Between two discs
/// that far apart, the winding number is 0.6.
const WIDEST_GAP: f64 = 0.5;
/// Lids within this share of that side lie in each other.
const FLUSH: f64 = 1e-5;
/// A lid with under this share of another's area is not worth spanning that one again.
const LEAST_AREA: f64 = 1.0 / 32.0;
/// Places on a lid from which another is looked for.
const PROBES: usize = 3;

/// Open parts that enclose something together, and the lids that close them.
pub(super) struct OpenSolid {
    pub(super) triangles: Vec<TriangleId>,
    pub(super) lids: Vec<Lid>,
    pub(super) bounds: Bounds,
}

struct Opening {
    /// The number of its candidate.
    part: u32,
    closure: Closure,
    faces: Vec<[DVec3; 3]>,
    /// Twice that of its lids.
    area: f64,
}

/// Round all that a part with these bounds may come to enclose by being joined.
pub(super) fn reach(bounds: Bounds) -> Bounds {
    grown(
        bounds,
        WIDEST_GAP * DVec3::from(bounds.size()).length() / 2.0,
    )
}

/// The candidates that are no sheets, each with the sheets and solids that face its openings.
pub(super) fn join(
    mesh: &Mesh,
    seams: &Seams,
    mut candidates: Vec<Candidate>,
) -> Result<Vec<OpenSolid>, Error> {
    let mut is_solid = Vec::from_iter(candidates.iter().map(|it| it.encloses(mesh, seams)));
    let mut openings = Vec::new();
    for (part, candidate) in (0..).zip(&mut candidates) {
        let own = candidate.closures.drain(..);
        openings.extend(own.map(|it| Opening::new(seams, part, it)));
    }
    let is_hollow = |part: u32| is_solid[part as usize] && candidates[part as usize].volume < 0.0;
    // A hollow stays a part of its own, which takes away from the others.
    let hollows = Vec::from_iter(openings.extract_if(.., |it| is_hollow(it.part)));
    let pairs = facing_pairs(mesh, &openings, &is_solid)?;
    let mut parts = DisjointSets::new(candidates.len());
    let mut joined = DisjointSets::new(openings.len());
    for (least_gain, pair) in pairs {
        let [a, b] = pair.map(|it| joined.find(it) as usize);
        let rims = || [a, b].map(|it| openings[it].closure.rims.clone()).concat();
        if a != b
            && let Some(closure) = Closure::between(seams, rims())
        {
            let both = Opening::new(seams, openings[a].part, closure);
            if both.area < openings[a].area + openings[b].area - least_gain {
                parts.join_all([both.part, openings[b].part]);
                joined.join(a as u32, b as u32);
                openings[b].closure = Closure::default();
                openings[a] = both;
            }
        }
    }
    let names = parts.into_names();
    for (part, &name) in names.iter().enumerate() {
        is_solid[name as usize] |= is_solid[part];
    }
    let mut solids = Vec::from_iter(candidates.iter().map(|it| OpenSolid {
        triangles: Vec::new(),
        lids: Vec::new(),
        bounds: it.bounds,
    }));
    for (candidate, &name) in candidates.into_iter().zip(&names) {
        let solid = &mut solids[name as usize];
        solid.triangles.extend(candidate.part.triangles);
        solid.lids.extend(candidate.part.bridges);
        solid.bounds = solid.bounds.union(candidate.bounds);
    }
    for Opening { part, closure, .. } in openings.into_iter().chain(hollows) {
        (solids[names[part as usize] as usize].lids).extend(closure.lids);
    }
    let solids = solids.into_iter().zip(is_solid);
    let solids = solids.filter(|(it, is_solid)| *is_solid && !it.triangles.is_empty());
    Ok(solids.map(|it| it.0).collect())
}

impl Opening {
    fn new(seams: &Seams, part: u32, closure: Closure) -> Self {
        let faces = closure.faces(seams);
        Self {
            part,
            closure,
            area: area_of(&faces),
            faces,
        }
    }
}

/// An opening of a solid and another opening, between whose lids the winding number is not what those
/// lids make it. Each pair comes with the area that joining it must save, the largest first.
fn facing_pairs(
    mesh: &Mesh,
    openings: &[Opening],
    is_solid: &[bool],
) -> Result<Vec<(f64, [u32; 2])>, Error> {
    let (mut corners, mut owners) = (Vec::new(), Vec::new());
    for (number, opening) in (0..)
        .zip(openings)
        .filter(|it| is_solid[it.1.part as usize])
    {
        corners.extend(opening.faces.as_flattened().iter().map(DVec3::to_array));
        owners.resize(corners.len() / 3, number);
    }
    if owners.is_empty() || openings.len() < 2 {
        return Ok(Vec::new());
    }
    let numbers = Vec::from_iter(0..corners.len() as u32);
    let (lids, mut pairs) = (
        Mesh::from_arrays(&corners, numbers.as_chunks().0)?,
        Vec::new(),
    );
    for (number, opening) in (0..).zip(openings) {
        let side = (opening.area / 2.0).sqrt();
        let partner = |face: [DVec3; 3], way: f64| {
            let (middle, normal) = (face.iter().sum::<DVec3>() / 3.0, area_vector(face));
            // A solid's lid would meet itself, and needs no other that it lies in.
            let skipped = side
                * if is_solid[opening.part as usize] {
                    FLUSH
                } else {
                    -FLUSH
                };
            let direction = normal.try_normalize()? * way;
            let start = middle + direction * skipped;
            let hit = lids.raycast(start.into(), direction.into(), side * WIDEST_GAP)?;
            let other: u32 = owners[hit.triangle.index()];
            let area = openings[other as usize].area;
            let is_opposite = DVec3::from(lids.triangle_normal(hit.triangle)).dot(normal) < 0.0;
            let is_alike = area.min(opening.area) >= LEAST_AREA * area.max(opening.area);
            let is_wrong = || {
                let winding = mesh.winding_number(middle.midpoint(hit.position.into()).into());
                // In front of both lids is outside, and behind both is inside.
                way * (winding - 0.5) > 0.1
            };
            let is_flush = hit.distance + skipped <= side * FLUSH;
            let fits = other != number && is_opposite && is_alike && (is_flush || is_wrong());
            fits.then(|| {
                (
                    area.min(opening.area) / 4.0,
                    [other.min(number), other.max(number)],
                )
            })
        };
        let probes = spread_by_area(&opening.faces, PROBES);
        pairs.extend(
            probes
                .flat_map(|it| [1.0, -1.0].map(|way| partner(it, way)))
                .flatten(),
        );
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    pairs.dedup();
    Ok(pairs)
}
