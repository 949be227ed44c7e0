//! Making neighbours wind the same way, and solids face outward.

use glam::{DVec3, Vec3};

use super::weld::merge_targets;
use crate::patch::{area_normal, corner_point};
use crate::rebuild::{Face, rebuild};
use crate::{Error, Mesh, TriangleId, VertexId};

/// Turns triangles over so that neighbours agree.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Orient {
    /// Whether closed parts that are inside out are turned too. Default true.
    pub outward: bool,
}

impl Default for Orient {
    fn default() -> Self {
        Self { outward: true }
    }
}

/// What [`orient`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct OrientReport {
    /// How many triangles were turned over.
    pub flipped_triangles: usize,
}

/// Turns patches over so that they agree along the open edges that they share, and joins them there.
///
/// Edges are shared if their ends are the same points: weld first if they are not. An open part
/// faces as most of its area did. A cavity keeps facing into itself, and a Möbius strip keeps one
/// open cut. If anything is turned over, all ids change.
///
/// # Errors
/// If the mesh refuses an edit.
pub fn orient(mesh: &mut Mesh, settings: &Orient) -> Result<OrientReport, Error> {
    mesh.transaction(|mesh| {
        let mut targets = merge_targets(mesh, 0.0, true, |_, _| true);
        let mut flipped = against_their_neighbors(mesh, &targets);
        if flipped.contains(&true) {
            let kept: Vec<_> = mesh.triangles().map(|at| flipped[at.index()]).collect();
            turn_over(mesh, &flipped, &targets)?;
            flipped = kept;
        } else if settings.outward && !mesh.is_closed() {
            // Solids whose faces are not joined yet must be seen as closed too.
            let mut joined = mesh.clone();
            turn_over(&mut joined, &flipped, &targets)?;
            let inverted = inside_out(&joined);
            for (triangle, inverted) in mesh.triangles().zip(inverted) {
                flipped[triangle.index()] = inverted;
            }
            if flipped.contains(&true) {
                turn_over(mesh, &flipped, &targets)?;
            }
            return Ok(report(&flipped));
        }
        let inverted = if settings.outward {
            inside_out(mesh)
        } else {
            Vec::new()
        };
        if inverted.contains(&true) {
            targets = (0..mesh.slots::<VertexId>()).map(VertexId::new).collect();
            turn_over(mesh, &inverted, &targets)?;
            flipped
                .iter_mut()
                .zip(inverted)
                .for_each(|(once, again)| *once ^= again);
        }
        Ok(report(&flipped))
    })
}

fn report(flipped: &[bool]) -> OrientReport {
    OrientReport {
        flipped_triangles: flipped.iter().filter(|&&is| is).count(),
    }
}

/// Visits each connected part, as its triangles and whether each winds against the first. `beyond`
/// gives the same for the triangle across an open edge.
fn for_each_part(
    mesh: &Mesh,
    beyond: &[Option<(TriangleId, bool)>],
    mut visit: impl FnMut(&[(TriangleId, bool)]),
) {
    let mut seen = vec![false; mesh.slots::<TriangleId>()];
    for seed in mesh.triangles() {
        if std::mem::replace(&mut seen[seed.index()], true) {
            continue;
        }
        let (mut part, mut done) = (vec![(seed, false)], 0);
        while let Some(&(triangle, against)) = part.get(done) {
            done += 1;
            for side in triangle.corners() {
                let joined = mesh.opposite(side).map(|other| (other.triangle(), false));
                if let Some((next, turns)) = joined.or_else(|| *beyond.get(side.index())?)
                    && !std::mem::replace(&mut seen[next.index()], true)
                {
                    part.push((next, against != turns));
                }
            }
        }
        visit(&part);
    }
}

