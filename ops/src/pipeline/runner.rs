//! Runs pipelines. The chain of steps that leads to the result works in place, in one transaction;
//! steps off that chain work on models of their own.

use std::collections::BTreeMap;
use std::sync::Arc;

use openacre_mesh_core::mesh::Blend;
use serde_json::Value;
use twox_hash::XxHash3_128;

use super::cache::Cache;
use super::error::unknown;
use super::operator::number_materials;
use super::plan::{Job, SUBJECT, plan};
use super::{Cause, Model, Operator, Pipeline, PipelineError, standard};
use crate::TriangleId;
use crate::hierarchy::NODE;

/// These add no hard edge, so a smooth model needs no normals until they have given it its new shape.
const KEEP_ONE_SURFACE: [&str; 5] = ["remesh", "select", "simplify", "smooth", "subdivide"];

/// What one run is given, besides the model that it changes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Arguments {
    /// Values in place of the pipeline's own. Each must be one of its variables.
    pub variables: BTreeMap<String, Value>,
    /// Models that steps can name in `from` and `with`.
    pub inputs: BTreeMap<String, Arc<Model>>,
}

/// What became of one step.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct StepReport {
    /// Its operator.
    pub op: String,
    /// Its name, if it has one.
    pub name: Option<String>,
    /// False if the cache made it needless, or if nothing uses its result.
    pub ran: bool,
    /// What its operator reported; null if it did not run. With `each`, a list.
    pub report: Value,
}

/// The operators that steps can use, and a cache of steps' results.
pub struct Runner {
    operators: BTreeMap<String, Operator>,
    cache: Cache,
}

/// The standard operators, and a cache of 256 MiB.
impl Default for Runner {
    fn default() -> Self {
        Self::with_cache_limit(256 << 20)
    }
}

impl Runner {
    /// The standard operators, and a cache of at most this many bytes. With 0, nothing is hashed or
    /// copied for it.
    pub fn with_cache_limit(bytes: usize) -> Self {
        let mut cache = Cache::default();
        cache.limit = bytes;
        let operators = standard::operators()
            .into_iter()
            .map(|(name, it)| (name.to_owned(), it));
        Self {
            operators: operators.collect(),
            cache,
        }
    }

    /// Adds an operator. One that replaces another also empties the cache.
    pub fn register(&mut self, name: impl Into<String>, operator: Operator) {
        if self.operators.insert(name.into(), operator).is_some() {
            self.cache.shrink_to(0);
        }
    }

    /// Every operator, in order of name.
    pub fn operators(&self) -> impl Iterator<Item = (&str, &Operator)> {
        self.operators
            .iter()
            .map(|(name, operator)| (name.as_str(), operator))
    }

    /// What the cache holds now, in bytes.
    pub fn cached_bytes(&self) -> usize {
        self.cache.bytes
    }

    /// Turns `model`, which steps know as `input`, into the result of the last step. Each step's
    /// result is validated. If any fails, the model is as it was.
    ///
    /// # Errors
    /// If the pipeline or its arguments are at fault, or a step fails.
    pub fn run(
        &mut self,
        pipeline: &Pipeline,
        model: &mut Model,
        arguments: &Arguments,
    ) -> Result<Vec<StepReport>, PipelineError> {
        let jobs = plan(pipeline, arguments, &self.operators)?;
        let mut run = Run::new(&jobs, model, arguments, &mut self.cache);
        let tables = (
            model.materials.clone(),
            model.images.clone(),
            model.selection.clone(),
            model.shading,
            model.metadata.clone(),
            model.hierarchy.clone(),
        );
        let checkpoint = model.mesh.begin();
        let report = |(place, job): (usize, &Job<'_>)| {
            let report = run
                .step(place, job, model)
                .map_err(|cause| pipeline.step_error(place, cause))?;
            Ok(StepReport {
                op: job.op.to_owned(),
                name: job.name.clone(),
                ran: report.is_some(),
                report: report.unwrap_or_default(),
            })
        };
        let reports: Result<Vec<_>, _> = jobs.iter().enumerate().map(report).collect();
        if reports.is_err() {
            model.mesh.rollback(checkpoint);
            (
                model.materials,
                model.images,
                model.selection,
                model.shading,
                model.metadata,
                model.hierarchy,
            ) = tables;
            return reports;
        }
        run.bring_into(model, run.slots.len() - 1);
        model.mesh.commit(checkpoint);
        reports
    }
}

