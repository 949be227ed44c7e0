//! Live edits. They are JSON, as on the wire, so new operations need no new function.

use openacre_client::Event as RustEvent;
use openacre_client::edit::{self as rust, Edit};

use crate::client::Client;
use crate::pointers::{Out, Str};
use crate::status::{Fallible, Status, call, given, invalid, nth};
use crate::values::{Hash, Text, Vec3, first_of};

/// Changes the world for every client. `edit` is a JSON object, as in docs/live.md:
/// {"id": "e1", "op": "subtract", "shape": {"sphere": {"center": [0, 0, 0], "radius": 4}}}
/// An EDITED event answers, or an ERROR whose `edit` is the id. Until then it outlasts lost connections.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_edit(client: Option<&mut Client>, edit: Str) -> Status {
    call(|| {
        let edit = serde_json::from_str::<Edit>(edit.get("edit")?);
        given(client, "client")?
            .inner
            .edit(edit.map_err(|cause| invalid(format!("`edit`: {cause}")))?);
        Ok(())
    })
}

/// Asks for at most 1,000 edits, from the one after number `after`. An EDITS event answers.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_list_edits(client: Option<&mut Client>, after: u64) -> Status {
    call(|| {
        given(client, "client")?.inner.list_edits(after);
        Ok(())
    })
}

fn edited_of(client: Option<&Client>) -> Fallible<&rust::Edited> {
    match &given(client, "client")?.current.rest {
        Some(RustEvent::Edited(edited)) => Ok(edited),
        _ => Err(invalid("the current event is not EDITED")),
    }
}

/// More about the current EDITED event. It lasts as long as that does.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Edited {
    pub struct_size: usize,
    /// Its place in the world's history, from 1.
    pub number: u64,
    /// An edit with this id had been made already, so nothing was done.
    pub repeated: bool,
    /// A revision of the world that shows it.
    pub world: Hash,
    /// What a fracture left.
    pub piece_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_edited(client: Option<&Client>, out: Out<Edited>) -> Status {
    out.fill(|| {
        let rust::Edited {
            number,
            repeated,
            world,
            pieces,
            ..
        } = edited_of(client)?;
        Ok(Edited {
            struct_size: 0,
            number: *number,
            repeated: *repeated,
            world: (*world).into(),
            piece_count: pieces.len(),
        })
    })
}

/// One piece of a broken prop. Its points count from `center`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Piece {
    pub struct_size: usize,
    pub center: Vec3,
    pub volume: f64,
    /// At most 64 points of its convex hull.
    pub hull: *const f32,
    pub hull_point_count: usize,
    pub vertex_count: usize,
    pub positions: *const f32,
    pub normals: *const f32,
    /// Null if the prop had none.
    pub uvs: *const f32,
    pub triangle_count: usize,
    pub indices: *const u32,
    /// For each triangle, the part of the prop's mesh whose material it has.
    pub parts: *const u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_edited_piece(
    client: Option<&Client>,
    index: usize,
    out: Out<Piece>,
) -> Status {
    out.fill(|| {
        let piece = nth(edited_of(client)?.pieces.iter(), index, "piece")?;
        Ok(Piece {
            struct_size: 0,
            center: piece.center.into(),
            volume: piece.volume,
            hull: first_of(&piece.hull),
            hull_point_count: piece.hull.len(),
            vertex_count: piece.positions.len(),
            positions: first_of(&piece.positions),
            normals: first_of(&piece.normals),
            uvs: first_of(&piece.uvs),
            triangle_count: piece.triangles.len(),
            indices: first_of(&piece.triangles),
            parts: first_of(&piece.parts),
        })
    })
}

/// One edit of the current EDITS event. It lasts as long as that does.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct EditEntry {
    pub struct_size: usize,
    pub number: u64,
    /// How many edits the world has in all.
    pub total: u64,
    pub id: Text,
    pub layer: Text,
    pub op: Text,
    /// False if it is undone, switched off or stranded.
    pub applied: bool,
    /// Why it is stranded.
    pub problem: Text,
    /// The whole edit, as JSON; "null" from a daemon of 0.1.0.
    pub edit: Text,
    /// Who made it, and when, in milliseconds since 1970; empty and 0 if that is not known.
    pub author: Text,
    pub time: u64,
}

/// Ask for each index in turn, until NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_listed_edit(
    client: Option<&Client>,
    index: usize,
    out: Out<EditEntry>,
) -> Status {
    out.fill(|| {
        let current = &given(client, "client")?.current;
        let Some(RustEvent::Edits(list)) = &current.rest else {
            return Err(invalid("the current event is not EDITS"));
        };
        let entry = nth(list.edits.iter(), index, "edit")?;
        Ok(EditEntry {
            struct_size: 0,
            number: entry.number,
            total: list.total,
            id: entry.id.as_str().into(),
            layer: entry.layer.as_str().into(),
            op: entry.op.as_str().into(),
            applied: entry.state == rust::EditState::Applied,
            problem: entry.problem.as_deref().unwrap_or_default().into(),
            edit: current.json[index].as_str().into(),
            author: entry.author.as_deref().unwrap_or_default().into(),
            time: entry.time.unwrap_or(0),
        })
    })
}
