//! Fields that JSON spells in a way of its own.

/// Whole numbers. Some engines' JSON has only floats, so `7.0` and `"7"` are taken for 7.
pub(crate) mod whole {
    use std::fmt;

    use serde::{Deserialize, Deserializer, de};

    struct Whole(u64);

    struct AnySpelling;

    impl de::Visitor<'_> for AnySpelling {
        type Value = u64;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a whole number, 0 or more")
        }

        fn visit_u64<E: de::Error>(self, value: u64) -> Result<u64, E> {
            Ok(value)
        }

        fn visit_f64<E: de::Error>(self, value: f64) -> Result<u64, E> {
            let is_whole = value as u64 as f64 == value;
            is_whole
                .then_some(value as u64)
                .ok_or_else(|| E::invalid_value(de::Unexpected::Float(value), &self))
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
            text.parse()
                .map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
        }
    }

    impl<'de> Deserialize<'de> for Whole {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            required(deserializer).map(Self)
        }
    }

    pub(crate) fn required<'de, D: Deserializer<'de>, T: TryFrom<u64>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        let value = deserializer.deserialize_any(AnySpelling)?;
        value
            .try_into()
            .map_err(|_| de::Error::custom(format!("{value} is too large")))
    }

    pub(crate) fn signed<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<i32>, D::Error> {
        let whole = |value: f64| {
            if f64::from(value as i32) == value {
                Ok(value as i32)
            } else {
                Err(de::Error::custom(format!(
                    "{value} is not a whole number of 32 bits"
                )))
            }
        };
        Option::deserialize(deserializer)?.map(whole).transpose()
    }

    pub(crate) fn optional<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<u64>, D::Error> {
        Ok(Option::<Whole>::deserialize(deserializer)?.map(|whole| whole.0))
    }
}

/// Optional bytes, as base64.
pub(crate) mod data {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use openacre_worldpart::Blob;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(
        data: &Option<Blob>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let text = data.as_deref().map(|bytes| BASE64_STANDARD.encode(bytes));
        text.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Blob>, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?;
        let bytes = text.map(|text| BASE64_STANDARD.decode(text)).transpose();
        Ok(bytes.map_err(de::Error::custom)?.map(Blob::from))
    }
}

/// A set of channels: a list of names or numbers, left out for all.
pub(crate) mod channels {
    use openacre_worldpart::{Channel, Channels};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(
        set: &Channels,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        if *set == Channels::ALL {
            serializer.serialize_none()
        } else {
            serializer.collect_seq(set.iter().map(|it| it.to_string()))
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Channels, D::Error> {
        let Some(list) = Option::<Vec<serde_json::Value>>::deserialize(deserializer)? else {
            return Ok(Channels::ALL);
        };
        let channel = |value: &serde_json::Value| match (value.as_str(), value.as_f64()) {
            (Some(name), _) => name.parse::<Channel>(),
            (_, Some(number)) => number.to_string().parse(),
            _ => value.to_string().parse(),
        };
        let set: Result<_, _> = list.iter().map(channel).collect();
        set.map_err(de::Error::custom)
    }
}
