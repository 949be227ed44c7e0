//! Fields that the two forms spell differently.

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
        let value = match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(AnySpelling)?,
            false => u64::deserialize(deserializer)?,
        };
        value
            .try_into()
            .map_err(|_| de::Error::custom(format!("{value} is too large")))
    }

    pub(crate) fn signed<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<i32>, D::Error> {
        if !deserializer.is_human_readable() {
            return Option::deserialize(deserializer);
        }
        let whole = |value: f64| match f64::from(value as i32) == value {
            true => Ok(value as i32),
            false => Err(de::Error::custom(format!(
                "{value} is not a whole number of 32 bits"
            ))),
        };
        Option::deserialize(deserializer)?.map(whole).transpose()
    }

    pub(crate) fn optional<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<u64>, D::Error> {
        Ok(Option::<Whole>::deserialize(deserializer)?.map(|whole| whole.0))
    }
}

/// Optional bytes: base64 in JSON, and as they are in the binary form.
pub(crate) mod data {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use openacre_worldpart::Blob;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    struct Bytes<'a>(&'a [u8]);

    impl Serialize for Bytes<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            match serializer.is_human_readable() {
                true => serializer.serialize_str(&BASE64_STANDARD.encode(self.0)),
                false => serializer.serialize_bytes(self.0),
            }
        }
    }

    pub(crate) fn serialize<S: Serializer>(
        data: &Option<Blob>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        data.as_deref().map(Bytes).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Blob>, D::Error> {
        let bytes = if deserializer.is_human_readable() {
            let text = Option::<String>::deserialize(deserializer)?;
            text.map(|text| BASE64_STANDARD.decode(text))
                .transpose()
                .map_err(de::Error::custom)?
        } else {
            Option::<&[u8]>::deserialize(deserializer)?.map(<[u8]>::to_vec)
        };
        Ok(bytes.map(Blob::from))
    }
}

/// A set of channels: a list of names or numbers in JSON, left out for all; bits in the binary form.
pub(crate) mod channels {
    use openacre_worldpart::{Channel, Channels};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(
        set: &Channels,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true if *set == Channels::ALL => serializer.serialize_none(),
            true => serializer.collect_seq(set.iter().map(|it| it.to_string())),
            false => set.serialize(serializer),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Channels, D::Error> {
        if !deserializer.is_human_readable() {
            return Channels::deserialize(deserializer);
        }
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
