//! The JSON form: one object a line, with its type in `type`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::DecodeError;

pub(crate) fn write(name: &str, body: &impl Serialize, into: &mut Vec<u8>) {
    #[derive(Serialize)]
    struct Typed<'a> {
        r#type: &'a str,
        #[serde(flatten)]
        fields: Value,
    }

    // Absent fields are left out here, so that no field needs an attribute for it.
    let mut fields = serde_json::to_value(body).expect("messages are plain data");
    drop_nulls(&mut fields);
    serde_json::to_writer(
        &mut *into,
        &Typed {
            r#type: name,
            fields,
        },
    )
    .expect("a vector takes any write");
    into.push(b'\n');
}

/// Adds the field `data` to the last line, all but its base64. Returns where that belongs.
#[cfg(feature = "socket")]
pub(crate) fn leave_gap_for_data(lines: &mut Vec<u8>) -> usize {
    lines.truncate(lines.len() - "}\n".len());
    lines.extend_from_slice(b",\"data\":\"");
    let gap = lines.len();
    lines.extend_from_slice(b"\"}\n");
    gap
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, value| {
            drop_nulls(value);
            !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub(crate) fn kind(line: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(borrow)]
        r#type: Cow<'a, str>,
    }

    let typed = if line.starts_with(b"{") {
        serde_json::from_slice::<Typed<'_>>(line).map_err(|cause| cause.to_string())
    } else {
        Err("it does not start with `{`".into())
    };
    typed.map(|typed| typed.r#type).map_err(|cause| {
        DecodeError::BadMessage(format!(
            "a line must be one JSON object with a type: {cause}"
        ))
    })
}

pub(crate) fn read<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(line))
        .map_err(|cause| cause.to_string())
}
