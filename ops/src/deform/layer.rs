//! What a layer of the stack must supply.

use super::sealed::Sealed;
use super::{CameraPoint, Real, WorldPoint};
use crate::Error;

/// One kind of movement. It is written once, over [`Real`], and from that come the vector code, the
/// normals and the shaders.
///
/// ```
/// use openacre_ops::deform::{Deformer, Moment, Parameters, Real};
///
/// /// Waves a metre high and eight long, that run along x.
/// struct Swell;
///
/// impl Deformer for Swell {
///     const PARAMETERS: usize = 2;
///
///     fn prepare(&self, now: Moment, parameters: &mut Vec<f32>) -> Result<f64, openacre_ops::Error> {
///         parameters.extend([0.5, now.phase([0.125, 0.0, 0.0], 0.3)]);
///         Ok(0.5)
///     }
///
///     #[inline(always)]
///     fn offset<R: Real>(given: impl Parameters<R>, at: [R; 3], _weight: R) -> [R; 3] {
///         let height = given.get(0) * (at[0] * R::of(0.125) + given.get(1)).wave();
///         [R::of(0.0), height, R::of(0.0)]
///     }
/// }
/// ```
pub trait Deformer: Send + Sync + 'static {
    /// The most numbers that `prepare` gives.
    const PARAMETERS: usize;

    /// Adds this frame's numbers to the empty list, or none if nothing moves. Whatever depends on the
    /// clock, or on a place in the world, is worked out here in `f64`. Returns the furthest that a
    /// vertex can now move, in metres.
    ///
    /// # Errors
    /// If one of the layer's settings is out of range.
    fn prepare(&self, now: Moment, parameters: &mut Vec<f32>) -> Result<f64, Error>;

    /// How far a vertex moves, in metres along the world's axes. `at` is its place at rest, from the
    /// camera, and `weight` runs from 0 to 1. Parameters of all zeros must give no movement: that is
    /// how a shader sees a layer that is off.
    fn offset<R: Real>(parameters: impl Parameters<R>, at: [R; 3], weight: R) -> [R; 3];
}

/// The numbers that [`Deformer::prepare`] gave. Only this crate implements it.
pub trait Parameters<R>: Sealed + Copy {
    /// One of them; 0 past the last.
    fn get(self, index: usize) -> R;
    /// How many there are. A shader has room for all, so there it is [`Deformer::PARAMETERS`].
    fn count(self) -> usize;
}

impl Sealed for &[f32] {}

impl<R: Real> Parameters<R> for &[f32] {
    #[inline(always)]
    fn get(self, index: usize) -> R {
        R::of(if index < self.len() { self[index] } else { 0.0 })
    }

    #[inline(always)]
    fn count(self) -> usize {
        self.len()
    }
}

/// When a frame is drawn, and from where.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Moment {
    /// Seconds on the game's clock.
    pub time: f64,
    /// The point that vertices are measured from.
    pub camera: WorldPoint,
}

impl Moment {
    /// A point as vertices are given it.
    pub fn relative(&self, point: WorldPoint) -> CameraPoint {
        point.seen_from(self.camera)
    }

    /// The phase at the camera, from 0 to 1, of a wave with this many periods a metre along each axis,
    /// and this many a second. Adding a vertex's own share gives a wave that is fixed to the world,
    /// and as smooth after days and far away as at the start.
    pub fn phase(&self, per_metre: [f64; 3], per_second: f64) -> f32 {
        let place = glam::DVec3::from(per_metre).dot(self.camera.0.into());
        (place - per_second * self.time).rem_euclid(1.0) as f32
    }
}
