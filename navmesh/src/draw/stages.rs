//! Draws the stages of a build.

use glam::DVec3;

use super::{Drawing, INPUT, SEAM, WALL, area_color, hue};
use crate::build::{BuildError, Builder, FloorKind, Geometry, Outline, Scratch, Stage, TileBuild};

const LEDGE: super::Color = [0.8, 0.1, 0.05];
const ERODED: super::Color = [0.85, 0.6, 0.08];
/// About 1 GB.
const MOST_VERTICES: usize = 20_000_000;

impl Drawing {
    /// Builds every tile up to a stage, and adds what that stage made.
    ///
    /// The stages up to regions take four vertices or more for each cell, and are refused past
    /// 20 million. [`add_work`](Self::add_work) draws one tile.
    ///
    /// # Errors
    /// If a tile cannot be built, or the picture would be too large.
    pub fn add_stage(
        &mut self,
        builder: &Builder,
        geometry: &Geometry<'_>,
        stage: Stage,
    ) -> Result<(), BuildError> {
        builder.begin_each(geometry, &mut Scratch::default(), |work| {
            work.run_to(stage)?;
            self.add_work(work);
            if self.positions.len() <= MOST_VERTICES {
                Ok(())
            } else {
                Err(BuildError::TooLarge {
                    what: format!(
                        "a picture of the {} stage has over {MOST_VERTICES} vertices",
                        stage.name()
                    ),
                    remedy: "draw a later stage or less of the level, or raise `cell_size`",
                })
            }
        })
    }

    /// Adds what the last stage of one tile has made.
    ///
    /// Solid is grey, with walkable tops in the colour of their area type. Floors have that colour
    /// too, or are red at a ledge and yellow where eroded. Regions, contours and polygons have a
    /// colour for each region, and detail triangles one for each polygon.
    pub fn add_work(&mut self, work: &TileBuild<'_>) {
        match work.stage() {
            None => {}
            Some(Stage::Solid) => self.add_solid(work),
            Some(Stage::Floors | Stage::Eroded) => {
                for floor in work.floors() {
                    let color = match floor.kind {
                        FloorKind::Walkable => area_color(floor.area),
                        FloorKind::Ledge => LEDGE,
                        FloorKind::Eroded => ERODED,
                    };
                    self.raised_face(&floor.corners.map(DVec3::from), color);
                }
            }
            Some(Stage::Regions) => {
                for (floor, region) in work
                    .floors()
                    .filter_map(|floor| Some((floor, floor.region?)))
                {
                    self.raised_face(&floor.corners.map(DVec3::from), tile_hue(work, region));
                }
            }
            Some(Stage::Contours) => work
                .contours()
                .for_each(|ring| self.add_outline(&ring, [tile_hue(work, ring.region); 2], 2.0)),
            Some(Stage::Polygons) => {
                for polygon in work.polygons() {
                    let corners: Vec<_> =
                        polygon.corners.iter().map(|&at| DVec3::from(at)).collect();
                    self.raised_face(&corners, tile_hue(work, polygon.region));
                    self.add_outline(&polygon, [SEAM, WALL], 1.0);
                }
            }
            Some(Stage::Detail) => {
                for (corners, polygon) in work.detail() {
                    let [a, b, c] = corners.map(DVec3::from);
                    self.raised_face(&[a, b, c], hue(polygon));
                    [[a, b], [b, c], [c, a]]
                        .into_iter()
                        .for_each(|side| self.line(side, WALL, 1.0));
                }
            }
        }
    }

    fn add_solid(&mut self, work: &TileBuild<'_>) {
        for span in work.spans() {
            let [bottom, top] = [span.bottom, span.top].map(|corners| corners.map(DVec3::from));
            self.face(&top, span.area.map_or(INPUT, area_color));
            if bottom[0].distance(top[0]) > 1e-3 {
                for (from, to) in [(0, 1), (1, 2), (2, 3), (3, 0)] {
                    self.face(&[bottom[from], bottom[to], top[to], top[from]], INPUT);
                }
            }
        }
    }

    /// `colors` are for open edges and for walls, which are twice as wide.
    fn add_outline(&mut self, outline: &Outline, colors: [super::Color; 2], weight: f64) {
        let ends = outline
            .corners
            .iter()
            .zip(outline.corners.iter().cycle().skip(1));
        for ((&from, &to), &is_wall) in ends.zip(&outline.walls) {
            self.line(
                [from.into(), to.into()],
                colors[usize::from(is_wall)],
                weight * if is_wall { 2.0 } else { 1.0 },
            );
        }
    }
}

/// Regions are numbered within their tile, so neighbouring tiles start at different hues.
fn tile_hue(work: &TileBuild<'_>, region: u32) -> super::Color {
    let tile = work.tile();
    hue(region
        + (tile.x.rem_euclid(3) + 3 * tile.z.rem_euclid(3)) as u32
        + 9 * u32::from(tile.face))
}