impl std::fmt::Debug for Runner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.operators.keys()).finish()
    }
}

/// One of the numbered models of a run.
#[derive(Clone, Default)]
struct Slot {
    key: u128,
    model: Option<Arc<Model>>,
    /// How many steps that are yet to run read it.
    readers: usize,
    /// The result comes from it by way of `from` alone.
    is_on_chain: bool,
}

struct Run<'a> {
    slots: Vec<Slot>,
    first_step: usize,
    /// Which model the caller's is at present.
    in_place: usize,
    cache: &'a mut Cache,
}

impl<'a> Run<'a> {
    fn new(jobs: &[Job<'_>], subject: &Model, arguments: &Arguments, cache: &'a mut Cache) -> Self {
        let is_hashed =
            |slot| cache.limit > 0 && jobs.iter().flat_map(Job::reads).any(|read| read == slot);
        let given = [(subject, None)].into_iter().chain(
            arguments
                .inputs
                .values()
                .map(|it| (&**it, Some(it.clone()))),
        );
        let slot = |(place, (content, model)): (usize, (&Model, _))| {
            let key = if is_hashed(place) {
                content.content_hash()
            } else {
                0
            };
            Slot {
                key,
                model,
                ..Slot::default()
            }
        };
        let mut slots: Vec<_> = given.enumerate().map(slot).collect();
        let first_step = slots.len();
        for job in jobs {
            let reads: Vec<_> = job.reads().map(|read| slots[read].key).collect();
            let key = XxHash3_128::oneshot(
                format!("{:?} {} {reads:?} {}", job.op, job.each, job.settings).as_bytes(),
            );
            slots.push(Slot {
                key,
                ..Slot::default()
            });
        }
        // From the result backwards, stopping wherever the cache has the answer.
        let last = slots.len() - 1;
        (slots[last].readers, slots[last].is_on_chain) = (1, true);
        for (job, place) in jobs.iter().zip(first_step..last + 1).rev() {
            if slots[place].readers == 0 {
                continue;
            }
            slots[place].model = cache.get(slots[place].key);
            if slots[place].model.is_none() {
                job.reads().for_each(|read| slots[read].readers += 1);
                if let Some(from) = job.from.filter(|_| slots[place].is_on_chain) {
                    slots[from].is_on_chain = true;
                }
            }
        }
        if slots[SUBJECT].readers > usize::from(slots[SUBJECT].is_on_chain) {
            slots[SUBJECT].model = Some(Arc::new(subject.clone()));
        }
        Self {
            slots,
            first_step,
            in_place: SUBJECT,
            cache,
        }
    }

    /// Returns the operator's report if it ran.
    fn step(
        &mut self,
        place: usize,
        job: &Job<'_>,
        subject: &mut Model,
    ) -> Result<Option<Value>, Cause> {
        let place = self.first_step + place;
        let Slot {
            key,
            readers,
            is_on_chain,
            ref model,
        } = self.slots[place];
        if readers == 0 || model.is_some() {
            return Ok(None);
        }
        let _span = tracing::debug_span!("step", op = job.op).entered();
        let operands: Vec<_> = job.with.iter().map(|&it| self.take(it)).collect();
        let operands: Vec<&Model> = operands.iter().map(Arc::as_ref).collect();
        let (report, result) = if is_on_chain {
            job.from
                .into_iter()
                .for_each(|from| self.bring_into(subject, from));
            self.in_place = place;
            let report = apply(job, subject, &operands)?;
            let is_kept = readers > 1 || self.cache.has_room_for(subject);
            (report, is_kept.then(|| subject.clone()))
        } else {
            let mut own = job
                .from
                .map(|from| Arc::unwrap_or_clone(self.take(from)))
                .unwrap_or_default();
            (apply(job, &mut own, &operands)?, Some(own))
        };
        self.slots[place].model = result
            .map(Arc::new)
            .inspect(|it| self.cache.insert(key, it));
        Ok(Some(report))
    }

    /// Lets go of the model once its last reader has it.
    fn take(&mut self, place: usize) -> Arc<Model> {
        let slot = &mut self.slots[place];
        slot.readers -= 1;
        let model = if slot.readers == 0 {
            slot.model.take()
        } else {
            slot.model.clone()
        };
        model.expect("a model is kept while a step is yet to read it")
    }

    fn bring_into(&mut self, subject: &mut Model, place: usize) {
        if self.in_place != place {
            let Model {
                mesh,
                materials,
                images,
                selection,
                shading,
                metadata,
                warnings: _,
                hierarchy,
            } = Arc::unwrap_or_clone(self.take(place));
            subject.mesh.replace(mesh);
            (subject.materials, subject.images, subject.selection) = (materials, images, selection);
            (subject.shading, subject.metadata, subject.hierarchy) = (shading, metadata, hierarchy);
        }
    }
}

fn apply(job: &Job<'_>, model: &mut Model, operands: &[&Model]) -> Result<Value, Cause> {
    let number_of = |key: &str, name: &str| {
        let names = || model.materials.iter().map(|it| &it.name);
        if key == "materials" && !names().any(|known| known == name) {
            return Err(format!("`materials`: {}", unknown("material", name, names())).into());
        }
        Ok(model.material_named(name))
    };
    let settings = if job.operator.names_materials {
        &number_materials(&job.settings, number_of)?
    } else {
        &job.settings
    };
    let is_partial = model
        .selection
        .as_ref()
        .is_some_and(|it| it.len() < model.mesh.triangle_count());
    if job.each && is_partial && job.operator.uses_selection() {
        return Err("`each` works on whole pieces, but only some triangles are selected; put a bare `select` step first".into());
    }
    if !KEEP_ONE_SURFACE.contains(&job.op) {
        model.store_smooth_normals()?;
    }
    let report = if job.each {
        on_each_piece(job, model, operands, settings)?
    } else {
        (job.operator.run)(model, operands, settings)?
    };
    model.label_new_triangles(false)?;
    for operand in operands {
        model.metadata.merge(&operand.metadata);
    }
    model
        .validate()
        .map_err(|cause| format!("its result is not valid: {cause}"))?;
    Ok(report)
}

fn on_each_piece(
    job: &Job<'_>,
    model: &mut Model,
    operands: &[&Model],
    settings: &Value,
) -> Result<Value, Cause> {
    // A piece has no nodes that an operand's could be added to.
    let mut operands: Vec<_> = operands.iter().map(|&it| it.clone()).collect();
    operands.iter_mut().for_each(Model::flatten);
    let operands: Vec<_> = operands.iter().collect();
    let (mut reports, mut results) = (Vec::new(), Vec::new());
    for (number, mesh) in model.pieces()?.into_iter().enumerate() {
        let labels = mesh
            .layer::<TriangleId, u32>(NODE)
            .map(|it| mesh.values(it));
        let label = labels.and_then(|all| {
            all.first()
                .copied()
                .filter(|first| all.iter().all(|it| it == first))
        });
        let mut piece = Model {
            mesh,
            materials: model.materials.clone(),
            images: model.images.clone(),
            ..Model::default()
        };
        let report = (job.operator.run)(&mut piece, &operands, settings);
        reports.push(report.map_err(|cause| format!("piece {number}: {cause}"))?);
        // Whatever has become of it, even a hull, stays in its node.
        if let Some(label) = label {
            let layer = piece
                .mesh
                .add_layer::<TriangleId, u32>(NODE, u32::MAX, Blend::Nearest)?;
            piece.mesh.values_mut(layer).fill(label);
        }
        results.extend(piece.pieces()?);
        (model.materials, model.images) = (piece.materials, piece.images);
    }
    model.set_pieces(results)?;
    Ok(reports.into())
}
