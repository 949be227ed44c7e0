//! Flags that are made from the JSON Schema of some settings, and the values typed for them.

use clap::Arg;
use serde_json::Value;

/// A setting that is given as a word before the files.
pub(super) const LEADING: &str = "operation";

pub(super) fn settings_of(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn is_of_type(setting: &Value, name: &str) -> bool {
    setting["type"] == name
        || setting["type"]
            .as_array()
            .is_some_and(|types| types.contains(&name.into()))
}

pub(super) fn description(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .replace('\n', " ")
        .trim_end_matches('.')
        .to_owned()
}

pub(super) fn flag(key: &str, setting: &Value) -> Arg {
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
pub(super) fn value_of(text: &str, setting: &Value) -> Value {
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

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, = and a value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// JSON, with no need for quotes round text or for brackets round a list.
pub(super) fn loose_value(text: &str) -> Value {
    let as_number = || serde_json::Number::from_f64(text.trim().parse().ok()?).map(Value::from);
    serde_json::from_str(text)
        .ok()
        .or_else(as_number)
        .unwrap_or_else(|| {
            let items: Vec<_> = text
                .split(',')
                .filter(|it| it.len() < text.len())
                .map(loose_value)
                .collect();
            let as_list = serde_json::from_str(&format!("[{text}]"))
                .ok()
                .filter(|_| !text.is_empty());
            as_list.unwrap_or_else(|| {
                if !items.is_empty() && items.iter().all(Value::is_number) {
                    items.into()
                } else {
                    text.into()
                }
            })
        })
}
