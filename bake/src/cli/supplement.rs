//! Answers the inspector's questions that need geometry, which the daemon does not know.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use glam::DVec3;
use openacre::ops::deform::{Language, Stack, Wind, WorldPoint};
use openacre::worldpart::{Layer, LayerState};
use openacre::{World, WorldSource, budget, inspect, navigation};
use openacre_streamd::{Answer, Question, Supplement};
use serde::Serialize;
use serde_json::{Value, json};

use super::Outcome;
use super::nav::{Found, Search};
use super::overhead::Canvas;

const PICTURE_PIXELS: usize = 512;
/// The most cells that are read for one picture.
const PICTURE_CELLS: usize = 4096;
/// The furthest from its middle that a path is sought, in the finest cells.
const PATH_REACH: f64 = 48.0;

pub(super) struct Geometry {
    pub(super) start: Option<Start>,
    /// `None` if the daemon takes no edits. It changes with the world file.
    pub(super) editing: Arc<Mutex<Option<Editing>>>,
}

/// What the page's brushes can name.
#[derive(Serialize)]
pub(super) struct Editing {
    paints: Vec<String>,
    foliage: Vec<String>,
    /// Whether edits go when the daemon does.
    pub(super) temporary: bool,
}

impl Editing {
    pub(super) fn of(source: &WorldSource) -> Self {
        let paints = source.terrain.iter().flat_map(|it| &it.paint);
        Self {
            paints: paints.map(|it| it.name.clone()).collect(),
            foliage: source
                .foliage
                .iter()
                .map(|it| it.species.name.clone())
                .collect(),
            temporary: false,
        }
    }
}

/// Where the camera is when the page opens.
#[derive(Serialize)]
pub(super) struct Start {
    pub(super) position: [f64; 3],
    /// Degrees clockwise from north, which is -Z.
    pub(super) heading: f64,
    /// Degrees above the horizon.
    pub(super) pitch: f64,
}

impl Supplement for Geometry {
    fn topics(&self) -> &[&str] {
        &[
            "budget", "contents", "editing", "path", "picture", "start", "wind",
        ]
    }

    fn answer(&self, world: &World, question: &Question) -> Outcome<Answer> {
        Ok(Answer::Json(match question.topic() {
            "budget" => {
                let mut settings = budget::Settings::default();
                settings.grid = question.text("grid").ok().map(str::to_owned);
                json!(budget::survey(world, &settings)?)
            }
            "contents" => json!(inspect::cell(world, question.text("cell")?)?),
            "editing" => json!(*self.editing.lock().unwrap_or_else(PoisonError::into_inner)),
            "path" => json!(path(world, question)?),
            "picture" => return picture(world, question.numbers("square")?),
            "wind" => wind(question.numbers("at")?, question.numbers("time")?)?,
            _ => json!(self.start),
        }))
    }
}

/// Reads the cells round both ends, and further ones only while the path is not complete.
fn path(world: &World, question: &Question) -> Outcome<Found> {
    let (from, to) = (question.numbers("from")?, question.numbers("to")?);
    let layers = question.text("layers").unwrap_or("{}");
    let states: HashMap<String, LayerState> = serde_json::from_str(layers)
        .map_err(|cause| format!("layers must give states by name, in JSON: {cause}"))?;
    let is_active = |it: &Layer| *states.get(&it.name).unwrap_or(&it.initial) == LayerState::Active;
    let sizes = world.grids().iter().map(|grid| grid.cell_size);
    let (cell, ends) = (
        sizes.fold(f64::INFINITY, f64::min),
        [from, to].map(DVec3::from),
    );
    let (middle, half) = (ends[0].midpoint(ends[1]), ends[0].distance(ends[1]) / 2.0);
    let most = PATH_REACH * cell;
    if half > most {
        let apart = 2.0 * most;
        return Err(format!("the ends are over {apart} m apart; use `openacre nav path`").into());
    }
    let mut found = Found::default();
    for margin in [3.0, 12.0] {
        let reach = (1.2 * half + margin * cell).min(most);
        let mesh = navigation::navmesh_near_with_layers(world, 0, middle.into(), reach, is_active)?;
        if mesh.tile_count() == 0 {
            return Err("there is no navmesh here; [navmesh] in the world file bakes one".into());
        }
        // A click may land on a roof or in a pit, and should still find the floor beside it.
        found = Search::between(from, to, 8.0).run(&mesh)?.remove(0);
        if found.complete || found.points.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// Null if the square has too many cells to read them all.
fn picture(world: &World, [x, z, side]: [f64; 3]) -> Outcome<Answer> {
    if side < 1.0 {
        return Err("square: its side must be 1 m or more".into());
    }
    let mut canvas = Canvas::new([x, z], side, PICTURE_PIXELS);
    let Some(cells) = canvas.cells(world, PICTURE_CELLS)? else {
        return Ok(Answer::Json(Value::Null));
    };
    canvas.paint(world, &cells)?;
    Ok(Answer::Png(canvas.to_png()?))
}

/// The shader, its uniforms for vertices measured from `at`, and how fast each of those changes.
/// Only phases do change, and steadily, so the page needs no copy of the deformer.
fn wind(at: [f64; 3], [time]: [f64; 1]) -> Outcome<Value> {
    /// No phase goes half way round in this many seconds.
    const STEP: f32 = 0.25;
    let (mut stack, mut breeze) = (Stack::default(), Wind::default());
    (breeze.direction, breeze.gust, breeze.gust_spacing) = ([0.8, 0.0, -0.6], 0.5, 48.0);
    (breeze.speed, breeze.flutter_rate) = (11.0, 0.7);
    stack.push(breeze);
    let now = stack.frame(time, WorldPoint(at))?;
    let later = stack.frame(time + f64::from(STEP), WorldPoint(at))?;
    let (now, later) = (
        now.uniforms().as_flattened(),
        later.uniforms().as_flattened(),
    );
    let rate = |(now, later): (&f32, &f32)| (later - now - (later - now).round()) / STEP;
    let rates: Vec<_> = now.iter().zip(later).map(rate).collect();
    Ok(json!({ "glsl": stack.shader(Language::Glsl), "uniforms": now, "rates": rates }))
}
