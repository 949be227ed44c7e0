//! Ranges with soft edges.

/// A range of values. As a rule it holds fully from `min` to `max`, and fades out over `soft` beyond
/// each. In a file it is one number, `[min, max]` or `[min, max, soft]`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Band {
    /// The lowest value.
    pub min: f64,
    /// The highest value.
    pub max: f64,
    /// The width of each soft edge.
    pub soft: f64,
}

impl Band {
    /// With hard edges.
    pub fn new(min: f64, max: f64) -> Self {
        Self {
            min,
            max,
            soft: 0.0,
        }
    }

    /// With soft edges of this width.
    #[must_use]
    pub fn soft(self, soft: f64) -> Self {
        Self { soft, ..self }
    }

    #[inline]
    pub(super) fn weight(&self, value: f64) -> f64 {
        fade((self.min - value).max(value - self.max), self.soft)
    }

    /// For degrees round a circle, clockwise from `min` to `max`.
    pub(super) fn weight_round(&self, degrees: f64) -> f64 {
        let width = if self.min <= self.max {
            self.max - self.min
        } else {
            self.max - self.min + 360.0
        };
        let past_start = (degrees - self.min).rem_euclid(360.0);
        fade((past_start - width).min(360.0 - past_start), self.soft)
    }
}

/// 1 up to an `excess` of 0, falling smoothly to 0 at `width`.
#[inline]
pub(super) fn fade(excess: f64, width: f64) -> f64 {
    if excess <= 0.0 {
        return 1.0;
    }
    let left = (1.0 - excess / width).max(0.0);
    left * left * (3.0 - 2.0 * left)
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Band {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::{self, value::SeqAccessDeserializer};
        struct Numbers;
        impl<'de> de::Visitor<'de> for Numbers {
            type Value = Band;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a number, [min, max] or [min, max, soft]")
            }

            fn visit_i64<E: de::Error>(self, value: i64) -> Result<Band, E> {
                self.visit_f64(value as f64)
            }

            fn visit_u64<E: de::Error>(self, value: u64) -> Result<Band, E> {
                self.visit_f64(value as f64)
            }

            fn visit_f64<E>(self, value: f64) -> Result<Band, E> {
                Ok(Band::new(value, value))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Band, A::Error> {
                let numbers: Vec<f64> =
                    de::Deserialize::deserialize(SeqAccessDeserializer::new(list))?;
                match numbers[..] {
                    [min, max] => Ok(Band::new(min, max)),
                    [min, max, soft] => Ok(Band { min, max, soft }),
                    _ => Err(de::Error::invalid_length(numbers.len(), &self)),
                }
            }
        }
        deserializer.deserialize_any(Numbers)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Band {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Band".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [
            { "type": "number" },
            { "type": "array", "items": { "type": "number" }, "minItems": 2, "maxItems": 3 },
        ] })
    }
}
