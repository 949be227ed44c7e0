//! Operators by name, singly or in pipelines. Their settings are JSON, so new ones need no new function.

use std::sync::Arc;

use openacre_ops::pipeline::{self as rust, Arguments, Runner};
use serde_json::Value;

use crate::mesh::{Mesh, pair};
use crate::pointers::{New, Put, Str};
use crate::status::{Fallible, Status, bad_data, call, failed, free, given, invalid};

fn json(text: Str, name: &str) -> Fallible<Value> {
    serde_json::from_str(text.get(name)?)
        .map_err(|cause| invalid(format!("`{name}` is not JSON: {cause}")))
}

/// Runs one step of a pipeline, such as {"op": "simplify", "ratio": 0.5}. `tool`, which may be null,
/// is its `with`. After a failure the mesh is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_mesh_apply(
    mesh: *mut Mesh,
    step: Str,
    tool: *const Mesh,
) -> Status {
    call(|| {
        // SAFETY: the header's rule for handles.
        let (mesh, tool) = unsafe { pair(mesh, tool) }?;
        let (mut step, mut arguments) = (json(step, "step")?, Arguments::default());
        if let Some((tool, step)) = tool.zip(step.as_object_mut()) {
            step.insert("with".into(), "tool".into());
            arguments
                .inputs
                .insert("tool".into(), Arc::new(tool.model.clone()));
        }
        let pipeline = rust::Pipeline::of_steps([step]).map_err(invalid)?;
        Runner::with_cache_limit(0)
            .run(&pipeline, &mut mesh.model, &arguments)
            .map(drop)
            .map_err(failed)
    })
}

/// A chain of operators with its variables and inputs, and a cache of its steps' results.
pub struct Pipeline {
    steps: rust::Pipeline,
    arguments: Arguments,
    runner: Runner,
}

impl From<rust::Pipeline> for Pipeline {
    fn from(steps: rust::Pipeline) -> Self {
        Self {
            steps,
            arguments: Arguments::default(),
            runner: Runner::default(),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_pipeline_read(path: Str, out: New<Pipeline>) -> Status {
    out.make(|| {
        Ok(rust::Pipeline::read(path.get("path")?)
            .map_err(bad_data)?
            .into())
    })
}

/// Parses TOML or JSON. Errors call it `path`, and its inputs' paths start from there.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_pipeline_parse(text: Str, path: Str, out: New<Pipeline>) -> Status {
    out.make(|| {
        Ok(rust::Pipeline::parse(text.get("text")?, path.get("path")?)
            .map_err(invalid)?
            .into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_pipeline_free(pipeline: Option<Box<Pipeline>>) {
    free(pipeline);
}

/// `value` is JSON, such as "2.4". Null goes back to the pipeline's own.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_pipeline_set_variable(
    pipeline: Option<&mut Pipeline>,
    name: Str,
    value: Str,
) -> Status {
    call(|| {
        let (variables, name) = (
            &mut given(pipeline, "pipeline")?.arguments.variables,
            name.get("name")?,
        );
        match value.optional("value")? {
            Some(_) => variables.insert(name.into(), json(value, "value")?),
            None => variables.remove(name),
        };
        Ok(())
    })
}

/// Copies the mesh.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_pipeline_set_input(
    pipeline: Option<&mut Pipeline>,
    name: Str,
    mesh: Option<&Mesh>,
) -> Status {
    call(|| {
        let model = Arc::new(given(mesh, "mesh")?.model.clone());
        given(pipeline, "pipeline")?
            .arguments
            .inputs
            .insert(name.get("name")?.into(), model);
        Ok(())
    })
}

/// Turns `mesh` into the result; after a failure it is as it was. Only the steps that follow from a
/// change run again, and `steps_run` counts them.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_pipeline_run(
    pipeline: Option<&mut Pipeline>,
    mesh: Option<&mut Mesh>,
    steps_run: Put<usize>,
) -> Status {
    call(|| {
        let Pipeline {
            steps,
            arguments,
            runner,
        } = given(pipeline, "pipeline")?;
        steps.read_inputs(arguments).map_err(bad_data)?;
        let reports = runner
            .run(steps, &mut given(mesh, "mesh")?.model, arguments)
            .map_err(failed)?;
        steps_run.set(reports.iter().filter(|step| step.ran).count());
        Ok(())
    })
}
