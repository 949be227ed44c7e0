//! A pipeline as its file gives it, and where in that file each step is.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use openacre_files as files;
use openacre_mesh_core::formats;
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::{Arguments, Cause, Model, PipelineError};

const VERSION: f64 = 1.0;
const MAX_BYTES: usize = 4 << 20;
const MAX_STEPS: usize = 10_000;

/// The steps, variables and inputs of a pipeline. A [`Runner`](super::Runner) runs it.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    file: Option<PathBuf>,
    text: String,
    pub(super) variables: Map<String, Value>,
    /// Each with its default file; an empty path means that the caller must give it.
    pub(super) inputs: BTreeMap<String, String>,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    /// Where it starts in the text.
    offset: usize,
    pub(super) keys: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<S> {
    version: Option<f64>,
    #[serde(default)]
    variables: Map<String, Value>,
    #[serde(default)]
    inputs: BTreeMap<String, String>,
    #[serde(default = "Vec::new", alias = "steps")]
    step: Vec<S>,
}

impl Pipeline {
    /// Reads a file of at most 4 MiB, in any usual text encoding.
    ///
    /// # Errors
    /// If it cannot be read, and as [`Self::parse`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, PipelineError> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = files::open_ordinary(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        let file = Some(path.to_owned());
        read.map_err(|cause| {
            Self {
                file,
                ..Self::default()
            }
            .error(None, format!("cannot read the file: {cause}"))
        })?;
        Self::parse(&files::decode_text(&bytes), path)
    }

    /// Parses JSON if the text starts with `{` or the path ends in `.json`, and otherwise TOML. Errors call it `path`, and its
    /// inputs' paths start from there.
    ///
    /// # Errors
    /// If it is past 4 MiB, or is not a pipeline. Operators and their settings are checked when it is
    /// run.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, PipelineError> {
        let text = text.trim_start_matches('\u{feff}');
        let mut pipeline = Self {
            file: Some(path.as_ref().to_owned()),
            ..Self::default()
        };
        if text.len() > MAX_BYTES {
            return Err(pipeline.error(None, "it is larger than the limit of 4 MiB"));
        }
        pipeline.text = text.to_owned();
        let extension = path.as_ref().extension().unwrap_or_default();
        if text.trim_start().starts_with('{') || extension.eq_ignore_ascii_case("json") {
            let document: Document<&RawValue> =
                serde_json::from_str(text).map_err(|cause| PipelineError {
                    line: Some(cause.line() as u64),
                    ..pipeline.error(None, cause)
                })?;
            pipeline.fill(document, |raw| {
                (
                    raw.get().as_ptr().addr() - text.as_ptr().addr(),
                    serde_json::from_str(raw.get()).unwrap_or_default(),
                )
            })
        } else {
            let document: Document<toml::Spanned<Value>> =
                toml::from_str(text).map_err(|cause| {
                    let offset = cause.span().map(|span| span.start);
                    let line = offset
                        .and_then(|at| text.lines().nth(pipeline.line_at(at) - 1))
                        .unwrap_or_default();
                    pipeline.error(
                        offset,
                        format!(
                            "{}, at `{:.80}`",
                            cause.message(),
                            line.trim().replace('\r', " ")
                        ),
                    )
                })?;
            pipeline.fill(document, |step| (step.span().start, step.into_inner()))
        }
    }

    /// A pipeline of these steps, each an object with the keys that a file's step has.
    ///
    /// # Errors
    /// If a step is malformed.
    pub fn of_steps(steps: impl IntoIterator<Item = Value>) -> Result<Self, PipelineError> {
        let step = steps.into_iter().collect();
        let document = Document {
            version: None,
            variables: Map::new(),
            inputs: BTreeMap::new(),
            step,
        };
        Self::default().fill(document, |step| (0, step))
    }

    fn fill<S>(
        mut self,
        document: Document<S>,
        open: impl Fn(S) -> (usize, Value),
    ) -> Result<Self, PipelineError> {
        if let Some(version) = document.version.filter(|&it| it != VERSION) {
            return Err(self.error(
                self.find("version", 0),
                format!("it has version {version}, but this release reads version {VERSION}"),
            ));
        }
        if !(1..=MAX_STEPS).contains(&document.step.len()) {
            return Err(self.error(
                None,
                format!(
                    "it has {} steps, but must have 1 to {MAX_STEPS}",
                    document.step.len()
                ),
            ));
        }
        for (offset, step) in document.step.into_iter().map(open) {
            let Value::Object(keys) = step else {
                return Err(self.error(Some(offset), format!("a step must be a table, not {step}")));
            };
            self.steps.push(Step { offset, keys });
        }
        (self.variables, self.inputs) = (document.variables, document.inputs);
        Ok(self)
    }

    /// The names of its inputs.
    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        self.inputs.keys().map(String::as_str)
    }

    /// Reads the default file of each input that `arguments` lacks. Returns the readers' warnings.
    ///
    /// # Errors
    /// If a file cannot be read as a model.
    pub fn read_inputs(&self, arguments: &mut Arguments) -> Result<Vec<String>, PipelineError> {
        self.read_inputs_with(arguments, &formats::Settings::default())
    }

    /// As [`Self::read_inputs`], with the folders that side files may come from. The pipeline's own
    /// folder is always one.
    ///
    /// # Errors
    /// If a file cannot be read as a model.
    pub fn read_inputs_with(
        &self,
        arguments: &mut Arguments,
        settings: &formats::Settings,
    ) -> Result<Vec<String>, PipelineError> {
        let folder = self
            .file
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        let (mut settings, mut warnings) = (settings.clone(), Vec::new());
        settings.asset_folders.push(folder.to_owned());
        for (name, file) in &self.inputs {
            if !file.is_empty() && !arguments.inputs.contains_key(name) {
                let failed = |cause: Cause| {
                    self.error(self.find(name, 0), format!("input {name:?}: {cause}"))
                };
                let path = files::portable_path(file).map_err(|it| failed(it.into()))?;
                let mut model = Model::read_with(folder.join(path), &settings)
                    .map_err(|it| failed(it.into()))?;
                warnings.append(&mut model.warnings);
                arguments.inputs.insert(name.clone(), Arc::new(model));
            }
        }
        Ok(warnings)
    }

    pub(super) fn error(&self, offset: Option<usize>, cause: impl Into<Cause>) -> PipelineError {
        let line = offset
            .filter(|_| !self.text.is_empty())
            .map(|at| self.line_at(at) as u64);
        PipelineError {
            file: self.file.clone(),
            line,
            step: None,
            cause: cause.into(),
        }
    }

    /// On the line of the first key that the cause names in backquotes, if the step has it.
    pub(super) fn step_error(&self, place: usize, cause: impl Into<Cause>) -> PipelineError {
        let (Step { offset, keys }, cause) = (&self.steps[place], cause.into());
        let message = cause.to_string();
        let key = message
            .split(['`', '[', '.'])
            .find(|word| keys.contains_key(*word));
        let text = |key: &str| keys.get(key).and_then(Value::as_str);
        let name = text("name")
            .map(|name| format!(" {name:?}"))
            .unwrap_or_default();
        let op = text("op").map(|op| format!(" ({op})")).unwrap_or_default();
        PipelineError {
            step: Some(format!("step {}{name}{op}", place + 1)),
            ..self.error(
                key.and_then(|key| self.find(key, *offset))
                    .or(Some(*offset)),
                cause,
            )
        }
    }

    /// Where a key is next given a value.
    pub(super) fn find(&self, key: &str, from: usize) -> Option<usize> {
        let is_key = |&at: &usize| {
            let (before, after) = (&self.text[..at], &self.text[at + key.len()..]);
            !before.ends_with(|it: char| it.is_alphanumeric() || it == '_')
                && after
                    .trim_start_matches(['"', ' ', '\t'])
                    .starts_with(['=', ':'])
        };
        self.text
            .get(from..)?
            .match_indices(key)
            .map(|(at, _)| from + at)
            .find(is_key)
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self
            .text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count()
    }
}
