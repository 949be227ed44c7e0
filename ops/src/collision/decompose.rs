//! Approximate convex decomposition: cut the hollowest fragment in two until none is too deep, then
//! merge the hulls that lose least by it.

use std::sync::{Mutex, PoisonError};

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::fit::tightest_frame;
use super::fragment::{Cut, Fragment, Inside, Verdict};
use super::hull::Hull;
use super::{check_vertices, greatest, points_of};
use crate::{Error, Mesh, threads};

/// Cuts are tried on about this many triangles of a fragment.
const TRIAL_TRIANGLES: usize = 1200;

/// Covers a mesh with a few convex solids.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Decompose {
    /// At most this many; 1 to 256. Default 16.
    pub max_hulls: usize,
    /// Each with at most this many vertices; 4 or more. Default 64.
    pub max_vertices: usize,
    /// A hollow this deep, as a share of the mesh's diagonal, needs no further cut. Default 0.02.
    pub concavity: f64,
}

impl Default for Decompose {
    fn default() -> Self {
        Self {
            max_hulls: 16,
            max_vertices: 64,
            concavity: 0.02,
        }
    }
}

/// Closed convex meshes, with no layers, that together hold the mesh as nearly as `max_vertices`
/// allows. They may overlap. An open or many-part mesh works too; an empty one is refused. Hollows
/// are found along the normals, so the outline of a flat sheet is not followed.
///
/// # Errors
/// If a setting is out of range, or the mesh has no triangles.
pub fn decompose(mesh: &Mesh, settings: &Decompose) -> Result<Vec<Mesh>, Error> {
    let _span = tracing::debug_span!("decompose").entered();
    let Decompose {
        max_hulls,
        max_vertices,
        concavity,
    } = *settings;
    Error::check_setting(
        (1..=256).contains(&max_hulls),
        "max_hulls",
        max_hulls,
        "from 1 to 256",
    )?;
    Error::check_setting(
        (0.0..=1.0).contains(&concavity),
        "concavity",
        concavity,
        "from 0 to 1",
    )?;
    check_vertices(max_vertices)?;
    // Cuts follow the tight box, so a turned building is cut along its walls.
    let points = points_of(mesh)?;
    let (frame, origin) = (tightest_frame(&points), points[0]);
    let (local, world) = (
        |at: [f64; 3]| frame.transpose() * (DVec3::from(at) - origin),
        |at: DVec3| frame * at + origin,
    );
    let whole = Fragment::whole(
        mesh.triangles()
            .map(|it| mesh.triangle_positions(it).map(local))
            .collect(),
    );
    let [low, high] = whole.span();
    let size = low.distance(high);
    // Trial cuts share most of their corners, and an open mesh's winding number is slow.
    let known = Mutex::new(FxHashMap::default());
    let inside = |at: DVec3| {
        let find = || mesh.winding_number(world(at).to_array()) > 0.5;
        let key = at.to_array().map(f64::to_bits);
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        at.clamp(low, high) == at && *known.entry(key).or_insert_with(find)
    };

    let mut fragments = vec![(whole.judge(&inside), whole)];
    for _ in 1..(2 * max_hulls - 1).min(max_hulls + 32) {
        let too_deep = (0..fragments.len()).filter(|&it| fragments[it].0.depth > concavity * size);
        let Some((worst, _)) = greatest(too_deep, |it| fragments[it].0.hollow) else {
            break;
        };
        let (verdict, fragment) = fragments.swap_remove(worst);
        match best_cut(&fragment, &verdict, &inside, 1e-6 * size) {
            Some(cut) => fragments.extend(
                fragment
                    .cut(cut, 1e-6 * size)
                    .map(|it| (it.judge(&inside), it)),
            ),
            None => fragments.push((Verdict::default(), fragment)),
        }
    }
    let hulls = fragments
        .iter()
        .filter_map(|(_, it)| it.hull(&inside, max_vertices.max(64)));
    let in_world = |hull: &Hull| {
        let points: Vec<_> = hull.points.iter().copied().map(world).collect();
        Hull::solid(&points, max_vertices).to_mesh()
    };
    merge(hulls.collect(), max_hulls)
        .iter()
        .map(in_world)
        .collect()
}

