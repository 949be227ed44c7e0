//! `openacre mesh run`: runs a pipeline file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use openacre_files as files;
use openacre_mesh_core::formats;
use openacre_ops::pipeline::{Arguments, Model, Pipeline, Runner, StepReport};
use serde_json::{Value, json};

use super::{Outcome, warn};
use crate::cli::flags::{assignment, loose_value};
use crate::cli::wording::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre mesh run sofa.toml --set width=2.4 -o sofa.glb
  openacre mesh run ruin.toml house.glb --input blast=sphere.obj -o ruin.glb")]
pub(super) struct Args {
    /// The pipeline: TOML or JSON
    pipeline: PathBuf,
    /// The model that the first step works on, which steps know as "input"
    model: Option<PathBuf>,
    #[command(flatten)]
    delivery: Delivery,
    /// Give a variable a number, true or false, a list such as 1,2,3, or text
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Give a named input a model file
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    input: Vec<(String, String)>,
}

/// Where a result goes.
#[derive(clap::Args)]
pub(super) struct Delivery {
    /// The model to write; its extension picks the format
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    pub(super) json: bool,
}

pub(super) fn read_model(path: &Path, settings: &formats::Settings) -> Outcome<Model> {
    let model = Model::read_with(path, settings).map_err(|error| match error {
        openacre_ops::Error::File(_) => error.to_string(),
        _ => format!("{}: {error}", path.display()),
    })?;
    warn(&model.warnings);
    Ok(model)
}

pub(super) fn run(args: Args, settings: &formats::Settings) -> Outcome {
    args.delivery.check()?;
    let (pipeline, mut arguments) = (Pipeline::read(&args.pipeline)?, Arguments::default());
    arguments.variables.extend(
        args.set
            .into_iter()
            .map(|(name, value)| (name, loose_value(&value))),
    );
    for (name, file) in args.input {
        if !pipeline.input_names().any(|known| known == name) {
            let known: Vec<_> = pipeline.input_names().collect();
            return Err(format!(
                "{}: there is no input {name:?}; its [inputs] are {known:?}",
                args.pipeline.display()
            )
            .into());
        }
        arguments
            .inputs
            .insert(name, Arc::new(read_model(file.as_ref(), settings)?));
    }
    warn(&pipeline.read_inputs_with(&mut arguments, settings)?);
    let mut model = args
        .model
        .as_deref()
        .map(|path| read_model(path, settings))
        .transpose()?
        .unwrap_or_default();
    let steps = Runner::with_cache_limit(0).run(&pipeline, &mut model, &arguments)?;
    let unused = steps.iter().zip(1..).filter(|(step, _)| !step.ran);
    let unused = unused.map(|(step, number)| {
        format!(
            "{}: nothing uses step {number} ({})",
            args.pipeline.display(),
            step.op
        )
    });
    warn(&unused.collect::<Vec<_>>());
    args.delivery.deliver(&model, None, &steps)
}

/// To six significant digits.
fn rounded(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(rounded).collect(),
        Value::Number(number) if number.is_f64() => {
            loose_value(&format!("{:.5e}", number.as_f64().unwrap_or_default()))
        }
        _ => value.clone(),
    }
}

impl Delivery {
    /// An unknown extension is refused before the work, not after it.
    pub(super) fn check(&self) -> Outcome {
        Ok(formats::encode(&Default::default(), &self.output).map(drop)?)
    }

    /// Writes the result. It may be saved over `subject`, the model that was worked on, unless some
    /// of that file would be lost.
    pub(super) fn deliver(
        &self,
        model: &Model,
        subject: Option<&Path>,
        steps: &[StepReport],
    ) -> Outcome {
        let (scene, file) = (model.to_scene()?, self.output.display());
        if subject.is_some_and(|it| files::real_path(it) == files::real_path(&self.output)) {
            let unread = model
                .warnings
                .iter()
                .map(|it| format!("it was not read whole ({it})"));
            if let Some(loss) = unread.chain(scene.warnings.iter().cloned()).next() {
                let advice = "give the output another name";
                return Err(
                    format!("{file}: cannot save over the model, since {loss}; {advice}").into(),
                );
            }
            files::forget_inputs();
        }
        warn(&Vec::from_iter(
            scene.warnings.iter().map(|it| format!("{file}: {it}")),
        ));
        warn(&formats::write(&scene, &self.output)?);
        let (mesh, mut out) = (&model.mesh, io::stdout().lock());
        if self.json {
            let report = json!({
                "vertices": mesh.vertex_count(),
                "triangles": mesh.triangle_count(),
                "closed": mesh.is_closed(),
                "area": mesh.area(),
                "volume": mesh.volume(),
                "steps": steps,
            });
            return Ok(writeln!(out, "{report:#}")?);
        }
        for step in steps {
            let reports = step
                .report
                .as_array()
                .map_or(std::slice::from_ref(&step.report), Vec::as_slice);
            if let [Value::Object(facts)] = reports {
                let is_short =
                    |(_, value): &(_, &Value)| value.as_array().is_none_or(|it| it.len() <= 4);
                let facts = facts
                    .iter()
                    .filter(is_short)
                    .map(|(key, value)| format!("{} {}", key.replace('_', " "), rounded(value)));
                let facts = facts.collect::<Vec<_>>().join(", ");
                if !facts.is_empty() {
                    writeln!(out, "{}: {facts}", step.op)?;
                }
            }
        }
        let state = if mesh.is_closed() { "closed" } else { "open" };
        Ok(writeln!(
            out,
            "{}: {}, {state}",
            self.output.display(),
            counted(mesh.triangle_count(), "triangle")
        )?)
    }
}
