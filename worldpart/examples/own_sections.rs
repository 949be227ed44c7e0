//! Bakes a game's own data into cells, then streams it round a walking player, all in memory.

use std::{error::Error, time::Duration};

use openacre_worldpart::{
    Bounds, CellBuilder, CellKey, CellView, Channel, Channels, ContentHash, Grid, MemoryStorage,
    World, WorldError, WorldWriter,
    schedule::{Decision, Limits, Step},
    stream::{Delivery, Settings, Streamer},
};

const SIGNPOST: [u8; 4] = *b"sign";

fn bake_a_road() -> Result<World, WorldError> {
    let grid = Grid::new("road", 100.0, 120.0);
    let keys: Vec<_> = (0..16)
        .map(|x| (CellKey::new(grid.id(), x, 0), ContentHash::default()))
        .collect();
    let writer = WorldWriter::in_memory(&MemoryStorage::new(), &[grid])?;
    let build = |key: CellKey| {
        let at = [f64::from(key.x) * 100.0, 0.0, 0.0];
        let mut cell = CellBuilder::new(key, at, Bounds { min: at, max: at });
        cell.section(
            SIGNPOST,
            1,
            Channel::FIRST_USER,
            format!("{} m to town", 1500 - key.x * 100).into(),
        );
        cell.finish()
    };
    writer.write_block(&keys, |stale| {
        stale.iter().map(|&place| build(keys[place].0)).collect()
    })?;
    Ok(writer.commit()?.world)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut settings = Settings::default();
    settings.threads = 0;
    let mut streamer = Streamer::new(bake_a_road()?, &settings, || {})?;
    let game = streamer.add_client(&Limits::default(), Channels::ALL, Delivery::Mapped);
    let player = streamer.add_observer(game, [0.0; 3])?;
    for second in 0..50 {
        streamer.move_observer(player, [second as f64 * 10.0, 0.0, 0.0], [0.0; 3])?;
        let (mut tickets, mut loaded) = (Vec::new(), Vec::new());
        streamer.poll(Duration::from_secs(second), |_, decision, bytes| {
            if let Decision::Cell { step, ticket, .. } = decision {
                tickets.push(ticket);
                loaded.extend(bytes.filter(|_| step == Step::Load));
            }
        });
        for bytes in loaded {
            let sign = CellView::new(&bytes)?
                .section(SIGNPOST)
                .ok_or("no signpost")?;
            println!(
                "after {second} s a sign comes into range: {}",
                str::from_utf8(sign.bytes)?
            );
        }
        tickets
            .into_iter()
            .try_for_each(|ticket| streamer.ack(game, ticket))?;
    }
    Ok(())
}
