//! Edits as messages.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

use super::Edit;
use crate::{Fault, fields::whole};

/// An edit on the wire. Both forms carry it as JSON, so that operations can gain fields. One that
/// cannot be read keeps its id, so that the refusal can name it.
#[derive(Clone, Debug)]
pub struct EditRequest {
    edit: Box<Result<Edit, Fault>>,
    /// About the memory that it takes; 0 if it did not come over the wire.
    #[cfg_attr(not(feature = "service"), expect(dead_code))]
    pub(crate) bytes: usize,
}

impl PartialEq for EditRequest {
    fn eq(&self, other: &Self) -> bool {
        self.edit == other.edit
    }
}

/// An upper bound on the memory of what is read from `json`.
fn bytes_of(json: &Value) -> usize {
    match json {
        Value::String(text) => size_of::<String>() + text.len(),
        Value::Array(items) => items.iter().map(bytes_of).sum(),
        Value::Object(fields) => size_of::<Edit>() + fields.values().map(bytes_of).sum::<usize>(),
        _ => size_of::<f64>(),
    }
}

impl EditRequest {
    /// The edit, or why it cannot be read.
    ///
    /// # Errors
    /// If the request did not hold a well-formed edit.
    pub fn into_edit(self) -> Result<Edit, Fault> {
        *self.edit
    }

    pub(crate) fn to_json(&self) -> Value {
        match &*self.edit {
            Ok(edit) => serde_json::to_value(edit).expect("an edit is plain data"),
            Err(fault) => serde_json::json!({ "id": fault.edit }),
        }
    }

    pub(crate) fn from_json(json: &Value) -> Result<Self, &'static str> {
        let id = json["id"]
            .as_str()
            .ok_or("it needs an `id` that is a string")?;
        let edit = Edit::from_json(json).map_err(|cause| Fault::refusing(id, &cause));
        Ok(Self {
            edit: Box::new(edit),
            bytes: bytes_of(json),
        })
    }
}

impl From<Edit> for EditRequest {
    fn from(edit: Edit) -> Self {
        Self {
            edit: Box::new(Ok(edit)),
            bytes: 0,
        }
    }
}

impl Serialize for EditRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for EditRequest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(Error::custom)
    }
}

/// Asks for a run of the world's history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListEdits {
    /// The answer starts with the edit after this number. Default 0.
    #[serde(default, deserialize_with = "whole::optional")]
    pub after: Option<u64>,
}

impl ListEdits {
    /// The most edits in one answer.
    pub const MAX_COUNT: usize = 1000;

    /// From the edit after number `after`.
    pub fn after(after: u64) -> Self {
        Self { after: Some(after) }
    }
}
