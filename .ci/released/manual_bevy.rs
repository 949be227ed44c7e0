//! As `manual.rs`, for the Bevy plugin.

use bevy::prelude::*;
use openacre_bevy::{OpenacrePlugin, Stream, Viewer};
use openacre_client::{Client, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    include!("bevy-1.rs");
    Ok(())
}
