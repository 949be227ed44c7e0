//! Volumes that mark floors with an area type, or block them.

use glam::{DVec2, Vec3Swizzles};

use super::UNWALKABLE;
use super::erosion::distance_to_segment;
use super::floors::{Floors, State};
use super::window::Window;
use crate::shape::Prism;
use crate::triangulation::turn;

impl Prism {
    /// Whether a point, seen from above, is within `reach` of the shape.
    fn is_within(&self, point: DVec2, reach: f64) -> bool {
        let mut edges = self.outline.iter().zip(self.outline.iter().cycle().skip(1));
        (self.outline.len() > 2
            && edges
                .clone()
                .all(|(&from, &to)| turn(from, to, point) >= 0.0))
            || edges.any(|(&from, &to)| distance_to_segment(point, from, to) <= self.radius + reach)
    }

    pub(super) fn mark(&self, area: u8, window: &Window, floors: &mut Floors) {
        // A floor's height is that of its cell's highest point.
        let slack = window.cell_size + f64::from(window.gap);
        let (reach, below) = match area {
            UNWALKABLE => (window.obstacle_clearance, window.height.into()),
            _ => (0.0, window.gap.into()),
        };
        let [xs, zs] = window.cells_under(&self.corners(reach, [below, 0.0]));
        for cell in zs.flat_map(|z| xs.clone().map(move |x| z * window.size[0] + x)) {
            for id in floors.in_cell(cell) {
                let floor = &mut floors.all[id as usize];
                let centre = DVec2::from(floor.cell.map(f64::from)) + 0.5;
                let local =
                    self.axes.transpose() * (window.to_world(centre, floor.height) - self.origin);
                if floor.state == State::Open
                    && (self.heights[0] - below..=self.heights[1] + slack).contains(&local.y)
                    && self.is_within(local.xz(), reach)
                {
                    match area {
                        UNWALKABLE => floor.state = State::Eroded,
                        area => floor.area = area,
                    }
                }
            }
        }
    }
}
