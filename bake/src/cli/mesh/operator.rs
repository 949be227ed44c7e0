//! A subcommand for each operator, with flags made from the schema of its settings.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand, value_parser};
use openacre_mesh_core::formats;
use openacre_ops::pipeline::{Arguments, Model, Operator, Pipeline, Runner};
use serde_json::{Map, Value};

use super::Outcome;
use super::run::{Delivery, read_model};
use crate::cli::flags::{LEADING, assignment, description, flag, settings_of, value_of};

/// One operator, with its arguments.
pub(super) struct Call {
    name: String,
    matches: ArgMatches,
}

impl FromArgMatches for Call {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, matches) = matches
            .subcommand()
            .ok_or_else(|| clap::Error::new(clap::error::ErrorKind::MissingSubcommand))?;
        Ok(Self {
            name: name.to_owned(),
            matches: matches.clone(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|call| *self = call)
    }
}

impl Subcommand for Call {
    fn augment_subcommands(command: Command) -> Command {
        let runner = Runner::with_cache_limit(0);
        // A selection lasts only within a run, so it is a flag of the others.
        let operators = runner.operators().filter(|(name, _)| *name != "select");
        command.subcommands(operators.map(|(name, operator)| subcommand(name, operator)))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Runner::with_cache_limit(0)
            .operators()
            .any(|(known, _)| known == name)
    }
}

fn subcommand(name: &str, operator: &Operator) -> Command {
    let schema = operator.schema();
    let flags = settings_of(&schema).map(|(key, setting)| {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|keys| keys.contains(&key.as_str().into()));
        flag(key, setting).required(is_required || key == LEADING)
    });
    let mut command = Command::new(name.to_owned()).args(flags);
    let file = |id: &'static str, help: &'static str| {
        Arg::new(id)
            .help(help)
            .required(true)
            .value_parser(value_parser!(PathBuf))
    };
    if !operator.is_source() {
        let each = Arg::new("each").long("each").action(ArgAction::SetTrue);
        command =
            command
                .arg(file("INPUT", "The model to read"))
                .arg(each.help(
                    "Work on each connected part by itself, or on each piece of a file of pieces",
                ));
    }
    if *operator.operands().end() > 0 {
        let with = file("WITH", "The other models, or an image for `displace`").num_args(1..);
        command = command.arg(with.required(*operator.operands().start() > 0));
    }
    if operator.uses_selection() {
        let select = Arg::new("select")
            .long("select")
            .value_name("KEY=VALUE")
            .value_parser(assignment);
        let help = "Work only on some triangles, by groups, materials, box, sphere, facing, max_angle, \
                    spread_angle, grow or invert; as in --select facing=0,1,0";
        command = command.arg(select.action(ArgAction::Append).help(help));
    }
    <Delivery as clap::Args>::augment_args(command)
        .about(description(&schema))
        .long_about(None)
        .after_help(super::examples::of(name))
}

fn step(op: &str, keys: impl IntoIterator<Item = (String, Value)>) -> Value {
    // What was typed is never arithmetic.
    let literal = |(key, value): (String, Value)| match value {
        Value::String(text) if text.starts_with('=') => (key, format!("={text}").into()),
        _ => (key, value),
    };
    keys.into_iter()
        .map(literal)
        .chain([("op".to_owned(), op.into())])
        .collect::<Map<_, _>>()
        .into()
}

pub(super) fn run(Call { name, matches }: Call, settings: &formats::Settings) -> Outcome {
    let (delivery, mut runner) = (
        Delivery::from_arg_matches(&matches)?,
        Runner::with_cache_limit(0),
    );
    delivery.check()?;
    let schema = |wanted: &str| {
        runner
            .operators()
            .find(|(name, _)| *name == wanted)
            .map(|(_, it)| it.schema())
            .unwrap_or_default()
    };
    let given = |(key, setting): (&String, _)| {
        Some((
            key.clone(),
            value_of(matches.get_one::<String>(key)?, setting),
        ))
    };
    let mut keys: Vec<_> = settings_of(&schema(&name)).filter_map(given).collect();
    let files = |id| {
        matches
            .try_get_many::<PathBuf>(id)
            .ok()
            .flatten()
            .into_iter()
            .flatten()
    };

    let subject = files("INPUT").next().map(PathBuf::as_path);
    let mut model = subject.map_or(Ok(Model::default()), |file| read_model(file, settings))?;
    let (mut steps, mut arguments) = (Vec::new(), Arguments::default());
    if let Ok(Some(tests)) = matches.try_get_many::<(String, String)>("select") {
        let (schema, tests) = (
            schema("select"),
            tests.map(|(key, text)| (key.replace('-', "_"), text)),
        );
        steps.push(step(
            "select",
            tests.map(|(key, text)| (key.clone(), value_of(text, &schema["properties"][key]))),
        ));
    }
    if matches!(matches.try_get_one("each"), Ok(Some(true))) {
        if !steps.is_empty() {
            return Err("--each and --select cannot be given together".into());
        }
        let by = if model.has_pieces_as_nodes() {
            "node"
        } else {
            "connection"
        };
        steps.push(step("split", [("by".to_owned(), by.into())]));
        keys.push(("each".to_owned(), true.into()));
    }
    let mut names = Vec::new();
    for (file, number) in files("WITH").zip(1..) {
        names.push(format!("model {number}"));
        arguments.inputs.insert(
            format!("model {number}"),
            Arc::new(read_model(file, settings)?),
        );
    }
    keys.push(("with".to_owned(), names.into()));
    steps.push(step(&name, keys));

    let reports = runner
        .run(&Pipeline::of_steps(steps)?, &mut model, &arguments)
        .map_err(|error| {
            let files: Vec<_> = files("INPUT")
                .chain(files("WITH"))
                .map(|file| file.display().to_string())
                .collect();
            format!(
                "{}: {}",
                if files.is_empty() {
                    name.clone()
                } else {
                    files.join(" with ")
                },
                error.cause
            )
        })?;
    if reports
        .first()
        .is_some_and(|first| first.op == "select" && first.report["triangles"] == 0)
    {
        super::warn(&["the selection is empty".to_owned()]);
    }
    delivery.deliver(&model, subject, &reports)
}
