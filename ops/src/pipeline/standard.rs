//! The crate's operators, by the names that pipelines and the command use.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Cause, Model, Operator, images};
use crate::hierarchy::once_per_mesh;
use crate::warp::{self, Warp};
use crate::{self as ops, Error, Mesh, TriangleId, patch};

type Selection<'a> = Option<&'a [TriangleId]>;

pub(super) fn operators() -> Vec<(&'static str, Operator)> {
    vec![
        ("box", Operator::source(ops::cuboid)),
        ("plane", Operator::source(ops::plane)),
        ("sphere", Operator::source(ops::sphere)),
        ("cylinder", Operator::source(ops::cylinder)),
        ("cone", Operator::source(ops::cone)),
        ("torus", Operator::source(ops::torus)),
        ("prism", Operator::source(ops::prism)),
        ("lathe", Operator::source(ops::lathe)),
        ("sweep", Operator::source(ops::sweep)),
        ("loft", Operator::source(ops::loft)),
        ("transform", Operator::new(transform).on_selection()),
        (
            "mirror",
            Operator::new(|model, _, settings| Ok(model.mirror(&settings)?)),
        ),
        (
            "append",
            Operator::new(append).with_operands(1..=usize::MAX),
        ),
        ("split", Operator::new(split)),
        (
            "select",
            Operator::new(select)
                .with_operands(0..=1)
                .naming_materials(),
        ),
        ("delete", Operator::new(delete).on_selection()),
        ("material", Operator::new(paint).on_selection()),
        (
            "extrude",
            selecting(
                |mesh, chosen, it| ops::extrude(mesh, &or_all(mesh, chosen), it),
                |it| &it.cap,
            ),
        ),
        (
            "inset",
            selecting(
                |mesh, chosen, it| ops::inset(mesh, &or_all(mesh, chosen), it),
                |it| &it.cap,
            ),
        ),
        (
            "bevel",
            selecting(bevel, |it| &it.triangles).once_per_mesh(),
        ),
        (
            "boolean",
            Operator::new(boolean)
                .with_operands(1..=usize::MAX)
                .naming_materials(),
        ),
        ("cut", whole(ops::plane_cut).naming_materials()),
        ("fracture", whole(ops::fracture).naming_materials()),
        ("solidify", whole(solidify).naming_materials()),
        ("simplify", Operator::new(simplify)),
        (
            "remesh",
            selecting(ops::remesh, |it| &it.triangles).once_per_mesh(),
        ),
        ("smooth", keeping_ids(ops::smooth).once_per_mesh()),
        ("subdivide", whole(ops::subdivide).once_per_mesh()),
        (
            "refine",
            selecting(ops::refine, |it| &it.triangles).once_per_mesh(),
        ),
        ("sculpt", whole(ops::sculpt)),
        (
            "shell",
            selecting(ops::shell, |it| &it.triangles).once_per_mesh(),
        ),
        ("offset", whole(ops::offset)),
        ("bend", warping(warp::bending)),
        ("twist", warping(warp::twisting)),
        ("taper", warping(warp::tapering)),
        ("lattice", warping(warp::by_lattice)),
        (
            "displace",
            Operator::new(images::displace)
                .with_operands(0..=1)
                .on_selection(),
        ),
        (
            "bake-maps",
            Operator::new(images::bake_maps).with_operands(0..=1),
        ),
        ("uv-project", keeping_ids(ops::project_uvs)),
        ("uv-transform", keeping_ids(ops::transform_uvs)),
        ("unwrap", keeping_ids(ops::unwrap).once_per_mesh()),
        ("hull", Operator::new(hull)),
        ("fit", Operator::new(fit)),
        ("decompose", Operator::new(decompose)),
        ("weld", Operator::new(weld)),
        (
            "remove-degenerates",
            whole(ops::remove_degenerates).once_per_mesh(),
        ),
        ("orient", whole(ops::orient)),
        ("fill-holes", whole(ops::fill_holes).once_per_mesh()),
        (
            "normals",
            keeping_ids(ops::recompute_normals).once_per_mesh(),
        ),
        ("tangents", whole(ops::recompute_tangents).once_per_mesh()),
    ]
}

/// It works on all of the mesh, and ends the selection.
fn whole<S: DeserializeOwned + JsonSchema + 'static, R: Serialize + 'static>(
    run: fn(&mut Mesh, &S) -> Result<R, Error>,
) -> Operator {
    Operator::new(move |model, _, settings| {
        model.selection = None;
        Ok(run(&mut model.mesh, &settings)?)
    })
}

