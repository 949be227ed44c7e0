//! Union, difference and intersection, in place.
//!
//! Exact predicates find where the surfaces cross (`crossings`), and what lies inside (`windings`).
//! The parts to keep go into a patch (`assembly`), which is cleaned (`slivers`, `tidy`) and then
//! takes the place of the triangles that the tool touched (`replacement`).

mod assembly;
mod continuity;
mod crossings;
mod id_map;
mod operands;
mod outlines;
mod parts;
mod patch;
mod plan;
mod predicates;
mod replacement;
mod saddles;
mod skirt;
mod slivers;
mod surgery;
mod tidy;
mod walls;
mod windings;

use std::fmt::Display;

use openacre_mesh_core::Bounds;

use self::operands::{Operands, Precision, Side};
use self::parts::Parts;
use self::plan::Plan;
use self::walls::Walls;
use crate::{Error, Mesh};

/// Within these, no product of coordinates that the predicates form overflows or vanishes.
const MAGNITUDES: std::ops::RangeInclusive<f64> = 1e-20..=1e20;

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
    /// The material of the tool's faces. Default: the tool's own.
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
    /// Whether the tool cut a part that got no walls, because it is open or `walls` is off.
    pub trimmed_open_parts: bool,
}

/// Unites the target with a closed tool, subtracts the tool, or keeps what they share.
///
/// Only the triangles near the tool are touched, and the rest keep their ids. A closed target stays
/// closed and manifold, with vertices doubled where it touches itself. Each closed part of the
/// target gets its own walls, even where parts overlap; an open part is only trimmed, unless it is
/// a `terrain`. Self-intersections are not resolved. Where faces are flush, the tool's are kept.
///
/// The target gains the tool's layers. Faces from the tool keep its values, and get flat normals and
/// box-projected UVs if the target has those layers and the tool has not. Material indices are
/// copied as they are.
///
/// A tool that is open, flat or inside out is refused, as are coordinates beyond 10²⁰. Detail
/// smaller than 4 × 10⁻¹² of the largest coordinate is lost near the cut.
///
/// # Errors
/// If a setting is out of range, or the tool or the target is refused. The target is then as it was.
pub fn boolean(target: &mut Mesh, tool: &Mesh, settings: &Boolean) -> Result<BooleanReport, Error> {
    let _span = tracing::debug_span!("boolean").entered();
    let walls = settings.walls()?;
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
    /// Its overlapping parts are united.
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
    let skirt = if settings.terrain {
        skirt::hang(target, tool_bounds)?
    } else {
        Vec::new()
    };
    // What a tool shares with a terrain is closed by the skirt.
    let scaffold = if settings.operation == Operation::Intersection {
        &[]
    } else {
        &skirt[..]
    };
    let operands = operands(target, tool, tool_bounds, settings.operation)?;
    let plan = Plan::new(&operands, settings, scaffold)?;
    let draft = plan.draft()?;
    let mut saddles = operands.saddles.take();
    saddles.sort_unstable();
    let better_tool = if stage == Stage::AsGiven
        && draft.tool_overlaps
        && let Some(merged) = merge_parts(tool)?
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
    replacement.write(target, tool, walls)?;
    if was_closed && settings.walls && !target.is_closed() {
        return Err(refusal("the cut does not close"));
    }
    target.commit(before);
    Ok(BooleanReport {
        removed_triangles: replacement.removed.len().saturating_sub(skirt.len()),
        added_triangles: replacement.faces.len(),
        wall_triangles: replacement
            .faces
            .iter()
            .filter(|face| face.1.side == Side::Tool)
            .count(),
        trimmed_open_parts,
    })
}

/// Cuts pieces out of one mesh, each at a cost that follows its own size.
pub(crate) struct Quarry<'a> {
    source: &'a Mesh,
    /// No elements, and the source's layers in the same slots.
    blank: Mesh,
}

impl<'a> Quarry<'a> {
    pub(crate) fn new(source: &'a Mesh) -> Result<Self, Error> {
        let mut blank = source.clone();
        blank.remove_triangles(&source.triangles().collect::<Vec<_>>())?;
        for vertex in blank.vertices().collect::<Vec<_>>() {
            blank.remove_vertex(vertex)?;
        }
        blank.compact();
        Ok(Self { source, blank })
    }

    pub(crate) fn into_blank(self) -> Mesh {
        self.blank
    }

    /// The part of the source in a closed tool that has no layers.
    pub(crate) fn piece(&self, tool: &Mesh, settings: &Boolean) -> Result<Mesh, Error> {
        let (mut piece, walls) = (self.blank.clone(), settings.walls()?);
        let settings = Boolean {
            operation: Operation::Intersection,
            ..settings.clone()
        };
        if let Some(tool_bounds) = bounds_of(tool) {
            let operands = operands(self.source, tool, tool_bounds, settings.operation)?;
            let plan = Plan::new(&operands, &settings, &[])?;
            let replacement = plan.finish(plan.draft()?, false);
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
        Error::check_setting(
            self.uv_scale.is_finite(),
            "uv_scale",
            self.uv_scale,
            "a finite number",
        )?;
        Ok(Walls {
            material: self.material,
            uv_scale: self.uv_scale,
        })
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

fn check_tool(tool: &Mesh, bounds: Bounds) -> Result<(), Error> {
    if !tool.is_closed() {
        return Err(refusal(format!(
            "the tool is open, with {} border edges; fill its holes first",
            tool.border_edge_count()
        )));
    }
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

/// The union of a tool's solids; `None` if it has only one.
fn merge_parts(tool: &Mesh) -> Result<Option<Mesh>, Error> {
    let triangles: Vec<_> = tool.triangles().collect();
    let parts = Parts::through(tool, &triangles);
    let solids = parts.solids();
    if solids.len() < 2 {
        return Ok(None);
    }
    let (mut merged, settings) = (Mesh::new(), Boolean::from(Operation::Union));
    merged.adopt_layers(tool)?;
    for (number, bounds) in solids {
        let mut solid = tool.clone();
        let others = triangles
            .iter()
            .filter(|&&triangle| parts.solid_of(triangle) != Some(number));
        solid.remove_triangles(&others.copied().collect::<Vec<_>>())?;
        combine(
            &mut merged,
            &solid,
            bounds,
            &settings,
            &settings.walls()?,
            Stage::Merged,
        )?;
    }
    Ok(Some(merged))
}
