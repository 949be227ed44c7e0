//! Changes to a running world, as plain data. The daemon only passes them on.
//!
//! ```
//! use openacre_protocol::edit::{Carve, Edit, Op, Shape};
//!
//! let crater = Shape::Sphere { center: [10.0, 4.0, 20.0], radius: 2.0 };
//! let edit = Edit::new("shell 7", Op::Subtract(Carve::new(crater)));
//! let json = r#"{"id":"shell 7","op":"subtract","shape":{"sphere":{"center":[10,4,20],"radius":2}}}"#;
//! assert_eq!(serde_json::from_str::<Edit>(json)?, edit);
//! # Ok::<(), serde_json::Error>(())
//! ```

mod answers;
mod entities;
mod operations;
mod request;

use openacre_worldpart::World;
use serde::{Deserialize, Serialize, de::value::MapDeserializer};
use serde_json::Value;

pub use crate::error::{EditError, ErrorCode};
pub use answers::{EditEntry, EditList, EditState, Edited, Piece};
pub use entities::{AddEntity, ChangeEntity, MoveEntity, Properties};
pub use operations::{
    Brush, Carve, FoliageBrush, Fracture, Move, Paint, Place, ReplacePlant, Road, Sculpt, Shape,
    Surfaces,
};
pub use request::{EditRequest, ListEdits};

/// Is called once with an answer, on any thread.
pub type Reply<T> = Box<dyn FnOnce(T) + Send>;

/// What carries edits out, such as `openacre::live::Live`. No method may wait for an edit.
pub trait Editor: Send + Sync {
    /// The latest revision.
    fn world(&self) -> World;

    /// Has `watcher` called with the latest revision now, and with each new one before the edits that
    /// made it are answered, until it returns false. It must not call this editor.
    fn watch(&self, watcher: Box<dyn FnMut(&World) -> bool + Send>);

    /// Replies once the edit is durable and its cells are published; or with the reason why it was
    /// refused, and changed nothing.
    fn submit(&self, edit: Edit, reply: Reply<Result<Edited, EditError>>);

    /// Replies with at most `count` edits, from the one after number `after`. Large edits come fewer at
    /// a time.
    fn request_list(&self, after: u64, count: usize, reply: Reply<EditList>);
}

/// One step in a world's history: applied whole or not at all, and undone as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// 1 to 128 bytes, unique in the world's history. An id that is sent again is applied once.
    pub id: String,
    /// The edit layer, which can be switched off; at most 64 bytes. Default: the one with no name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub layer: String,
    /// What it does.
    #[serde(flatten)]
    pub op: Op,
    /// Who makes it. A daemon takes this from the session, and never from the message.
    #[serde(skip)]
    pub author: Option<String>,
    /// If set, it is refused as unauthorized unless all that it changes lies within one of these
    /// rectangles, each `[x0, z0, x1, z1]`. A daemon takes them from the player's ticket.
    #[serde(skip)]
    pub within: Option<Vec<[f64; 4]>>,
}

impl Edit {
    /// An edit on the layer with no name.
    pub fn new(id: impl Into<String>, op: Op) -> Self {
        Self {
            id: id.into(),
            layer: String::new(),
            op,
            author: None,
            within: None,
        }
    }

    /// As deserialising, but an error names the key that is at fault.
    ///
    /// # Errors
    /// If the value is not an edit.
    pub fn from_json(json: &Value) -> Result<Self, EditError> {
        let cause = match Self::deserialize(json) {
            Ok(edit) => return Ok(edit),
            Err(cause) => cause.to_string(),
        };
        // Flattened fields lose their path, so the key is found by leaving each out in turn.
        let fields = json.as_object().into_iter().flatten();
        let is_at_fault = |key: &&String| {
            let rest = fields
                .clone()
                .filter(|it| it.0 != *key)
                .map(|(key, value)| (&**key, value));
            let tried = Self::deserialize(MapDeserializer::<_, serde_json::Error>::new(rest));
            tried.err().is_none_or(|it| it.to_string() != cause)
        };
        let mut keys = fields
            .clone()
            .map(|it| it.0)
            .filter(|it| *it != "id" && *it != "op")
            .take(12);
        let message = match keys
            .find(is_at_fault)
            .filter(|_| !cause.starts_with("missing"))
        {
            Some(key) => format!("{key}: {cause}"),
            None => cause,
        };
        let is_new_op = json["op"]
            .as_str()
            .is_some_and(|op| message.contains(&format!("unknown variant `{op}`")));
        let code = if is_new_op {
            ErrorCode::Unsupported
        } else {
            ErrorCode::BadMessage
        };
        Err(EditError::new(code, message))
    }
}

