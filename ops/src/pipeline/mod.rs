//! Pipelines: chains of operators written in TOML or JSON, with variables, named inputs, undo and a
//! cache.
//!
//! ```
//! use openacre_ops::pipeline::{Arguments, Model, Pipeline, Runner};
//!
//! let text = r#"
//!     [variables]
//!     width = 2
//!
//!     [[step]]
//!     name = "door"
//!     op = "box"
//!     size = [1, 2, 1]
//!
//!     [[step]]
//!     op = "box"
//!     size = ["= width", 4, 0.5]
//!
//!     [[step]]
//!     op = "boolean"
//!     with = "door"
//! "#;
//! let (pipeline, mut runner) = (Pipeline::parse(text, "wall.toml")?, Runner::default());
//! let (mut model, mut arguments) = (Model::default(), Arguments::default());
//! runner.run(&pipeline, &mut model, &arguments)?;
//! assert!((model.mesh.volume() - 3.0).abs() < 1e-9);
//!
//! arguments.variables.insert("width".into(), 3.into());
//! let steps = runner.run(&pipeline, &mut model, &arguments)?;
//! assert_eq!(steps.iter().filter(|step| step.ran).count(), 2, "the door came from the cache");
//! # Ok::<(), openacre_ops::pipeline::PipelineError>(())
//! ```

mod cache;
mod document;
mod error;
mod expression;
mod images;
mod model;
mod operator;
mod plan;
mod runner;
mod standard;

pub use document::Pipeline;
pub use error::{Cause, PipelineError};
pub use operator::Operator;
pub use runner::{Arguments, Runner, StepReport};

pub use crate::Model;
