//! Puts the scheduler's decisions into messages.

use openacre_worldpart::{
    Blob, CellRef, World,
    schedule::{Decision, Status, Step},
};

use crate::{Asset, Change, DropAsset, Fault, Load, ServerMessage, Synced};

pub(super) fn decision(world: &World, decision: Decision<'_>, data: Option<Blob>) -> ServerMessage {
    match decision {
        Decision::Cell {
            step, ticket, cell, ..
        } => cell_step(world, step, ticket, cell, data),
        Decision::Asset(asset) => ServerMessage::Asset(Asset {
            hash: asset.hash(),
            kind: asset.kind().escape_ascii().to_string(),
            bytes: asset.bytes(),
            file: asset.extent().file(),
            offset: asset.extent().offset(),
            length: asset.extent().length(),
            data,
        }),
        Decision::DropAsset(asset) => ServerMessage::DropAsset(DropAsset { hash: asset.hash() }),
        Decision::Refused(cell, why) => {
            let id = world.cell_id(cell.key());
            let fault = Fault::new(format!("cell {id} is not offered: {why}"));
            ServerMessage::Error(Fault {
                cell: Some(id),
                ..fault
            })
        }
        Decision::Blind(error) => ServerMessage::Error(Fault::new(format!(
            "the index near an observer cannot be read: {error}"
        ))),
        Decision::TimedOut => ServerMessage::Error(Fault::fatal(
            "an ack was owed for longer than the ack timeout",
        )),
        other => ServerMessage::Error(Fault::new(format!("this protocol cannot carry {other:?}"))),
    }
}

fn cell_step(
    world: &World,
    step: Step,
    ticket: u64,
    cell: CellRef<'_>,
    data: Option<Blob>,
) -> ServerMessage {
    let (id, hash) = (world.cell_id(cell.key()), cell.hash());
    match step {
        Step::Load => {
            let extent = cell.extent();
            let (file, offset, length) = (extent.file(), extent.offset(), extent.length());
            ServerMessage::Load(Load {
                ticket,
                cell: id,
                hash,
                bytes: cell.bytes(),
                file,
                offset,
                length,
                data,
            })
        }
        Step::Activate => ServerMessage::Activate(Change {
            ticket,
            cell: id,
            hash,
        }),
        Step::Deactivate => ServerMessage::Deactivate(Change {
            ticket,
            cell: id,
            hash,
        }),
        Step::Unload => ServerMessage::Unload(Change {
            ticket,
            cell: id,
            hash,
        }),
    }
}

pub(super) fn status(status: Status) -> ServerMessage {
    ServerMessage::Synced(Synced {
        ready: status.is_ready,
        idle: status.is_idle,
        over_budget: status.is_over_budget,
        wanted_cells: status.wanted_cells,
        active_cells: status.active_cells,
        resident_bytes: status.resident_bytes,
    })
}