/// What an edit does. Lengths are in metres, in world space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Op {
    /// Cuts a shape out of the ground, taken as solid below its surface, and out of props.
    Subtract(Carve),
    /// Unites a shape with the ground, or with one prop.
    Add(Carve),
    /// Lifts the ground by `height`.
    Raise(Sculpt),
    /// Sinks the ground by `height`.
    Lower(Sculpt),
    /// Brings the ground to the height of the brush's centre.
    Flatten(Brush),
    /// Evens out the ground.
    Smooth(Brush),
    /// Paints one of the terrain's layers.
    Paint(Paint),
    /// Levels and paints the ground along a curve, and clears it of plants.
    Road(Road),
    /// Adds a prop.
    Place(Place),
    /// Moves a prop.
    Move(Move),
    /// Removes a prop.
    Remove {
        /// Its name.
        prop: String,
    },
    /// Removes a prop, and answers with its pieces.
    Fracture(Fracture),
    /// Sets or removes some of a prop's properties.
    ChangeProp {
        /// Its name.
        prop: String,
        /// The keys to set or remove.
        properties: Properties,
    },
    /// Adds an entity.
    AddEntity(AddEntity),
    /// Moves an entity.
    MoveEntity(MoveEntity),
    /// Changes an entity's class, scale or properties.
    ChangeEntity(ChangeEntity),
    /// Removes an entity.
    RemoveEntity {
        /// Its id.
        entity: String,
    },
    /// Removes one plant.
    RemovePlant {
        /// Its id: `i` and 16 hex digits.
        plant: String,
    },
    /// Puts a plant of another type in the place of one, under the same id.
    ReplacePlant(ReplacePlant),
    /// Plants one type, at its spacing from the others of that type.
    PaintFoliage(FoliageBrush),
    /// Removes plants.
    EraseFoliage(FoliageBrush),
    /// Scatters plants afresh.
    RegenerateFoliage(FoliageBrush),
    /// Several of the above, in order.
    Batch {
        /// 1 to 256 of them.
        edits: Vec<Op>,
    },
    /// Leaves out an earlier edit, as if it had never been made. Undoing an undo brings it back.
    Undo {
        /// Its id.
        edit: String,
    },
    /// Leaves out, or brings back, all the edits of a layer.
    SwitchLayer {
        /// The edit layer.
        name: String,
        /// Whether its edits apply.
        on: bool,
    },
}

impl Op {
    /// Its `op` on the wire, such as `subtract`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Subtract(_) => "subtract",
            Self::Add(_) => "add",
            Self::Raise(_) => "raise",
            Self::Lower(_) => "lower",
            Self::Flatten(_) => "flatten",
            Self::Smooth(_) => "smooth",
            Self::Paint(_) => "paint",
            Self::Road(_) => "road",
            Self::Place(_) => "place",
            Self::Move(_) => "move",
            Self::Remove { .. } => "remove",
            Self::Fracture(_) => "fracture",
            Self::ChangeProp { .. } => "change_prop",
            Self::AddEntity(_) => "add_entity",
            Self::MoveEntity(_) => "move_entity",
            Self::ChangeEntity(_) => "change_entity",
            Self::RemoveEntity { .. } => "remove_entity",
            Self::RemovePlant { .. } => "remove_plant",
            Self::ReplacePlant(_) => "replace_plant",
            Self::PaintFoliage(_) => "paint_foliage",
            Self::EraseFoliage(_) => "erase_foliage",
            Self::RegenerateFoliage(_) => "regenerate_foliage",
            Self::Batch { .. } => "batch",
            Self::Undo { .. } => "undo",
            Self::SwitchLayer { .. } => "switch_layer",
        }
    }
}
