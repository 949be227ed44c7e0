//! Union, difference and intersection, in place.
//!
//! Open parts are closed for the while (`enclosure`). Exact predicates find where the surfaces cross (`crossings`), and what lies inside (`windings`).
//! The parts to keep go into a patch (`assembly`), which is cleaned (`slivers`, `tidy`) and then
//! takes the place of the triangles that the tool touched (`replacement`).

mod assembly;
mod candidate;
mod continuity;
mod crossings;
mod enclosure;
mod facing;
mod id_map;
mod lids;
mod near_pairs;
mod operands;
mod outlines;
mod parts;
mod patch;
mod plan;
mod predicates;
mod replacement;
mod saddles;
mod seams;
mod self_crossings;
mod self_union;
mod sheets;
mod skirt;
mod slivers;
mod solid;
mod surgery;
mod tangles;
mod tidy;
mod walls;
mod wide;
mod windings;

use std::fmt::Display;

use openacre_mesh_core::Bounds;

use self::enclosure::Enclosure;
use self::operands::{Operands, Precision, Side, grown};
pub(crate) use self::parts::volume_of;
use self::plan::Plan;
pub(crate) use self::solid::Enclosed;
use self::walls::Walls;
use crate::{Error, Mesh, VertexId, threads};

/// Within these, no product of coordinates that the predicates form overflows or vanishes.
const MAGNITUDES: std::ops::RangeInclusive<f64> = 1e-20..=1e20;

/// Work on fewer triangles than this is done sooner on one thread.
const PARALLEL_TRIANGLES: usize = 4_096;

/// What a [`boolean`] keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Operation {
    /// What is in either.
    Union,
    /// What is in the target but not in the tool.
    #[default]
    Difference,
    /// What is in both.
    Intersection,
}

/// Unites solids, subtracts one from another, or keeps what they share.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Boolean {
    /// What to keep. Default `difference`.
    pub operation: Operation,
    /// Treats the target as the solid below it, along -Y, so that a crater in open ground gets
    /// walls. Default false.
    pub terrain: bool,
    /// Adds the tool's faces. Without them the target is only trimmed, and left open. Default true.
    pub walls: bool,
    /// The material of the tool's faces. Default: the tool's own, or else that of the faces that
    /// it cuts.
    pub material: Option<u32>,
    /// Texture repeats a metre, for the box projection of faces of a tool that has no UVs. Default 1.
    pub uv_scale: f64,
}

impl Default for Boolean {
    fn default() -> Self {
        Self {
            operation: Operation::default(),
            terrain: false,
            walls: true,
            material: None,
            uv_scale: 1.0,
        }
    }
}

impl From<Operation> for Boolean {
    fn from(operation: Operation) -> Self {
        Self {
            operation,
            ..Self::default()
        }
    }
}

/// What [`boolean`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BooleanReport {
    /// How many triangles of the target were removed or replaced.
    pub removed_triangles: usize,
    /// How many were added.
    pub added_triangles: usize,
    /// How many of those lie on the tool's surface.
    pub wall_triangles: usize,
    /// Whether the tool cut a part that got no walls, because it is a sheet or `walls` is off.
    pub trimmed_open_parts: bool,
}

