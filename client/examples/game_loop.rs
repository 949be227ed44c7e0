//! A game loop that walks east through a streamed world, behind a loading screen at first.
//!
//! Give it a daemon's address, or a baked folder to stream in-process:
//! `cargo run --release -p openacre-client --example game_loop -- 127.0.0.1:7420`

use std::{collections::HashMap, error::Error, path::Path, thread, time::Duration};

use openacre_client::{Client, Event, Settings, World};

fn main() -> Result<(), Box<dyn Error>> {
    let source = std::env::args()
        .nth(1)
        .ok_or("usage: game_loop ADDRESS|DIR")?;
    let mut settings = Settings::default();
    settings.resident_bytes = Some(256 << 20);
    let mut client = if Path::new(&source).is_dir() {
        Client::in_process(World::open(&source)?, &settings)?
    } else {
        Client::connect(source.parse()?, &settings)?
    };

    let (mut player, mut triangles_shown) = ([100.0, 0.0, 100.0], HashMap::new());
    for frame in 0..300 {
        client.set_observer("player", player)?;
        for event in client.poll() {
            match event {
                // A real game uploads here, and keeps the receipt until the upload is done.
                Event::Load(_cell, _receipt) => {}
                Event::Activate(cell, _) => {
                    let ground = cell.drawing()?.terrain.map_or(0, |it| it.triangle_count());
                    triangles_shown.insert(cell.hash(), ground);
                }
                Event::Deactivate(cell, _) => _ = triangles_shown.remove(&cell.hash()),
                Event::Disconnected(reason) => eprintln!("waiting for the daemon: {reason}"),
                Event::Error(fault) => eprintln!("{fault}"),
                _ => {}
            }
        }
        if client.is_ready() {
            player[0] += 1.0;
        }
        if frame % 30 == 0 {
            let (cells, triangles) = (
                triangles_shown.len(),
                triangles_shown.values().sum::<usize>(),
            );
            println!(
                "x = {:.0} m: {cells} cells, {triangles} ground triangles",
                player[0]
            );
        }
        thread::sleep(Duration::from_secs(1) / 60);
    }
    Ok(())
}