fn against_their_neighbors(mesh: &Mesh, targets: &[VertexId]) -> Vec<bool> {
    let mut open: Vec<_> = (mesh.corners().filter(|&side| mesh.opposite(side).is_none()))
        .map(|side| {
            let [from, to] = [side, side.next()].map(|at| targets[mesh.corner_vertex(at).index()]);
            ([from.min(to), from.max(to)], from < to, side)
        })
        .collect();
    open.sort_unstable();
    let mut beyond = vec![None; 3 * mesh.slots::<TriangleId>()];
    for run in open.chunk_by(|a, b| a.0 == b.0) {
        if let &[(_, a_rises, a), (_, b_rises, b)] = run {
            beyond[a.index()] = Some((b.triangle(), a_rises == b_rises));
            beyond[b.index()] = Some((a.triangle(), a_rises == b_rises));
        }
    }
    let mut flipped = vec![false; mesh.slots::<TriangleId>()];
    for_each_part(mesh, &beyond, |part| {
        let vote = |&(at, against): &(TriangleId, bool)| {
            mesh.triangle_area(at) * if against { 1.0 } else { -1.0 }
        };
        let most = part.iter().map(vote).sum::<f64>() > 0.0;
        for &(triangle, against) in part {
            flipped[triangle.index()] = against != most;
        }
    });
    flipped
}

/// Marks the closed parts that are inside out in the open, and all that lie within those.
fn inside_out(mesh: &Mesh) -> Vec<bool> {
    let mut solids = Vec::new();
    for_each_part(mesh, &[], |part| {
        let triangles: Vec<_> = part.iter().map(|of| of.0).collect();
        if triangles
            .iter()
            .all(|&at| !mesh.triangle_neighbors(at).contains(&None))
        {
            let first = |at: TriangleId| corner_point(mesh, at.corners()[0]);
            let cone =
                |&at: &TriangleId| (first(at) - first(triangles[0])).dot(area_normal(mesh, at));
            solids.push((triangles.iter().map(cone).sum::<f64>(), triangles));
        }
    });
    let mut inverted = vec![false; mesh.slots::<TriangleId>()];
    if solids.iter().all(|solid| solid.0 >= 0.0) {
        return inverted;
    }
    for (volume, triangles) in solids {
        let area = |at| mesh.triangle_area(at);
        let largest =
            triangles.iter().fold(
                triangles[0],
                |best, &at| if area(at) > area(best) { at } else { best },
            );
        let middle = largest
            .corners()
            .map(|at| corner_point(mesh, at))
            .iter()
            .sum::<DVec3>()
            / 3.0;
        let step = DVec3::from(mesh.triangle_normal(largest)) * area(largest).sqrt() * 1e-5;
        let around = mesh
            .winding_number((middle + step * volume.signum()).into())
            .round();
        if around < 0.0 || around == 0.0 && volume < 0.0 {
            triangles.iter().for_each(|at| inverted[at.index()] = true);
        }
    }
    inverted
}

/// Keeps the order of the triangles.
fn turn_over(mesh: &mut Mesh, flipped: &[bool], targets: &[VertexId]) -> Result<(), Error> {
    let face = |triangle: TriangleId| {
        let [a, b, c] = triangle.corners();
        let corners = if flipped[triangle.index()] {
            [a, c, b]
        } else {
            [a, b, c]
        };
        let vertices = corners.map(|at| targets[mesh.corner_vertex(at).index()]);
        Face {
            vertices,
            corners,
            triangle,
        }
    };
    let faces: Vec<_> = mesh.triangles().map(face).collect();
    let (mut new, _) = rebuild(mesh, &faces)?;
    if let Some(normals) = new.normals() {
        let turned = (0..faces.len()).filter(|&at| flipped[faces[at].triangle.index()]);
        for corner in turned.flat_map(|at| TriangleId::new(at).corners()) {
            let normal = Vec3::from(new.get(normals, corner));
            if normal.as_dvec3().dot(area_normal(&new, corner.triangle())) < 0.0 {
                new.set(normals, corner, (Vec3::ZERO - normal).into());
                if let Some(tangents) = new.tangents() {
                    let [x, y, z, sign] = new.get(tangents, corner);
                    new.set(tangents, corner, [x, y, z, 0.0 - sign]);
                }
            }
        }
    }
    mesh.replace(new);
    Ok(())
}
