//! Works out each step's settings and what it reads, so that a slip is found before any step runs.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::error::unknown;
use super::expression::Variables;
use super::operator::number_materials;
use super::{Arguments, Cause, Operator, Pipeline, PipelineError};

/// The model that the pipeline is run on.
pub(super) const SUBJECT: usize = 0;

/// Models are numbered: the subject, then the arguments' inputs, then each step's result.
pub(super) struct Job<'a> {
    pub(super) op: &'a str,
    pub(super) name: Option<String>,
    pub(super) operator: &'a Operator,
    pub(super) settings: Value,
    /// `None` for a source.
    pub(super) from: Option<usize>,
    pub(super) with: Vec<usize>,
    pub(super) each: bool,
}

impl Job<'_> {
    pub(super) fn reads(&self) -> impl Iterator<Item = usize> {
        self.from.into_iter().chain(self.with.iter().copied())
    }
}

pub(super) fn plan<'a>(
    pipeline: &Pipeline,
    arguments: &Arguments,
    operators: &'a BTreeMap<String, Operator>,
) -> Result<Vec<Job<'a>>, PipelineError> {
    let mut variables = variables(pipeline, arguments)?;
    if let Some(name) = pipeline
        .inputs
        .keys()
        .find(|name| !arguments.inputs.contains_key(*name))
    {
        return Err(pipeline.error(
            pipeline.find(name, 0),
            format!("the input {name:?} was not given"),
        ));
    }
    let mut models: BTreeMap<_, _> = arguments.inputs.keys().cloned().zip(1..).collect();
    if models.insert("input".to_owned(), SUBJECT).is_some() {
        return Err(pipeline.error(
            None,
            "\"input\" is the model that the pipeline is run on, so no other can have that name",
        ));
    }
    let (mut jobs, mut previous) = (Vec::new(), SUBJECT);
    for (place, step) in pipeline.steps.iter().enumerate() {
        let job = job(&step.keys, &mut variables, operators, &models, previous)
            .map_err(|it| pipeline.step_error(place, it))?;
        previous = 1 + arguments.inputs.len() + place;
        if job
            .name
            .as_ref()
            .is_some_and(|name| models.insert(name.clone(), previous).is_some())
        {
            return Err(pipeline.step_error(place, "an input or an earlier step has that `name`"));
        }
        jobs.push(job);
    }
    Ok(jobs)
}

fn variables(pipeline: &Pipeline, arguments: &Arguments) -> Result<Variables, PipelineError> {
    let mut given = pipeline.variables.clone();
    for (name, value) in &arguments.variables {
        let missing = || pipeline.error(None, unknown("variable", name, pipeline.variables.keys()));
        *given.get_mut(name).ok_or_else(missing)? = value.clone();
    }
    let mut variables = Variables::new(given);
    for name in pipeline.variables.keys() {
        variables.get(name).map_err(|cause| {
            pipeline.error(
                pipeline.find(name, 0),
                format!("variable `{name}`: {cause}"),
            )
        })?;
    }
    Ok(variables)
}

fn job<'a>(
    keys: &Map<String, Value>,
    variables: &mut Variables,
    operators: &'a BTreeMap<String, Operator>,
    models: &BTreeMap<String, usize>,
    previous: usize,
) -> Result<Job<'a>, Cause> {
    let resolve = |(key, value): (&String, _)| {
        Ok((
            key.clone(),
            variables
                .resolve(value)
                .map_err(|it| format!("`{key}`: {it}"))?,
        ))
    };
    let mut keys = keys
        .iter()
        .map(resolve)
        .collect::<Result<Map<_, _>, String>>()?;
    let text = |key: &str, value: Value| match value {
        Value::String(text) => Ok(text),
        other => Err(format!("`{key}` is {other}, but must be text")),
    };
    let model = |key: &str, value| {
        let name = text(key, value)?;
        models.get(&name).copied().ok_or_else(|| {
            format!(
                "`{key}`: {}",
                unknown("input or earlier step", &name, models.keys())
            )
        })
    };
    let op = text("op", keys.remove("op").ok_or("it has no `op`")?)?;
    let (op, operator) = operators
        .get_key_value(&op)
        .ok_or_else(|| format!("`op`: {}", unknown("operator", &op, operators.keys())))?;
    let name = keys.remove("name").map(|it| text("name", it)).transpose()?;
    let from = keys
        .remove("from")
        .map(|it| model("from", it))
        .transpose()?;
    let with: Vec<_> = match keys.remove("with") {
        Some(Value::Array(names)) => names
            .into_iter()
            .map(|it| model("with", it))
            .collect::<Result<_, _>>()?,
        one => one
            .into_iter()
            .map(|it| model("with", it))
            .collect::<Result<_, _>>()?,
    };
    let each = keys.remove("each").unwrap_or(false.into());
    let each = each
        .as_bool()
        .ok_or_else(|| format!("`each` is {each}, but must be true or false"))?;
    if operator.is_source() && (from.is_some() || each) {
        return Err("it starts from nothing, so it takes no `from` or `each`".into());
    }
    if !operator.operands().contains(&with.len()) {
        let (least, most) = operator.operands().into_inner();
        let bound = if with.len() < least {
            format!("at least {least}")
        } else {
            format!("at most {most}")
        };
        return Err(format!("`with` names {} models, but must name {bound}", with.len()).into());
    }
    let mut settings = Value::Object(keys);
    // Another crate in the build can make serde_json keep keys in their first order.
    settings.sort_all_objects();
    if operator.names_materials {
        (operator.check)(&number_materials(&settings, |_, _| Ok(0))?)?
    } else {
        (operator.check)(&settings)?
    }
    let from = (!operator.is_source()).then(|| from.unwrap_or(previous));
    Ok(Job {
        op,
        name,
        operator,
        settings,
        from,
        with,
        each,
    })
}
