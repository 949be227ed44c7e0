//! Walks east through a streamed world, digs a crater, and waits for the changed cell.

use std::{
    error::Error,
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use openacre_client::{
    Client, Event, Settings,
    edit::{Carve, Edit, Op, Shape},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let address = std::env::args().nth(1).ok_or("usage: game ADDRESS")?;
    let mut client = Client::connect(address.parse()?, &Settings::default())?;
    let mut player = [32.0, 0.0, 288.0];

    // The loading screen.
    while !client.is_ready() {
        run_frame(&mut client, player)?;
    }

    // Walk a metre each frame. If the terrain ahead has not loaded yet, wait for it.
    while player[0] < 416.0 {
        run_frame(&mut client, player)?;
        let (x, z) = (player[0] + 1.0, player[2]);
        let Some((cell_id, height)) = terrain_at(&client, x, z)? else {
            continue;
        };
        player = [x, height, z];
        if x % 64.0 == 32.0 {
            let active = client.active_cells().count();
            println!("x = {x}: in {cell_id} at height {height:.1}, {active} cells active");
        }
    }

    dig(&mut client, player)
}

/// Tells the daemon where the player is, and handles what it has sent.
fn run_frame(client: &mut Client, player: [f64; 3]) -> Result<Vec<Event>> {
    thread::sleep(Duration::from_secs(1) / 60);
    client.set_observer("player", player)?;
    let events = client.poll();
    for event in &events {
        match event {
            Event::Load(..) => {}       // Upload the cell's meshes.
            Event::Activate(..) => {}   // Show it, and add its colliders.
            Event::Deactivate(..) => {} // Hide it, and remove them.
            Event::Unload(..) => {}     // Free its meshes.
            Event::Disconnected(reason) => eprintln!("waiting for the daemon: {reason}"),
            Event::Error(error) => return Err(error.to_string().into()),
            _ => {}
        }
    }
    Ok(events)
}

/// The id of the active cell that has terrain at this point, and the terrain's height.
fn terrain_at(client: &Client, x: f64, z: f64) -> Result<Option<(String, f64)>> {
    for cell in client.active_cells() {
        let Some(terrain) = cell.drawing()?.terrain else {
            continue;
        };
        // A cell's geometry is in f32, relative to the cell's origin.
        let origin = cell.view().origin();
        if let Some(y) = terrain.height_at((x - origin[0]) as f32, (z - origin[2]) as f32) {
            return Ok(Some((cell.id().to_owned(), origin[1] + f64::from(y))));
        }
    }
    Ok(None)
}

/// Digs under the player, and runs frames until the edit is saved and its cell has arrived.
fn dig(client: &mut Client, player: [f64; 3]) -> Result<()> {
    let [x, _, z] = player;
    let (cell_id, before) = terrain_at(client, x, z)?.ok_or("no terrain to dig")?;

    // Each edit needs its own id. The daemon applies a repeated id only once.
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
    let id = format!("dig-{}", now.as_millis());
    let crater = Shape::Sphere {
        center: player,
        radius: 6.0,
    };
    client.edit(Edit::new(id, Op::Subtract(Carve::new(crater))));
    println!("digging in {cell_id}");

    let (mut is_saved, mut has_arrived) = (false, false);
    while !(is_saved && has_arrived) {
        for event in run_frame(client, player)? {
            match event {
                Event::Edited(_) => is_saved = true,
                Event::Activate(cell, _) if cell.id() == cell_id => has_arrived = true,
                _ => {}
            }
        }
    }

    let (_, after) = terrain_at(client, x, z)?.ok_or("no terrain after the dig")?;
    println!("{cell_id} arrived again: the height was {before:.1}, and is now {after:.1}");
    Ok(())
}
