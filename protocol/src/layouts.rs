//! The order of every message's and record's fields in the binary form, and the numbers of every choice. What has been
//! released never moves: see [`record!`] and [`choice!`] for where an addition goes.

use openacre_worldpart::{
    Bounds, Cause, Explanation, Grid, Layer, LayerState, Shape, Swap, Target,
};

use crate::binary::{Field, Reader, Record, choice, record};
use crate::{
    Ack, Asset, Change, ClientFindings, Compression, Data, Delivery, DropAsset, EntityAnswer,
    ErrorCode, Explain, Explained, Failure, Fault, Fetch, FoundEntity, Hello, Load, Named,
    Observer, ObserverState, Pin, Proposal, Renew, SetBudget, SetLayer, Synced, Verdict, Welcome,
    edit::{EditEntry, EditList, EditRequest, EditState, Edited, ListEdits, Piece},
    records::{BoundsRecord, ExplanationRecord, GridRecord, LayerRecord, OnWire, SwapRecord},
};

// From the client.
record! { Hello {
    version;
    optional delivery, token, resident_bytes, loads_in_flight, bytes_in_flight, loads_per_tick,
        bytes_per_tick, channels, name, edit_token;
    later compression, fetches, bytes_per_second
} }
record! { Observer {
    id, position;
    optional velocity, look_ahead, range_growth, range_scale, priority, target, grids, shape,
        must_have, notify
} }
record! { Named { id } }
record! { Ack { ticket } }
record! { SetLayer { name, state } }
record! { Failure { ticket; optional reason } }
record! { Explain { ; optional cell, at, client } }
record! { ListEdits { ; optional after } }
record! { SetBudget { ; optional resident_bytes } }
record! { Fetch { hash; optional base, signature } }
record! { Renew { token } }
record! { Pin { player; optional position } }
record! { Verdict { request, approved; optional reason } }

// From the daemon.
record! { Welcome {
    version, world, folder, grids, cells, bounds, resident_bytes, layers, client; optional may_edit
} }
record! { Load { ticket, cell, hash, bytes, file, offset, length; optional data } }
record! { Change { ticket, cell, hash; optional swap } }
record! { Asset { hash, kind, bytes, file, offset, length; optional data; later of, level } }
record! { DropAsset { hash } }
record! { Synced { ready, idle, over_budget, wanted_cells, active_cells, resident_bytes, blocked } }
record! { Fault { message; optional cell, fatal, edit, retry; later code } }
record! { EntityAnswer { id; optional found } }
record! { ObserverState { id, ready, blocked, seen } }
record! { Explained { clients } }
record! { Edited { id, number, repeated, world, sync_micros, pieces, warnings } }
record! { Data { hash; optional data } }
record! { Proposal { request, player, edit } }
record! { EditList { total, edits; later folded } }

// Nested.
record! { GridRecord {
    name, cell_size, loading_range, unload_delay, hlod_levels, cell_height, vertical_range,
    always_loaded
} }
record! { LayerRecord { name, priority, initial } }
record! { BoundsRecord { min, max } }
record! { SwapRecord { id, size } }
record! { ExplanationRecord { cell, state, cause, reason, remedy } }
record! { FoundEntity { cell, class, position, rotation, scale, properties } }
record! { ClientFindings { client, name, cells } }
record! { Piece { center, volume, hull, positions, normals, uvs, triangles, parts } }
record! { EditEntry { number, id, layer, op, state, problem; later edit, author, time } }

choice! { Delivery: Mapped, Inline }
choice! { Compression: Lz4, Stored, Always; else Lz4 }
choice! { Target: Active, Loaded }
choice! { LayerState: Unloaded, Loaded, Active }
choice! { EditState: Applied, Undone, SwitchedOff, Stranded; else Unknown }
choice! { Cause:
    InRange, Sibling, Leaving, Replaced, Preloaded, LayerInactive, LayerUnloaded, Channels,
    OutOfRange, Budget, Refused, Failed, Disk, Throttled, Client, Swap, Absent, Index;
    else Unknown
}

/// Lays each of `worldpart`'s types out as the wire's record for it.
macro_rules! as_records {
    ($($value:ty),*) => {$(
        impl Field for $value {
            fn write(&self, into: &mut Vec<u8>) {
                self.to_wire().write(into);
            }

            fn read(from: &mut Reader<'_>) -> Result<Self, String> {
                Field::read(from).map(Self::from_wire)
            }

            fn has_tail(&self) -> bool {
                self.to_wire().has_tail()
            }

            fn write_tails(&self, into: &mut Vec<u8>) {
                self.to_wire().write_tails(into);
            }

            fn read_tails(&mut self, from: &mut Reader<'_>) -> Result<(), String> {
                if !from.is_at_end() {
                    let mut record = self.to_wire();
                    record.read_tails(from)?;
                    *self = Self::from_wire(record);
                }
                Ok(())
            }
        }
    )*};
}

as_records!(Grid, Layer, Bounds, Swap, Explanation);

impl Field for ErrorCode {
    fn write(&self, into: &mut Vec<u8>) {
        self.number().write(into);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        u32::read(from).map(|number| Self::find(|it| it.number() == number))
    }
}

impl Field for Shape {
    fn write(&self, into: &mut Vec<u8>) {
        match self {
            Self::Cylinder => 0_u32.write(into),
            Self::Sphere => 1_u32.write(into),
            Self::Square => 2_u32.write(into),
            Self::Sector { facing, angle } => {
                3_u32.write(into);
                facing.write(into);
                angle.write(into);
            }
            Self::Volume { size } => {
                4_u32.write(into);
                size.write(into);
            }
            // The daemon refuses it, which is better than loading by another shape.
            _ => u32::MAX.write(into),
        }
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        Ok(match u32::read(from)? {
            0 => Self::Cylinder,
            1 => Self::Sphere,
            2 => Self::Square,
            3 => Self::Sector {
                facing: Field::read(from)?,
                angle: Field::read(from)?,
            },
            4 => Self::Volume {
                size: Field::read(from)?,
            },
            number => return Err(format!("{number} is not a Shape")),
        })
    }
}

/// Its one field is the text of a JSON object, which is where it grows.
impl Field for EditRequest {
    fn write(&self, into: &mut Vec<u8>) {
        self.to_json().to_string().write(into);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        let json = serde_json::from_str(&String::read(from)?);
        Ok(Self::from_json(&json.map_err(|cause| cause.to_string())?)?)
    }
}

impl Record for EditRequest {}

/// The body of a message with no fields.
impl Field for () {
    fn write(&self, _: &mut Vec<u8>) {}

    fn read(_: &mut Reader<'_>) -> Result<Self, String> {
        Ok(())
    }
}

impl Record for () {}
