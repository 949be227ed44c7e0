//! Loops that a user typed: checked, wound one way, and given normals.

use glam::DVec2;
use openacre_mesh_core::{MeshError, polygon::triangulate};

use crate::{Error, numbers, planar};

/// Checking that no two sides meet can take the square of their number.
const MAX_POINTS: usize = 20_000;

/// An outline that runs counter-clockwise, then holes that run clockwise.
pub(super) struct Outline {
    pub(super) points: Vec<DVec2>,
    pub(super) loops: Vec<Vec<u32>>,
}

impl Outline {
    pub(super) fn new<'a>(
        name: &'static str,
        given: impl IntoIterator<Item = &'a Vec<[f64; 2]>>,
    ) -> Result<Self, Error> {
        let refuse = |cause: String| Error::unsuitable("use the outline", cause);
        let mut rings: Vec<Vec<DVec2>> = Vec::new();
        for (place, points) in given.into_iter().enumerate() {
            numbers::finite(name, points.as_flattened())?;
            let mut ring: Vec<_> = points.iter().copied().map(DVec2::from).collect();
            ring.dedup();
            ring.pop_if(|last| points.len() > 1 && last.to_array() == points[0]);
            let area = planar::doubled_area(&ring);
            if area == 0.0 {
                return Err(refuse(match place {
                    0 => format!("`{name}` encloses no area"),
                    _ => format!("hole {place} encloses no area"),
                }));
            }
            if (area > 0.0) != (place == 0) {
                ring.reverse();
            }
            rings.push(ring);
        }
        let points = rings.concat();
        Error::check_setting(
            points.len() <= MAX_POINTS,
            name,
            format_args!("{} points long", points.len()),
            "at most 20,000",
        )?;
        let mut numbers = 0..;
        let loops = rings
            .iter()
            .map(|ring| numbers.by_ref().take(ring.len()).collect());
        let outline = Self {
            points,
            loops: loops.collect(),
        };
        let sides: Vec<_> = outline.loops.iter().flat_map(|ring| sides(ring)).collect();
        if let Some(pair) = planar::first_meeting(&outline.points, &sides) {
            let [[a, b], [c, d]] =
                pair.map(|side| sides[side].map(|end| outline.points[end as usize]));
            return Err(refuse(format!(
                "the side from {a} to {b} meets the one from {c} to {d}"
            )));
        }
        for (place, hole) in rings.iter().enumerate().skip(1) {
            let is_wrong = |other: usize| {
                other != place && planar::encloses(&rings[other], hole[0]) != (other == 0)
            };
            if (0..rings.len()).any(is_wrong) {
                return Err(refuse(format!(
                    "hole {place} lies outside it, or in another hole"
                )));
            }
        }
        Ok(outline)
    }

    /// Counter-clockwise triangles that fill it.
    pub(super) fn fill(&self) -> Result<Vec<[u32; 3]>, Error> {
        let points: Vec<_> = self.points.iter().map(DVec2::to_array).collect();
        Ok(triangulate(&points, &self.loops, 0.0).map_err(MeshError::from)?)
    }

    /// The sides of one loop, with how far along it each end lies, from 0 to 1.
    pub(super) fn walls(&self, ring: &[u32], crease_angle: f64) -> Vec<Wall> {
        let ends: Vec<_> = sides(ring).collect();
        let along = |[a, b]: [u32; 2]| self.points[b as usize] - self.points[a as usize];
        let facing = |side: usize| -along(ends[side % ends.len()]).perp().normalize_or_zero();
        let least_cosine = numbers::sin_cos(crease_angle).1 - 1e-9;
        let blended = |own: DVec2, other: DVec2| {
            if own.dot(other) >= least_cosine {
                (own + other).normalize_or(own)
            } else {
                own
            }
        };
        let (whole, mut walked) = (
            ends.iter().map(|&side| along(side).length()).sum::<f64>(),
            0.0,
        );
        let wall = |side: usize| {
            let start = walked;
            walked += along(ends[side]).length() / whole;
            Wall {
                ends: ends[side],
                normals: [side + ends.len() - 1, side + 1]
                    .map(|other| blended(facing(side), facing(other))),
                shares: [start, walked],
            }
        };
        (0..ends.len()).map(wall).collect()
    }
}

/// One side of a loop, with values at both its ends.
pub(super) struct Wall {
    pub(super) ends: [u32; 2],
    /// Pointing out of the solid.
    pub(super) normals: [DVec2; 2],
    pub(super) shares: [f64; 2],
}

fn sides(ring: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    (0..ring.len()).map(|at| [ring[at], ring[(at + 1) % ring.len()]])
}

pub(super) fn check_crease_angle(degrees: f64) -> Result<(), Error> {
    Error::check_setting(
        (0.0..=180.0).contains(&degrees),
        "crease_angle",
        degrees,
        "from 0 to 180",
    )
}
