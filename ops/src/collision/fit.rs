//! A box, a sphere or a capsule that holds every vertex.

use glam::{DMat3, DQuat, DVec2, DVec3};
use openacre_mesh_core::matrix;

use super::hull::{self, Hull};
use super::{greatest, points_of, span};
use crate::{Cuboid, Error, Lathe, Mesh, Sphere, numbers, planar};

/// A box that is turned, then moved.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FittedBox {
    /// Its middle.
    pub center: [f64; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f64; 4],
    /// Its whole sides, in metres. One is 0 if the mesh is flat.
    pub size: [f64; 3],
}

/// A sphere.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FittedSphere {
    /// Its middle.
    pub center: [f64; 3],
    /// In metres.
    pub radius: f64,
}

/// All points within `radius` of a segment that lies along y, and is turned, then moved.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FittedCapsule {
    /// The segment's middle.
    pub center: [f64; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f64; 4],
    /// The segment's length, in metres.
    pub length: f64,
    /// In metres.
    pub radius: f64,
}

/// A tight box: the smallest with a side along a face of the hull, or of a hull of 64 vertices if
/// there are more. It stays along the axes unless turning saves 1%.
///
/// # Errors
/// If the mesh has no triangles.
pub fn fit_box(mesh: &Mesh) -> Result<FittedBox, Error> {
    let points = points_of(mesh)?;
    let frame = tightest_frame(&points);
    let [low, high] = span(
        points
            .iter()
            .map(|&at| frame.transpose() * (at - points[0])),
    );
    Ok(FittedBox {
        center: (points[0] + frame * low.midpoint(high)).to_array(),
        rotation: numbers::quaternion([frame.x_axis, frame.y_axis, frame.z_axis]),
        size: (high - low).to_array(),
    })
}

/// The smallest sphere.
///
/// # Errors
/// If the mesh has no triangles.
pub fn fit_sphere(mesh: &Mesh) -> Result<FittedSphere, Error> {
    let (center, radius) = smallest_ball(&points_of(mesh)?);
    Ok(FittedSphere {
        center: center.to_array(),
        radius,
    })
}

/// The smallest of the thinnest capsules along each axis of the tight box, and of the sphere.
///
/// # Errors
/// If the mesh has no triangles.
pub fn fit_capsule(mesh: &Mesh) -> Result<FittedCapsule, Error> {
    let points = points_of(mesh)?;
    let (frame, (center, radius)) = (tightest_frame(&points), smallest_ball(&points));
    let along = |axis: usize| {
        let axes = [2, 0, 1].map(|turn| frame.col((axis + turn) % 3));
        let shadows: Vec<_> = points
            .iter()
            .map(|&at| (at - center).reject_from_normalized(axes[1]))
            .collect();
        let (middle, radius) = smallest_ball(&shadows);
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (&at, shadow) in points.iter().zip(&shadows) {
            let height = (at - center).dot(axes[1]);
            let cap = (radius * radius - shadow.distance_squared(middle))
                .max(0.0)
                .sqrt();
            (low, high) = (low.min(height + cap), high.max(height - cap));
        }
        FittedCapsule {
            center: (center + middle + axes[1] * low.midpoint(high)).to_array(),
            rotation: numbers::quaternion(axes),
            length: (high - low).max(0.0),
            radius,
        }
    };
    let ball = FittedCapsule {
        center: center.to_array(),
        rotation: DQuat::IDENTITY.to_array(),
        length: 0.0,
        radius,
    };
    let volume = |it: &FittedCapsule| it.radius * it.radius * (it.length + it.radius * 4.0 / 3.0);
    Ok((0..3).map(along).fold(ball, |best, next| {
        if volume(&next) < volume(&best) {
            next
        } else {
            best
        }
    }))
}

/// The least size of a shape that is drawn, in metres.
const THINNEST: f64 = 1e-6;

impl FittedBox {
    /// The shape, to look at or to export.
    ///
    /// # Errors
    /// If its size or place is out of range.
    pub fn to_mesh(&self) -> Result<Mesh, Error> {
        let size = self.size.map(|side| side.max(THINNEST));
        placed(
            crate::cuboid(&Cuboid {
                size,
                ..Cuboid::default()
            })?,
            self.center,
            self.rotation,
        )
    }
}

impl FittedSphere {
    /// The shape, to look at or to export.
    ///
    /// # Errors
    /// If its size or place is out of range.
    pub fn to_mesh(&self) -> Result<Mesh, Error> {
        crate::sphere(&Sphere {
            radius: self.radius.max(THINNEST),
            center: self.center,
            ..Sphere::default()
        })
    }
}