/// Finds the cut along each axis that saves most volume, and takes the one that does best once its
/// halves are halved again: the first cut through a ring saves nothing by itself.
fn best_cut(
    fragment: &Fragment,
    verdict: &Verdict,
    inside: Inside<'_>,
    tolerance: f64,
) -> Option<Cut> {
    let ([low, high], trial) = (fragment.span(), fragment.thinned(TRIAL_TRIANGLES));
    let cost = |cut: Cut| {
        // Where no cut saves volume, as in a closed room, one along the deepest face frees a wall.
        let is_along = verdict
            .deepest
            .iter()
            .all(|point| (point[cut.axis] - cut.at).abs() <= tolerance);
        let halves = trial.cut(cut, tolerance).map(|half| half.judge(inside));
        let hollow = if is_along {
            0.0
        } else {
            halves[0].hollow + halves[1].hollow
        };
        halves[0].volume + halves[1].volume + 0.1 * hollow
    };
    let best_along = |axis: usize| {
        let even = (1..6).map(|step| low[axis] + (high[axis] - low[axis]) * f64::from(step) / 6.0);
        let mut places: Vec<_> = verdict
            .deepest
            .iter()
            .map(|point| point[axis])
            .chain(even)
            .collect();
        places
            .retain(|at| (low[axis] + 2.0 * tolerance..high[axis] - 2.0 * tolerance).contains(at));
        places.dedup();
        greatest(places.into_iter().map(|at| Cut { axis, at }), |cut| {
            -cost(cut)
        })
    };
    let once_halved = |half: &Fragment| {
        let [low, high] = half.span();
        let volume = |axis| {
            let quarters = half.cut(
                Cut {
                    axis,
                    at: low.midpoint(high)[axis],
                },
                tolerance,
            );
            quarters.iter().map(|it| it.volume(inside)).sum::<f64>()
        };
        (0..3).map(volume).fold(f64::INFINITY, f64::min)
    };
    let merit = |(cut, now): (Cut, f64)| {
        now - trial
            .cut(cut, tolerance)
            .iter()
            .map(once_halved)
            .sum::<f64>()
    };
    let cuts = threads::map(&[0, 1, 2], |&axis| {
        best_along(axis).map(|it| (it.0, merit(it)))
    });
    greatest(cuts.into_iter().flatten(), |(_, merit)| merit).map(|((cut, _), _)| cut)
}

/// Merges the pair that wastes least while there are too many, or while that wastes next to nothing.
fn merge(hulls: Vec<Hull>, most: usize) -> Vec<Hull> {
    // Each with the volume of the hulls that went into it, which do not overlap as merged ones can.
    let mut hulls: Vec<_> = hulls
        .into_iter()
        .map(|hull| (hull.volume(), hull))
        .collect();
    let union = |a: &(f64, Hull), b: &(f64, Hull)| {
        (
            a.0 + b.0,
            Hull::solid(&[&a.1.points[..], &b.1.points].concat(), usize::MAX),
        )
    };
    let negligible = 1e-6 * hulls.iter().map(|it| it.0).sum::<f64>();
    let row = |hulls: &[(f64, Hull)], last: usize| {
        let unions = hulls[..last].iter().map(|it| union(it, &hulls[last]));
        unions
            .map(|(used, hull)| hull.volume() - used)
            .collect::<Vec<_>>()
    };
    let mut wastes: Vec<_> = (0..hulls.len()).map(|last| row(&hulls, last)).collect();
    loop {
        let pairs = (0..hulls.len()).flat_map(|late| (0..late).map(move |early| (late, early)));
        let cheapest = greatest(pairs, |(late, early)| -wastes[late][early]);
        let Some(((late, early), _)) =
            cheapest.filter(|(_, gain)| hulls.len() > most || -gain <= negligible)
        else {
            return hulls.into_iter().map(|(_, hull)| hull).collect();
        };
        let merged = union(&hulls[late], &hulls[early]);
        for gone in [late, early] {
            hulls.remove(gone);
            wastes.remove(gone);
            wastes[gone..]
                .iter_mut()
                .for_each(|row| _ = row.remove(gone));
        }
        hulls.push(merged);
        wastes.push(row(&hulls, hulls.len() - 1));
    }
}
