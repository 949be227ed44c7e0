//! A game server that serves its own world, with a budget for each player, until Enter is pressed.
//!
//! `cargo run --release -p openacre-streamd --example embedded -- valley/baked`

use std::{error::Error, io};

use openacre_streamd::{Server, Settings, World};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("usage: embedded DIR")?;
    let mut settings = Settings::default();
    settings.per_client.resident_bytes = Some(256 << 20);

    let mut server = Server::bind(World::open(folder)?, &["127.0.0.1:0".parse()?], &settings)?;
    println!("listening on {}", server.addresses()[0]);
    println!("inspector on http://{}/", server.inspect("127.0.0.1:0")?);
    let running = server.spawn()?;

    // The game's own loop would run here.
    io::stdin().read_line(&mut String::new())?;

    let totals = running.stop()?;
    println!(
        "{} clients held {} bytes",
        totals.clients, totals.resident_bytes
    );
    Ok(())
}
