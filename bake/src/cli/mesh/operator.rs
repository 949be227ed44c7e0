//! A subcommand for each operator, with flags made from the schema of its settings.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand, value_parser};
use openacre_ops::pipeline::{Arguments, Model, Operator, Pipeline, Runner};
use serde_json::{Map, Value};

use super::Outcome;
use super::run::{Delivery, assignment, loose_value, read_model};

/// A setting that is given as a word before the files.
const LEADING: &str = "operation";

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

fn settings_of(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn is_of_type(setting: &Value, name: &str) -> bool {
    setting["type"] == name
        || setting["type"]
            .as_array()
            .is_some_and(|types| types.contains(&name.into()))
}

fn description(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .replace('\n', " ")
        .trim_end_matches('.')
        .to_owned()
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
        command = command
            .arg(file("INPUT", "The model to read"))
            .arg(each.help("Work on each connected part by itself"));
    }
    if *operator.operands().start() > 0 {
        command = command.arg(file("WITH", "The other models").num_args(1..));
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
}

fn flag(key: &str, setting: &Value) -> Arg {
    let mut flag = Arg::new(key.to_owned())
        .help(description(setting))
        .allow_hyphen_values(true);
    let variants = setting["oneOf"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|variant| &variant["const"]);
    let words = variants.chain(setting["enum"].as_array().into_iter().flatten());
    let words: Vec<_> = words.filter_map(Value::as_str).map(str::to_owned).collect();
    let value_name = match setting["minItems"].as_u64() {
        _ if !words.is_empty() || is_of_type(setting, "string") || key == "material" => {
            "NAME".to_owned()
        }
        Some(count) => vec!["N"; count as usize].join(","),
        None if is_of_type(setting, "array") => "JSON".to_owned(),
        None => "N".to_owned(),
    };
    if !words.is_empty() {
        flag = flag.value_parser(words);
    }
    if key == LEADING {
        return flag.value_name("OPERATION");
    }
    flag = flag.long(key.replace('_', "-")).value_name(value_name);
    if is_of_type(setting, "boolean") {
        flag = flag
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true");
        flag = flag
            .value_parser(["true", "false"])
            .value_name("true|false")
            .hide_possible_values(true);
    }
    flag
}

/// One number stands for all of a list of a fixed length, as in `--scale 2`.
fn value_of(text: &str, setting: &Value) -> Value {
    match (loose_value(text), setting["minItems"].as_u64()) {
        _ if is_of_type(setting, "string") => text.into(),
        (number @ Value::Number(_), Some(count)) => vec![number; count as usize].into(),
        (Value::String(_), _) if is_of_type(setting, "array") => {
            text.split(',').map(loose_value).collect()
        }
        (number @ Value::Number(_), None) if is_of_type(setting, "array") => vec![number].into(),
        (value, _) => value,
    }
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

pub(super) fn run(Call { name, matches }: Call) -> Outcome {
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
        steps.push(step("split", []));
        keys.push(("each".to_owned(), true.into()));
    }
    let mut model = files("INPUT")
        .next()
        .map_or(Ok(Model::default()), |file| read_model(file))?;
    let mut names = Vec::new();
    for (file, number) in files("WITH").zip(1..) {
        names.push(format!("model {number}"));
        arguments
            .inputs
            .insert(format!("model {number}"), Arc::new(read_model(file)?));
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
        super::warn(&["the selection is empty".to_owned()])?;
    }
    delivery.deliver(&model, &reports)
}
