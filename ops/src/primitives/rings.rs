//! The surface through a row of rings, which sweeps and lofts share.

use glam::{DVec2, DVec3};
use openacre_mesh_core::curve_point;

use super::outline::check_crease_angle;
use super::{Corner, Shell};
use crate::repair::span::{flattened, loop_normal};
use crate::{Error, Mesh, Normals, numbers, patch, planar, recompute_normals};

/// Rings with equally many points. Seen along the row, each runs counter-clockwise.
pub(super) struct Rings {
    pub(super) rings: Vec<Vec<DVec3>>,
    /// The u of each point of a ring, from 0 to 1. A closed ring has one more, for its first again.
    pub(super) shares: Vec<f64>,
    /// The distance of each ring along the row. A loop has one more, for its first again.
    pub(super) distances: Vec<f64>,
    /// Metres along the row to one repeat of the texture.
    pub(super) uv_length: f64,
}

impl Rings {
    pub(super) fn into_mesh(self, caps: bool, crease_angle: f64) -> Result<Mesh, Error> {
        check_crease_angle(crease_angle)?;
        numbers::positive("uv_length", [self.uv_length])?;
        let (count, width) = (self.rings.len(), self.rings[0].len());
        let (is_loop, length) = (self.distances.len() > count, last(&self.distances));
        let repeats = length / self.uv_length;
        // Whole repeats leave no seam where a loop meets itself.
        let repeats = if is_loop {
            repeats.round().max(1.0)
        } else {
            repeats
        };
        let mut shell = Shell::default();
        let vertices_of = |ring: &Vec<DVec3>| -> Vec<u32> {
            if is_point(ring) {
                vec![shell.vertex(ring[0]); width]
            } else {
                ring.iter().map(|&point| shell.vertex(point)).collect()
            }
        };
        let vertices: Vec<_> = self.rings.iter().map(vertices_of).collect();
        for ring in 0..self.distances.len() - 1 {
            for side in 0..self.shares.len() - 1 {
                shell.quad(
                    [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[ahead, round]| Corner {
                        vertex: vertices[(ring + ahead) % count][(side + round) % width],
                        normal: DVec3::ZERO,
                        uv: DVec2::new(
                            self.shares[side + round],
                            self.distances[ring + ahead] / length * repeats,
                        ),
                    }),
                );
            }
        }
        if caps && !is_loop && self.shares.len() > width {
            let (mut end, mut ids) = (self.rings[count - 1].clone(), vertices[count - 1].clone());
            end.reverse();
            ids.reverse();
            cap(&mut shell, &self.rings[0], &vertices[0], self.uv_length)?;
            cap(&mut shell, &end, &ids, self.uv_length)?;
        }
        let mut mesh = shell.finish([0.0; 3])?;
        let normals = Normals {
            crease_angle,
            only_broken: false,
        };
        recompute_normals(&mut mesh, None, &normals)?;
        Ok(mesh)
    }
}

fn cap(shell: &mut Shell, ring: &[DVec3], vertices: &[u32], uv_length: f64) -> Result<(), Error> {
    if is_point(ring) {
        return Ok(());
    }
    let faces = flattened(ring).filter(|faces| faces.len() == ring.len() - 2);
    let faces = faces.ok_or_else(|| {
        let cause = "it crosses itself or has no area; mend it, or turn `caps` off";
        Error::unsuitable("cap an end", cause)
    })?;
    let shadow = patch::shadow(ring, loop_normal(ring).normalize());
    let [low, high] = planar::span(shadow.iter().map(|&at| at.into()));
    let corner = |at: usize| Corner {
        vertex: vertices[at],
        normal: DVec3::ZERO,
        uv: DVec2::new(shadow[at][0] - low.x, high.y - shadow[at][1]) / uv_length,
    };
    shell.polygon(faces.into_iter().map(|face| face.map(corner)));
    Ok(())
}

pub(super) fn is_point(ring: &[DVec3]) -> bool {
    ring.iter().all(|&point| point == ring[0])
}

pub(super) fn last(values: &[f64]) -> f64 {
    values[values.len() - 1]
}

/// The distance to each point along the line, and then back to the first if it is closed.
pub(super) fn distances(points: &[DVec3], is_closed: bool) -> Vec<f64> {
    let (mut walked, mut before) = (0.0, points[0]);
    let stops = points.iter().chain(is_closed.then_some(&points[0]));
    let walk = |&point: &DVec3| {
        walked += point.distance(std::mem::replace(&mut before, point));
        walked
    };
    stops.map(walk).collect()
}

/// The points without those that repeat the one before them.
pub(super) fn line_of(
    name: &'static str,
    points: &[[f64; 3]],
    is_closed: bool,
) -> Result<Vec<DVec3>, Error> {
    numbers::finite(name, points.as_flattened())?;
    let mut line: Vec<_> = points.iter().copied().map(DVec3::from).collect();
    line.dedup();
    if is_closed && line.len() > 1 && line.first() == line.last() {
        line.pop();
    }
    Ok(line)
}

/// The points, with `segments` steps from each to the next: along a spline if `smooth`.
pub(super) fn stepped(points: &[DVec3], segments: u32, smooth: bool, is_loop: bool) -> Vec<DVec3> {
    let count = points.len() as isize;
    let at = |index: isize| {
        let index = if is_loop {
            index.rem_euclid(count)
        } else {
            index.clamp(0, count - 1)
        };
        points[index as usize]
    };
    let mut line = Vec::new();
    for span in 0..count - isize::from(!is_loop) {
        line.push(at(span));
        line.extend((1..segments).map(|step| {
            let t = f64::from(step) / f64::from(segments);
            if smooth {
                curve_point([-1, 0, 1, 2].map(|by| at(span + by).to_array()), t).into()
            } else {
                at(span).lerp(at(span + 1), t)
            }
        }));
    }
    line.extend((!is_loop).then(|| at(count)));
    line
}
