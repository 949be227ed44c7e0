//! Random points, spread evenly by area.

use std::f64::consts::PI;

use glam::DVec3;

use super::{Filter, Scratch};
use crate::mesh::Key;
use crate::{Location, NavError, NavMesh};

/// Draws that may fall outside before the centre itself is given.
const TRIES: usize = 256;

impl NavMesh {
    /// A point anywhere that the filter allows. `random` gives numbers from 0 to 1. It takes time
    /// in proportion to the number of polygons.
    pub fn random_point(
        &self,
        filter: &Filter,
        mut random: impl FnMut() -> f64,
    ) -> Option<Location> {
        let keys = self.slots_in_order().flat_map(|slot| {
            (0..self.slot(slot).polygons.len() as u32).map(move |polygon| Key { slot, polygon })
        });
        let allowed = keys.filter(|&key| filter.allows(self.entry(key)));
        Some(self.location(self.draw_from(allowed, &mut random)?))
    }

    /// A point that can be walked to from `center`, within `radius` metres of it seen from above.
    /// The radius may be infinite. `random` gives numbers from 0 to 1.
    ///
    /// # Errors
    /// If `center` is stale, or the radius is not 0 or more.
    pub fn random_reachable_point(
        &self,
        center: Location,
        radius: f64,
        filter: &Filter,
        scratch: &mut Scratch,
        mut random: impl FnMut() -> f64,
    ) -> Result<Location, NavError> {
        let polygons = self.polygons_in_circle(center, radius, filter, scratch)?;
        let keys = polygons.iter().map(|polygon| polygon.key);
        let middle = self.resolve(center)?.1;
        let area: f64 = (keys.clone().flat_map(|key| self.fan(key)))
            .map(|(area, _)| area)
            .sum();
        // Draw from the smaller of the circle and the polygons, and keep what is in the other.
        let found = (0..TRIES).find_map(|_| {
            if area < PI * radius * radius {
                let found = self.draw_from(keys.clone(), &mut random)?;
                return (self.space.distance(middle, found.1) <= radius).then_some(found);
            }
            let [x, z] = [(); 2].map(|()| 2.0 * unit(random()) - 1.0);
            let (east, north) = self.space.up(middle).any_orthonormal_pair();
            let point = middle + (east * x + north * z) * radius;
            let storeys = keys.clone().filter(|&key| self.patch(key).covers(point));
            let pick = (storeys.clone().count() as f64 * unit(random())) as usize;
            let key = storeys.clone().nth(pick).filter(|_| x * x + z * z <= 1.0)?;
            Some((key, self.patch(key).drape(point)))
        });
        Ok(found.map_or(center, |found| self.location(found)))
    }

    /// Triangles that cover a polygon, with their level areas.
    fn fan(&self, key: Key) -> impl Iterator<Item = (f64, [DVec3; 3])> {
        let patch = self.patch(key);
        let apex = patch.edges().next().unwrap_or_default()[0];
        (patch.edges()).map(move |[a, b]| {
            (
                0.5 * self.space.left_of(a, b).dot(apex - a).max(0.0),
                [apex, a, b],
            )
        })
    }

    fn draw_from(
        &self,
        keys: impl Iterator<Item = Key>,
        random: &mut impl FnMut() -> f64,
    ) -> Option<(Key, DVec3)> {
        // Each triangle takes the place of the choice so far with the chance of its share of the
        // area so far. A number that does not choose is stretched back to the unit range, and used again.
        let (mut total, mut draw, mut chosen) = (0.0, unit(random()), None);
        for key in keys {
            for (area, corners) in self.fan(key).filter(|(area, _)| *area > 0.0) {
                total += area;
                let share = area / total;
                if draw < share {
                    (chosen, draw) = (Some((key, corners)), unit(random()));
                } else {
                    draw = (draw - share) / (1.0 - share);
                }
            }
        }
        let (key, [a, b, c]) = chosen?;
        let (out, across) = (unit(random()).sqrt(), unit(random()));
        Some((key, self.patch(key).drape(a.lerp(b.lerp(c, across), out))))
    }
}

/// Brings whatever the caller's generator gives into the range from 0 up to, not including, 1.
fn unit(value: f64) -> f64 {
    if value > 0.0 {
        value.min(1.0 - f64::EPSILON)
    } else {
        0.0
    }
}
