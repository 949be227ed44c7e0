//! A real client at rest, for the tools that report what a game would draw.

use std::time::Duration;

use openacre_client::{Channel, Client, Event, LayerState, Observer};
use openacre_worldpart::World;

use crate::Error;

/// A client of `world` that has rested at `eye` until it holds all that it wants there.
pub(crate) fn client_at(
    world: &World,
    eye: [f64; 3],
    range_scale: f64,
    layers: &[(&str, LayerState)],
) -> Result<Client, Error> {
    let failed = |cause: &dyn std::fmt::Display| Error::cell(format_args!("near {eye:?}"), cause);
    let mut settings = openacre_client::Settings::default();
    (settings.threads, settings.reads_per_poll) = (0, 256);
    settings.channels = Channel::RENDER.into();
    let mut client = Client::in_process(world.clone(), &settings).map_err(|it| failed(&it))?;
    let mut observer = Observer::from(eye);
    observer.range_scale = range_scale;
    client
        .set_observer("eye", observer)
        .map_err(|it| failed(&it))?;
    for &(name, state) in layers {
        client.set_layer(name, state);
    }
    loop {
        for event in client.poll() {
            match event {
                Event::Error(fault) => return Err(failed(&fault.message)),
                Event::Disconnected(cause) => return Err(failed(&cause)),
                _ => {}
            }
        }
        if client.status().idle {
            return Ok(client);
        }
        client.wait(Duration::from_millis(50));
    }
}
