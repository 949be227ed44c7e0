//! An operator as a pipeline sees it: a function, and the shape of its settings.

use std::ops::RangeInclusive;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Cause, Model};
use crate::Mesh;
use crate::hierarchy::once_per_mesh;

type Run = dyn Fn(&mut Model, &[&Model], &Value) -> Result<Value, Cause> + Send + Sync;

/// What a step can do. Its settings are the step's keys, other than `op`, `name`, `from`, `with`
/// and `each`. Results are cached, so the same settings and models must give the same result.
///
/// ```
/// use openacre_ops::pipeline::{Operator, Runner};
///
/// /// Rounds positions to a grid.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Snap {
///     step: f64,
/// }
///
/// let snap = Operator::new(|model, _, Snap { step }| {
///     for at in model.mesh.positions_mut().as_flattened_mut() {
///         *at = (*at / step).round() * step;
///     }
///     Ok(())
/// });
/// Runner::default().register("snap", snap);
/// ```
pub struct Operator {
    pub(super) run: Box<Run>,
    pub(super) check: fn(&Value) -> Result<(), Cause>,
    schema: fn() -> Value,
    is_source: bool,
    uses_selection: bool,
    operands: RangeInclusive<usize>,
    /// Its `material` or `materials` may be names, which become numbers before it runs.
    pub(super) names_materials: bool,
}

impl Operator {
    /// One that changes a model. It is also given the models that the step names in `with`, and
    /// returns a report.
    pub fn new<S: DeserializeOwned + JsonSchema, R: Serialize>(
        run: impl Fn(&mut Model, &[&Model], S) -> Result<R, Cause> + Send + Sync + 'static,
    ) -> Self {
        Self {
            run: Box::new(move |model, operands, keys| {
                Ok(serde_json::to_value(run(
                    model,
                    operands,
                    settings(keys)?,
                )?)?)
            }),
            check: |keys| settings::<S>(keys).map(drop),
            schema: || {
                let flat = SchemaSettings::default().with(|it| it.inline_subschemas = true);
                flat.into_generator().into_root_schema_for::<S>().to_value()
            },
            is_source: false,
            uses_selection: false,
            operands: 0..=0,
            names_materials: false,
        }
    }

    /// One that makes a mesh from its settings alone.
    pub fn source<S: DeserializeOwned + JsonSchema, E: Into<Cause>>(
        make: impl Fn(&S) -> Result<Mesh, E> + Send + Sync + 'static,
    ) -> Self {
        let run = move |model: &mut Model, _: &[&Model], settings: S| {
            model.set_mesh(make(&settings).map_err(Into::into)?);
            (model.materials, model.images, model.hierarchy) = Default::default();
            Ok(())
        };
        Self {
            is_source: true,
            ..Self::new(run)
        }
    }

    /// Sets how many models `with` may name. Default none.
    #[must_use]
    pub fn with_operands(self, operands: RangeInclusive<usize>) -> Self {
        Self { operands, ..self }
    }

    /// Says that it heeds the model's selection.
    #[must_use]
    pub fn on_selection(self) -> Self {
        Self {
            uses_selection: true,
            ..self
        }
    }

    /// Says that it treats a surface the same wherever that lies. A mesh that several nodes show is
    /// then worked on once, in the largest of them, and they go on sharing it.
    #[must_use]
    pub fn once_per_mesh(self) -> Self {
        let run = self.run;
        Self {
            run: Box::new(move |model, operands, keys| {
                once_per_mesh(model, |model| run(model, operands, keys))
            }),
            ..self
        }
    }

    pub(super) fn naming_materials(self) -> Self {
        Self {
            names_materials: true,
            ..self
        }
    }

    /// The JSON Schema of its settings, with their doc comments as descriptions.
    pub fn schema(&self) -> Value {
        (self.schema)()
    }

    /// Whether it starts from nothing.
    pub fn is_source(&self) -> bool {
        self.is_source
    }

    /// Whether it heeds the model's selection.
    pub fn uses_selection(&self) -> bool {
        self.uses_selection
    }

    /// How many models `with` may name.
    pub fn operands(&self) -> RangeInclusive<usize> {
        self.operands.clone()
    }
}

fn settings<S: DeserializeOwned>(keys: &Value) -> Result<S, Cause> {
    serde_path_to_error::deserialize(keys).map_err(|error| {
        let cause = error.inner().to_string();
        match error.path().iter().next() {
            Some(_) if !cause.starts_with("unknown field") => {
                format!("`{}`: {cause}", error.path()).into()
            }
            _ => cause.into(),
        }
    })
}

/// The settings with each material's name replaced by the number that `number_of` gives it.
pub(super) fn number_materials(
    settings: &Value,
    mut number_of: impl FnMut(&str, &str) -> Result<u32, Cause>,
) -> Result<Value, Cause> {
    let mut settings = settings.clone();
    for key in ["material", "materials"] {
        let values = match settings.get_mut(key) {
            Some(Value::Array(items)) => &mut items[..],
            one => one.map_or(&mut [][..], std::slice::from_mut),
        };
        for value in values {
            if let Value::String(name) = value {
                *value = number_of(key, name)?.into();
            }
        }
    }
    Ok(settings)
}

impl std::fmt::Debug for Operator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Operator")
            .field(&self.schema()["title"])
            .finish()
    }
}
