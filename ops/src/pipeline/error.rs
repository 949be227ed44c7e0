//! Why a pipeline could not be read or run.

use std::fmt;
use std::path::PathBuf;

/// Any error of an operator, ours or a user's.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Reads as: ``sofa.toml:14: step 3 "arm" (bevel): `width` is -1, but must be above 0``.
#[derive(Debug)]
#[non_exhaustive]
pub struct PipelineError {
    /// The pipeline's file, if it came from one.
    pub file: Option<PathBuf>,
    /// Counted from 1.
    pub line: Option<u64>,
    /// The step's number from 1, its name and its operator.
    pub step: Option<String>,
    /// What went wrong.
    pub cause: Cause,
}

impl fmt::Display for PipelineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        openacre_mesh_core::write_error_location(f, self.file.as_deref(), self.line)?;
        if let Some(step) = &self.step {
            write!(f, "{step}: ")?;
        }
        write!(f, "{}", self.cause)
    }
}

impl std::error::Error for PipelineError {}

/// "There is no `kind` called `name`", with those that there are.
pub(super) fn unknown<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a String>,
) -> String {
    let known: Vec<_> = known.into_iter().take(60).map(String::as_str).collect();
    if known.is_empty() {
        format!("there is no {kind} {name:?}, or any other")
    } else {
        format!(
            "there is no {kind} {name:?}; there are {}",
            known.join(", ")
        )
    }
}
