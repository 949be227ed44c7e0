//! Values that a world file may spell in several ways, or that serde would read too leniently.

use std::fmt;

use openacre_render::srgb;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Exactly `N` values. Serde's own arrays would drop any more without a word.
pub(super) fn exactly<'de, D, T, const N: usize>(deserializer: D) -> Result<[T; N], D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    fit(Vec::deserialize(deserializer)?)
}

pub(super) fn some_exactly<'de, D, T, const N: usize>(
    deserializer: D,
) -> Result<Option<[T; N]>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    exactly(deserializer).map(Some)
}

fn fit<T, E: de::Error, const N: usize>(values: Vec<T>) -> Result<[T; N], E> {
    let wrong = |values: Vec<T>| E::custom(format!("expected {N} numbers, found {}", values.len()));
    values.try_into().map_err(wrong)
}

fn numbers<'de, A: SeqAccess<'de>>(list: A) -> Result<Vec<f64>, A::Error> {
    Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
}

/// One number for all axes, or one for each.
pub(super) struct PerAxis<const N: usize>;

impl<const N: usize> PerAxis<N> {
    pub(super) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[f64; N], D::Error> {
        deserializer.deserialize_any(Self)
    }

    pub(super) fn read_some<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<[f64; N]>, D::Error> {
        Self::read(deserializer).map(Some)
    }

    pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [
            f64::json_schema(generator),
            { "type": "array", "items": { "type": "number" }, "minItems": N, "maxItems": N },
        ] })
    }
}

impl<'de, const N: usize> Visitor<'de> for PerAxis<N> {
    type Value = [f64; N];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a number, or {N} numbers")
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok([value as f64; N])
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok([value as f64; N])
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok([value; N])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        fit(numbers(list)?)
    }
}

/// Three or four linear numbers, or sRGB as a colour picker writes it.
pub(super) struct Color;

impl Color {
    pub(super) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[f32; 4], D::Error> {
        deserializer.deserialize_any(Self)
    }

    pub(super) fn schema(_: &mut SchemaGenerator) -> Schema {
        let part = json_schema!({ "type": "number", "minimum": 0, "maximum": 1 });
        json_schema!({ "anyOf": [
            { "type": "string", "pattern": "^#([0-9a-fA-F]{2}){3,4}$" },
            { "type": "array", "items": part, "minItems": 3, "maxItems": 4 },
        ] })
    }
}

impl<'de> Visitor<'de> for Color {
    type Value = [f32; 4];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a colour such as \"#6a8f3c\", or 3 or 4 numbers from 0 to 1")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let digits = text
            .strip_prefix('#')
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let number =
            digits.and_then(|digits| Some((digits.len(), u32::from_str_radix(digits, 16).ok()?)));
        let [red, green, blue, alpha] = match number {
            Some((6, rgb)) => (rgb << 8 | 0xff).to_be_bytes(),
            Some((8, rgba)) => rgba.to_be_bytes(),
            _ => return Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        };
        let [red, green, blue] = [red, green, blue].map(srgb::linear_from_byte);
        Ok([red, green, blue, f32::from(alpha) / 255.0])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        match numbers(list)?[..] {
            [red, green, blue] => Ok([red, green, blue, 1.0].map(|part| part as f32)),
            [red, green, blue, alpha] => Ok([red, green, blue, alpha].map(|part| part as f32)),
            ref parts => Err(de::Error::invalid_length(parts.len(), &self)),
        }
    }
}

/// A TOML table as JSON. Dates become strings; JSON has no place for `nan` and `inf`.
pub(super) fn properties<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Map<String, Value>, D::Error> {
    json_object(toml::Table::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn json_object(table: toml::Table) -> Result<Map<String, Value>, String> {
    let entry = |(key, value)| match json_value(value) {
        Ok(value) => Ok((key, value)),
        Err(cause) => Err(format!("{key}: {cause}")),
    };
    table.into_iter().map(entry).collect()
}

fn json_value(value: toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(number) => return Err(format!("{number} is not a finite number")),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items
            .into_iter()
            .map(json_value)
            .collect::<Result<_, _>>()?,
        toml::Value::Table(table) => json_object(table)?.into(),
    })
}