/// It works on the selection, which goes on.
fn keeping_ids<S: DeserializeOwned + JsonSchema + 'static, R: Serialize + 'static>(
    run: fn(&mut Mesh, Selection<'_>, &S) -> Result<R, Error>,
) -> Operator {
    Operator::new(move |model, _, settings| {
        Ok(run(&mut model.mesh, model.selection.as_deref(), &settings)?)
    })
    .on_selection()
}

/// It works on the selection, and what that has become is selected.
fn selecting<S: DeserializeOwned + JsonSchema + 'static, R: Serialize + 'static>(
    run: fn(&mut Mesh, Selection<'_>, &S) -> Result<R, Error>,
    became: fn(&R) -> &[TriangleId],
) -> Operator {
    let run = move |model: &mut Model, _: &[&Model], settings| {
        let report = run(&mut model.mesh, model.selection.as_deref(), &settings)?;
        model.selection = Some(became(&report).to_vec());
        Ok(report)
    };
    Operator::new(run).on_selection()
}

/// As [`selecting`]. If that is all of the model, its nodes move too.
fn warping<S: DeserializeOwned + JsonSchema + 'static>(
    plan: fn(&Mesh, Selection<'_>, &S) -> Result<Warp, Error>,
) -> Operator {
    let run = move |model: &mut Model, _: &[&Model], settings| {
        let warp = plan(&model.mesh, model.selection.as_deref(), &settings)?;
        let report = warp.apply(&mut model.mesh)?;
        let is_whole = report.triangles.len() == model.mesh.triangle_count();
        if let Some(hierarchy) = model.hierarchy.as_mut().filter(|_| is_whole) {
            Arc::make_mut(hierarchy).move_pivots(|point| warp.motion_at(point));
        }
        model.selection = Some(report.triangles.clone());
        Ok(report)
    };
    Operator::new(run).on_selection()
}

fn or_all(mesh: &Mesh, selection: Selection<'_>) -> Vec<TriangleId> {
    selection.map_or_else(|| mesh.triangles().collect(), <[_]>::to_vec)
}

fn bevel(
    mesh: &mut Mesh,
    selection: Selection<'_>,
    settings: &ops::Bevel,
) -> Result<ops::BevelReport, Error> {
    let crease = patch::Crease::new("angle", settings.angle)?;
    let mut edges = selection.map(|triangles| patch::edges_of(mesh, triangles));
    edges
        .iter_mut()
        .for_each(|edges| edges.retain(|&edge| crease.is_sharp(mesh, edge)));
    ops::bevel(mesh, edges.as_deref(), settings)
}

/// Adds other models, with their materials and nodes, and selects what was added.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Append {}

fn append(model: &mut Model, others: &[&Model], _: Append) -> Result<(), Cause> {
    let counts = others.iter().map(|it| it.mesh.triangle_count() as f64);
    Error::check_growth(model.mesh.triangle_count(), counts.sum())?;
    let mut added = Vec::new();
    for other in others {
        added.extend(model.append(other)?);
    }
    model.selection = Some(added);
    Ok(())
}

fn split(model: &mut Model, _: &[&Model], settings: ops::Split) -> Result<Value, Cause> {
    let pieces = ops::split(&model.mesh, &settings)?;
    let report = json!({ "pieces": pieces.len() });
    model.set_pieces(pieces)?;
    Ok(report)
}

fn select(model: &mut Model, volume: &[&Model], settings: ops::Select) -> Result<Value, Cause> {
    let inside = volume
        .first()
        .map(|volume| ops::select_inside(&model.mesh, &volume.mesh));
    let chosen = model
        .selection
        .insert(ops::select(&model.mesh, inside.as_deref(), &settings)?);
    Ok(json!({ "triangles": chosen.len() }))
}

/// Removes the selected triangles.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Delete {}

fn delete(model: &mut Model, _: &[&Model], _: Delete) -> Result<(), Cause> {
    let chosen = model
        .selection
        .take()
        .ok_or("nothing was selected, and deleting everything is no use")?;
    Ok(model.mesh.remove_triangles(&chosen)?)
}

/// Gives the selected triangles a material, which is added if its name is new.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Paint {
    /// The material's name.
    material: String,
    /// Linear red, green and blue, each 0 to 1. Default: as it is, or white.
    color: Option<[f32; 3]>,
    /// 0 to 1. Default: as it is, or 0.
    metallic: Option<f32>,
    /// 0 to 1. Default: as it is, or 1.
    roughness: Option<f32>,
    /// An engine's own material, to draw with instead.
    engine_material: Option<String>,
}

fn paint(model: &mut Model, _: &[&Model], paint: Paint) -> Result<(), Cause> {
    let colors = paint
        .color
        .into_iter()
        .flatten()
        .map(|it| ("color", Some(it)));
    for (name, value) in
        colors.chain([("metallic", paint.metallic), ("roughness", paint.roughness)])
    {
        let value = value.unwrap_or_default();
        Error::check_setting((0.0..=1.0).contains(&value), name, value, "from 0 to 1")?;
    }
    let number = model.material_named(&paint.material);
    let material = &mut model.materials[number as usize];
    if let Some(color) = paint.color {
        material.base_color[..3].copy_from_slice(&color);
    }
    if paint.color.is_some() || paint.metallic.or(paint.roughness).is_some() {
        // A viewer that knows this extension would show it in place of the new values.
        (material.extensions).retain(|it| it.name != "KHR_materials_pbrSpecularGlossiness");
    }
    material.metallic = paint.metallic.unwrap_or(material.metallic);
    material.roughness = paint.roughness.unwrap_or(material.roughness);
    material.engine_material = paint.engine_material.or(material.engine_material.take());
    let layer = model.mesh.ensure_materials();
    for triangle in or_all(&model.mesh, model.selection.as_deref()) {
        model.mesh.set(layer, triangle, number);
    }
    Ok(())
}

fn boolean(
    model: &mut Model,
    tools: &[&Model],
    settings: ops::Boolean,
) -> Result<Vec<ops::BooleanReport>, Cause> {
    model.selection = None;
    let apply = |tool: &&Model| {
        let (materials, mut tool) = (model.adopt_materials(tool), Model::clone(tool));
        tool.flatten();
        let mut mesh = tool.mesh;
        forget_pieces(&mut mesh);
        if let Some(layer) = mesh.materials() {
            mesh.values_mut(layer)
                .iter_mut()
                .for_each(|it| *it = materials.get(*it as usize).copied().unwrap_or(*it));
        }
        Ok(ops::boolean(&mut model.mesh, &mesh, &settings)?)
    };
    tools.iter().map(apply).collect()
}

fn transform(model: &mut Model, _: &[&Model], settings: ops::Transform) -> Result<(), Cause> {
    Ok(match model.selection.as_deref() {
        Some(chosen) if chosen.len() < model.mesh.triangle_count() => {
            ops::transform(&mut model.mesh, Some(chosen), &settings)
        }
        _ => model.transform(&settings),
    }?)
}

/// Counts are of the triangles that are drawn, so a shared mesh counts once for each of its nodes.
fn simplify(
    model: &mut Model,
    _: &[&Model],
    settings: ops::Simplify,
) -> Result<ops::SimplifyReport, Cause> {
    model.selection = None;
    let (target, mut error) = (settings.target(model.mesh.triangle_count())?, 0.0);
    loop {
        let (drawn, mut share) = (model.mesh.triangle_count(), 0);
        let mut report = once_per_mesh(model, |model| {
            let distinct = model.mesh.triangle_count();
            share = (target as u128 * distinct as u128 / drawn.max(1) as u128) as usize;
            let own = ops::Simplify {
                ratio: None,
                triangles: Some(share),
                ..settings.clone()
            };
            ops::simplify(&mut model.mesh, &own)
        })?;
        let can_go_on = report.triangles <= share && model.mesh.triangle_count() < drawn;
        error = report.error.max(error);
        (report.triangles, report.error) = (model.mesh.triangle_count(), error);
        // The shared meshes may have kept more than their part.
        if report.triangles <= target || !can_go_on {
            return Ok(report);
        }
    }
}

/// Pieces and nodes that are welded together are one.
fn weld(model: &mut Model, _: &[&Model], settings: ops::Weld) -> Result<ops::WeldReport, Cause> {
    model.selection = None;
    forget_pieces(&mut model.mesh);
    let report = ops::weld(&mut model.mesh, &settings)?;
    model.label_new_triangles(true)?;
    Ok(report)
}

fn solidify(mesh: &mut Mesh, settings: &ops::Solidify) -> Result<ops::SolidifyReport, Error> {
    forget_pieces(mesh);
    ops::solidify(mesh, settings)
}

fn forget_pieces(mesh: &mut Mesh) {
    if let Some(layer) = mesh.layer::<TriangleId, u32>(crate::parts::PIECE) {
        mesh.remove_layer(layer);
    }
}

fn hull(model: &mut Model, _: &[&Model], settings: ops::ConvexHull) -> Result<Value, Cause> {
    model.set_mesh(ops::convex_hull(&model.mesh, &settings)?);
    Ok(json!({ "vertices": model.mesh.vertex_count() }))
}

/// Replaces the model by a tight box, sphere or capsule, and reports its measures.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Fit {
    /// Default box.
    shape: Shape,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Shape {
    #[default]
    Box,
    Sphere,
    Capsule,
}

fn fit(model: &mut Model, _: &[&Model], Fit { shape }: Fit) -> Result<Value, Cause> {
    let (mesh, report) = match shape {
        Shape::Box => ops::fit_box(&model.mesh).map(|it| (it.to_mesh(), json!(it))),
        Shape::Sphere => ops::fit_sphere(&model.mesh).map(|it| (it.to_mesh(), json!(it))),
        Shape::Capsule => ops::fit_capsule(&model.mesh).map(|it| (it.to_mesh(), json!(it))),
    }?;
    model.set_mesh(mesh?);
    Ok(report)
}

fn decompose(model: &mut Model, _: &[&Model], settings: ops::Decompose) -> Result<Value, Cause> {
    let hulls = ops::decompose(&model.mesh, &settings)?;
    let report = json!({ "pieces": hulls.len() });
    model.set_pieces(hulls)?;
    Ok(report)
}
