//! The wire's own records for the types of `worldpart` that messages hold. A field that one of those
//! types gains reaches neither form until it is added here.

use openacre_worldpart::{Bounds, Cause, Explanation, Grid, Layer, LayerState, Swap};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};

pub(crate) trait OnWire {
    type Record: Serialize + DeserializeOwned;

    fn to_wire(&self) -> Self::Record;
    fn from_wire(record: Self::Record) -> Self;
}

/// Declares the record of a type, given any value of that type for a received one to start from.
/// A new field needs `#[serde(default)]`.
macro_rules! records {
    ($($record:ident for $value:ty = $blank:expr; { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Serialize, Deserialize)]
        pub(crate) struct $record {
            $($(#[$attribute])* pub(crate) $field: $type,)*
        }

        impl OnWire for $value {
            type Record = $record;

            fn to_wire(&self) -> $record {
                $record { $($field: Clone::clone(&self.$field),)* }
            }

            fn from_wire(record: $record) -> Self {
                let mut value = $blank;
                $(value.$field = record.$field;)*
                value
            }
        }
    )*};
}

records! {
    GridRecord for Grid = Grid::new("", 0.0, 0.0); {
        name: String,
        cell_size: f64,
        loading_range: f64,
        unload_delay: f64,
        hlod_levels: u16,
        cell_height: Option<f64>,
        vertical_range: Option<f64>,
        always_loaded: bool,
    }
    LayerRecord for Layer = Layer::new(""); {
        name: String,
        priority: i32,
        initial: LayerState,
    }
    BoundsRecord for Bounds = Bounds { min: [0.0; 3], max: [0.0; 3] }; {
        min: [f64; 3],
        max: [f64; 3],
    }
    SwapRecord for Swap = Swap::new(0, 0); {
        id: u64,
        size: u64,
    }
    ExplanationRecord for Explanation = Explanation::new("", LayerState::Unloaded, Cause::Unknown); {
        cell: String,
        state: LayerState,
        cause: Cause,
        reason: String,
        remedy: String,
    }
}

impl<T: OnWire> OnWire for Option<T> {
    type Record = Option<T::Record>;

    fn to_wire(&self) -> Self::Record {
        self.as_ref().map(T::to_wire)
    }

    fn from_wire(record: Self::Record) -> Self {
        record.map(T::from_wire)
    }
}

impl<T: OnWire> OnWire for Vec<T> {
    type Record = Vec<T::Record>;

    fn to_wire(&self) -> Self::Record {
        self.iter().map(T::to_wire).collect()
    }

    fn from_wire(record: Self::Record) -> Self {
        record.into_iter().map(T::from_wire).collect()
    }
}

/// With [`deserialize`], for `#[serde(with = "records")]`.
pub(crate) fn serialize<S: Serializer>(
    value: &impl OnWire,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.to_wire().serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: OnWire>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::Record::deserialize(deserializer).map(T::from_wire)
}