/// Unites the target with a tool, subtracts the tool, or keeps what they share.
///
/// Both count as solid wherever they look it, even if they are open, split at seams or made of parts
/// that overlap. Each part of the target gets its own walls, and sheets are only trimmed. Only the
/// triangles near the tool are touched, and the rest keep their ids. A closed target stays closed and
/// manifold, with vertices doubled where it touches itself. Where faces are flush, the tool's are
/// kept. The target's crossings with itself stay; [`solidify`](crate::solidify) resolves them.
///
/// The target gains the tool's layers. Faces from the tool keep its values, and get flat normals and
/// box-projected UVs if the target has those layers and the tool has not. Material indices are
/// copied as they are. Faces with none take the material and colour of those that they cut, and one
/// point of their texture if that does not repeat.
///
/// A tool that is a sheet, flat or inside out is refused, as are coordinates beyond 10²⁰. Detail
/// smaller than 4 × 10⁻¹² of the largest coordinate is lost near the cut.
///
/// # Errors
/// If a setting is out of range, or the tool or the target is refused. The target is then as it was.
pub fn boolean(target: &mut Mesh, tool: &Mesh, settings: &Boolean) -> Result<BooleanReport, Error> {
    let _span = tracing::debug_span!("boolean").entered();
    let walls = settings.walls()?;
    let is_large = target.triangle_count().min(tool.triangle_count()) >= PARALLEL_TRIANGLES;
    threads::map_if(is_large, &[&*target, tool], |it| it.prepare_queries());
    target.transaction(|target| {
        let Some(tool_bounds) = bounds_of(tool) else {
            let emptied = settings.operation == Operation::Intersection;
            let removed: Vec<_> = target.triangles().take_while(|_| emptied).collect();
            target.remove_triangles(&removed)?;
            return Ok(BooleanReport {
                removed_triangles: removed.len(),
                ..BooleanReport::default()
            });
        };
        let closed = (!tool.is_closed())
            .then(|| close_tool(tool, settings))
            .transpose()?;
        let tool = closed.as_ref().unwrap_or(tool);
        let tool_bounds = bounds_of(tool).unwrap_or(tool_bounds);
        check_tool(tool, tool_bounds)?;
        target.adopt_layers(tool)?;
        if settings.material.is_some() {
            target.ensure_materials();
        }
        combine(target, tool, tool_bounds, settings, &walls, Stage::AsGiven)
    })
}

/// What has been done to the tool. Few need anything, so each step waits until a try asks for it.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    AsGiven,
    /// Its crossings with itself are resolved.
    Merged,
    /// Its saddles are split too.
    Split,
}

fn combine(
    target: &mut Mesh,
    tool: &Mesh,
    tool_bounds: Bounds,
    settings: &Boolean,
    walls: &Walls,
    stage: Stage,
) -> Result<BooleanReport, Error> {
    let (before, was_closed) = (target.begin(), target.is_closed());
    let (mut skirt, mut enclosure) = (Vec::new(), Enclosure::none());
    if settings.terrain {
        skirt = skirt::hang(target, tool_bounds)?;
    } else if settings.walls && !was_closed {
        let bounds = bounds_of(target).map_or(tool_bounds, |own| own.union(tool_bounds));
        let region = grown(tool_bounds, precision_for(bounds)?.reach());
        enclosure = Enclosure::close(target, region, walls)?;
    }
    // What a tool shares with a terrain is closed by the skirt.
    let scaffold = if settings.terrain && settings.operation != Operation::Intersection {
        &skirt
    } else {
        &enclosure.lids
    };
    let operands = operands(target, tool, tool_bounds, settings.operation)?;
    let plan = Plan::new(&operands, settings, &enclosure, scaffold)?;
    let draft = plan.draft()?;
    let saddles = operands.saddles();
    let better_tool = if stage == Stage::AsGiven
        && draft.tool_overlaps
        && let Some(merged) = self_union::self_union(tool)?
    {
        Some((merged, Stage::Merged))
    } else if stage != Stage::Split && !saddles.is_empty() {
        Some((
            saddles::split(tool, &saddles, operands.precision)?,
            Stage::Split,
        ))
    } else {
        None
    };
    if let Some((tool, stage)) = better_tool {
        target.rollback(before);
        return combine(target, &tool, tool_bounds, settings, walls, stage);
    }
    let trimmed_open_parts = draft.trims;
    let replacement = plan.finish(draft, true);
    let temporary = skirt.len() + enclosure.lids.len();
    let removed_triangles = replacement.removed.len().saturating_sub(temporary);
    if removed_triangles == 0 && replacement.faces.is_empty() && skirt.is_empty() {
        target.rollback(before);
        return Ok(BooleanReport::default());
    }
    replacement.write(target, tool, walls)?;
    if was_closed && settings.walls && !target.is_closed() {
        return Err(refusal("the cut does not close"));
    }
    target.commit(before);
    Ok(BooleanReport {
        removed_triangles,
        added_triangles: replacement.faces.len(),
        wall_triangles: replacement
            .faces
            .iter()
            .filter(|face| face.1.side == Side::Tool)
            .count(),
        trimmed_open_parts,
    })
}

