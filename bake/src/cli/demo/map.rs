//! Draws the demo's world from above, out of its baked cells, with what each client loaded.

use openacre::World;
use openacre::demo::SIDE;

use super::flight::{Log, Pilot};
use crate::cli::Outcome;
use crate::cli::overhead::{Area, Canvas, Color, mix, pixels_of};

const PIXELS: usize = 1536;
const METRES_A_PIXEL: f64 = SIDE / PIXELS as f64;

pub(super) fn draw(world: &World, pilots: &[Pilot], logs: &[Log]) -> Outcome<Vec<u8>> {
    let mut canvas = Canvas::new([0.0; 2], SIDE, PIXELS);
    let cells = canvas.cells(world, usize::MAX)?.unwrap_or_default();
    let squares = canvas.paint(world, &cells)?;
    for (hash, square) in &squares {
        let is_loaded = logs.iter().any(|log| log.ever_loaded.contains(hash));
        let holder = pilots
            .iter()
            .zip(logs)
            .find(|(_, log)| log.held_at_the_end.contains(hash));
        mark_square(
            &mut canvas,
            square,
            is_loaded,
            holder.map(|(pilot, _)| pilot.color.map(f32::from)),
        );
    }
    for pilot in pilots {
        pilot
            .routes
            .iter()
            .for_each(|route| trace(&mut canvas, route, pilot.color.map(f32::from)));
    }
    canvas.to_png()
}

fn mark_square(canvas: &mut Canvas, square: &Area, is_loaded: bool, holder: Option<Color>) {
    for (column, row) in pixels_of(square) {
        let color = &mut canvas.colors[row * PIXELS + column];
        if !is_loaded {
            let grey = color.iter().sum::<f32>() / 3.0;
            *color = mix(*color, [0.5 * grey, 0.53 * grey, 0.62 * grey], 0.8);
        }
        if [(column, &square[0]), (row, &square[1])]
            .iter()
            .any(|(at, span)| *at == span.start || at + 1 == span.end)
        {
            *color = holder.map_or(mix(*color, [0.0; 3], 0.08), |holder| {
                mix(*color, holder, 0.6)
            });
        }
    }
}

fn trace(canvas: &mut Canvas, route: &[[f64; 3]], color: Color) {
    for (edge, color) in [(3.0, [20.0; 3]), (0.0, color)] {
        for (step, &[x, _, z]) in route.iter().enumerate() {
            let radius = edge + if step + 1 == route.len() { 18.0 } else { 5.5 };
            for (column, row) in pixels_of(&canvas.area([x - 24.0, z - 24.0], [x + 24.0, z + 24.0]))
            {
                let distance =
                    (column as f64 * METRES_A_PIXEL - x).hypot(row as f64 * METRES_A_PIXEL - z);
                let pixel = &mut canvas.colors[row * PIXELS + column];
                *pixel = mix(
                    *pixel,
                    color,
                    ((radius - distance) / METRES_A_PIXEL).clamp(0.0, 1.0) as f32,
                );
            }
        }
    }
}
