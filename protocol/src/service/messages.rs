//! Puts the scheduler's decisions into messages.

use openacre_worldpart::{
    AssetRef, Blob, CellRef, Channels, ContentHash, Swap, World,
    schedule::{Decision, Refusal, Status, Step},
};

use crate::{Asset, Change, DropAsset, ErrorCode, Fault, Load, ServerMessage, Synced};

pub(super) fn decision(
    world: &World,
    decision: Decision<'_>,
    channels: Channels,
    names_files: bool,
    data: Option<Blob>,
) -> ServerMessage {
    let mut message = match decision {
        Decision::Cell {
            step,
            ticket,
            cell,
            swap,
            ..
        } => cell_step(world, step, ticket, cell, swap, channels, data),
        Decision::Asset(asset) => offer(asset, None, data),
        Decision::Level(level) => offer(&level.asset, Some(level.of), data),
        Decision::DropLevel(level) => ServerMessage::DropAsset(DropAsset {
            hash: level.asset.hash(),
        }),
        Decision::LevelDamaged(level, error) => ServerMessage::Error(Fault::new(
            (&*error).into(),
            format!(
                "a finer level of asset {} is not offered: {error}",
                level.of
            ),
        )),
        Decision::DropAsset(asset) => ServerMessage::DropAsset(DropAsset { hash: asset.hash() }),
        Decision::Refused(cell, why) => {
            let id = world.cell_id(cell.key());
            let code = match &why {
                Refusal::Damaged(error) => (&**error).into(),
                Refusal::TooLarge { .. } => ErrorCode::TooLarge,
                _ => ErrorCode::Unknown,
            };
            let fault = Fault::new(code, format!("cell {id} is not offered: {why}"));
            ServerMessage::Error(Fault {
                cell: Some(id),
                ..fault
            })
        }
        Decision::IndexUnreadable(error) => ServerMessage::Error(Fault::new(
            error.into(),
            format!("the index near an observer cannot be read: {error}"),
        )),
        Decision::TimedOut => ServerMessage::Error(Fault::fatal(
            ErrorCode::TimedOut,
            "an ack was owed for longer than the ack timeout",
        )),
        other => ServerMessage::Error(Fault::new(
            ErrorCode::Unsupported,
            format!("this protocol cannot carry {other:?}"),
        )),
    };
    if let ServerMessage::Load(Load { file, offset, .. })
    | ServerMessage::Asset(Asset { file, offset, .. }) = &mut message
        && !names_files
    {
        (*file, *offset) = Default::default();
    }
    message
}

fn offer(asset: &AssetRef, of: Option<ContentHash>, data: Option<Blob>) -> ServerMessage {
    ServerMessage::Asset(Asset {
        hash: asset.hash(),
        kind: asset.kind().escape_ascii().to_string(),
        bytes: asset.bytes(),
        file: asset.extent().file(),
        offset: asset.extent().offset(),
        length: asset.extent().length(),
        data,
        of,
        level: of.map(|_| asset.level()),
    })
}

fn cell_step(
    world: &World,
    step: Step,
    ticket: u64,
    cell: CellRef<'_>,
    swap: Option<Swap>,
    channels: Channels,
    data: Option<Blob>,
) -> ServerMessage {
    let (id, hash) = (world.cell_id(cell.key()), cell.hash());
    let change = match step {
        Step::Activate => ServerMessage::Activate,
        Step::Deactivate => ServerMessage::Deactivate,
        Step::Unload => ServerMessage::Unload,
        Step::Load => {
            let extent = cell.extent();
            return ServerMessage::Load(Load {
                ticket,
                cell: id,
                hash,
                bytes: cell.bytes_in(channels),
                file: extent.file(),
                offset: extent.offset(),
                length: extent.length(),
                data,
            });
        }
    };
    change(Change {
        ticket,
        cell: id,
        hash,
        swap,
    })
}

pub(super) fn status(status: Status) -> ServerMessage {
    ServerMessage::Synced(Synced {
        ready: status.is_ready,
        idle: status.is_idle,
        over_budget: status.is_over_budget,
        wanted_cells: status.wanted_cells,
        active_cells: status.active_cells,
        resident_bytes: status.resident_bytes,
        blocked: status.is_blocked,
    })
}