/// Cuts pieces out of one mesh, each at a cost that follows its own size. Its closed shells must not
/// overlap, and its open ones are taken for sheets.
pub(crate) struct Quarry<'a> {
    source: &'a Mesh,
    sheets: Enclosure,
}

impl<'a> Quarry<'a> {
    pub(crate) fn new(source: &'a Mesh) -> Self {
        let sheets = Enclosure::of_sheets(source);
        Self { source, sheets }
    }

    /// The part of the source in a closed tool that has no layers.
    pub(crate) fn piece(&self, tool: &Mesh, settings: &Boolean) -> Result<Mesh, Error> {
        let (mut piece, walls) = (Mesh::new().with_layers_of(self.source), settings.walls()?);
        let settings = Boolean {
            operation: Operation::Intersection,
            ..settings.clone()
        };
        if let Some(tool_bounds) = bounds_of(tool) {
            let operands = operands(self.source, tool, tool_bounds, settings.operation)?;
            let plan = Plan::new(&operands, &settings, &self.sheets, &[])?;
            let replacement = plan.finish(plan.draft_whole()?, false);
            if settings.material.is_some() {
                piece.ensure_materials();
            }
            replacement.write(&mut piece, tool, &walls)?;
        }
        Ok(piece)
    }
}

impl Boolean {
    fn walls(&self) -> Result<Walls, Error> {
        Walls::new(self.material, self.uv_scale)
    }
}

fn refusal(cause: impl Display) -> Error {
    Error::unsuitable("cut the mesh", cause)
}

fn bounds_of(mesh: &Mesh) -> Option<Bounds> {
    mesh.prepare_queries();
    mesh.bounds()
}

fn precision_for(bounds: Bounds) -> Result<Precision, Error> {
    let largest = bounds
        .min
        .iter()
        .chain(&bounds.max)
        .fold(0.0, |largest, x| x.abs().max(largest));
    if MAGNITUDES.contains(&largest) {
        Ok(Precision::for_magnitude(largest))
    } else {
        Err(refusal(format!(
            "the largest coordinate is {largest:e}, but must be from 1e-20 to 1e20"
        )))
    }
}

fn operands<'a>(
    target: &'a Mesh,
    tool: &'a Mesh,
    tool_bounds: Bounds,
    operation: Operation,
) -> Result<Operands<'a>, Error> {
    let bounds = [bounds_of(target).unwrap_or(tool_bounds), tool_bounds];
    let growth = if operation == Operation::Intersection {
        -1.0
    } else {
        1.0
    };
    Ok(Operands::new(
        [target, tool],
        bounds,
        precision_for(bounds[0].union(bounds[1]))?,
        growth,
    ))
}

/// The solid that an open tool encloses.
fn close_tool(tool: &Mesh, settings: &Boolean) -> Result<Mesh, Error> {
    check_finite(tool, "the tool")?;
    let solid = Enclosed::by(tool, None, settings.uv_scale)?.solid;
    if solid.triangle_count() == 0 {
        return Err(refusal(
            "the tool is an open sheet, or inside out, and encloses nothing; give it a thickness first",
        ));
    }
    Ok(solid)
}

fn check_finite(mesh: &Mesh, name: &str) -> Result<(), Error> {
    let is_broken = |&at: &VertexId| !mesh.position(at).iter().all(|x| x.is_finite());
    match mesh.vertices().find(is_broken) {
        Some(vertex) => Err(refusal(format!(
            "{vertex} of {name} has a position that is not finite"
        ))),
        None => Ok(()),
    }
}

fn check_tool(tool: &Mesh, bounds: Bounds) -> Result<(), Error> {
    let [x, y, z] = bounds.size();
    let (volume, least) = (
        tool.volume(),
        precision_for(bounds)?.flat() * (x * y + y * z + z * x),
    );
    match volume {
        _ if volume > least => Ok(()),
        _ if volume < -least => Err(refusal("the tool is inside out; reverse its faces first")),
        _ if volume.is_nan() => Err(refusal("the tool has a position that is not finite")),
        _ => Err(refusal("the tool is flat: it has no volume")),
    }
}