impl FittedCapsule {
    /// The shape, to look at or to export.
    ///
    /// # Errors
    /// If its size or place is out of range.
    pub fn to_mesh(&self) -> Result<Mesh, Error> {
        let radius = self.radius.max(THINNEST);
        let point = |(step, end): (u8, f64)| {
            let (sin, cos) = numbers::sin_cos(11.25 * f64::from(step));
            [radius * sin, end * self.length - radius * cos]
        };
        let steps = (0..=8)
            .map(|step| (step, -0.5))
            .chain((8..=16).map(|step| (step, 0.5)));
        let profile = steps.map(point).collect();
        placed(
            crate::lathe(&Lathe {
                profile,
                ..Lathe::default()
            })?,
            self.center,
            self.rotation,
        )
    }
}

fn placed(mut mesh: Mesh, center: [f64; 3], rotation: [f64; 4]) -> Result<Mesh, Error> {
    mesh.transform(&matrix::compose(center, rotation, [1.0; 3]));
    Ok(mesh)
}

/// The axes of a tight box, as columns.
pub(super) fn tightest_frame(points: &[DVec3]) -> DMat3 {
    let rough = Hull::new(points, 64);
    let normals: Vec<_> = match &rough {
        Some(hull) => hull.planes().map(|(_, normal)| normal).collect(),
        None => Hull::widest_triangle(points)
            .and_then(|it| hull::normal(points, it).try_normalize())
            .into_iter()
            .collect(),
    };
    let sample = rough.as_ref().map_or(points, |hull| &hull.points);
    let frame_on = |normal: DVec3| {
        let (u, v) = normal.any_orthonormal_pair();
        let shadows = sample
            .iter()
            .map(|&at| at - sample[0])
            .map(|at| DVec2::new(at.dot(u), at.dot(v)));
        let along = planar::tightest_direction(shadows.collect());
        let x = u * along.x + v * along.y;
        DMat3::from_cols(x, normal, x.cross(normal))
    };
    let bulk = |points: &[DVec3], frame: DMat3| {
        let [low, high] = span(
            points
                .iter()
                .map(|&at| frame.transpose() * (at - points[0])),
        );
        // The margin lets flat boxes be compared too.
        (high - low + 1e-6 * low.distance(high)).element_product()
    };
    match greatest(normals.into_iter().map(frame_on), |frame| {
        -bulk(sample, frame)
    }) {
        Some((frame, _)) if bulk(points, frame) < 0.99 * bulk(points, DMat3::IDENTITY) => frame,
        _ => DMat3::IDENTITY,
    }
}

/// Keeps the few points that hold the ball up, and swaps in the furthest point until none is outside
/// (Elzinga and Hearn, 1972).
fn smallest_ball(points: &[DVec3]) -> (DVec3, f64) {
    let reach = |points: &[DVec3], from: DVec3| {
        greatest(points.iter().copied(), |at| at.distance(from)).unwrap_or_default()
    };
    let (mut support, mut center, mut radius) = (vec![points[0]], points[0], 0.0);
    for _ in 0..100 {
        let (furthest, distance) = reach(points, center);
        if distance <= radius * (1.0 + 1e-12) {
            break;
        }
        support.push(furthest);
        let subset = |mask: u32| {
            let chosen = support
                .iter()
                .enumerate()
                .filter(|(place, _)| mask >> place & 1 == 1);
            chosen.map(|(_, &at)| at).collect::<Vec<_>>()
        };
        let newest = 1 << (support.len() - 1);
        let centres =
            (newest..2 * newest).filter_map(|mask| Some((mask, circumcentre(&subset(mask))?)));
        let Some(((mask, middle), least)) =
            greatest(centres, |(_, middle)| -reach(&support, middle).1)
        else {
            break;
        };
        (support, center, radius) = (subset(mask), middle, -least);
    }
    (center, reach(points, center).1)
}

/// The centre of the smallest sphere through up to four points.
fn circumcentre(points: &[DVec3]) -> Option<DVec3> {
    let sides: Vec<_> = points[1..].iter().map(|&at| at - points[0]).collect();
    let through = |a: DVec3, b: DVec3, c: DVec3, c_squared: f64| {
        (b.cross(c) * a.length_squared() + c.cross(a) * b.length_squared() + a.cross(b) * c_squared)
            / (2.0 * a.dot(b.cross(c)))
    };
    let offset = match sides[..] {
        [] => DVec3::ZERO,
        [a] => a / 2.0,
        [a, b] => through(a, b, a.cross(b), 0.0),
        [a, b, c] => through(a, b, c, c.length_squared()),
        _ => return None,
    };
    offset.is_finite().then(|| points[0] + offset)
}
