//! Asks a running daemon one thing at a time.

use std::time::Duration;

use openacre_client::{Address, Channels, Client, Event, Settings};

use super::Outcome;

/// Waits until there is a session.
pub(super) fn connect(daemon: &Address, name: &str) -> Outcome<Client> {
    let mut settings = Settings::default();
    let tokens = ["OPENACRE_OPERATOR_TOKEN", "OPENACRE_TOKEN"];
    settings.token = tokens.into_iter().find_map(|it| std::env::var(it).ok());
    settings.edit_token = std::env::var("OPENACRE_EDIT_TOKEN").ok();
    // With no channels it is offered nothing, not even what is always loaded.
    (settings.name, settings.channels) = (Some(name.into()), Channels::NONE);
    let mut client = Client::connect(daemon.clone(), &settings)?;
    answer(&mut client, |event| {
        matches!(event, Event::Connected).then_some(())
    })?;
    Ok(client)
}

/// Waits for the first event that `pick` takes.
pub(super) fn answer<T>(client: &mut Client, pick: impl Fn(Event) -> Option<T>) -> Outcome<T> {
    loop {
        client.wait(Duration::from_secs(1));
        for event in client.poll() {
            match event {
                Event::Error(fault) => return Err(fault.into()),
                Event::Disconnected(reason) => return Err(reason.into()),
                event => {
                    if let Some(answer) = pick(event) {
                        return Ok(answer);
                    }
                }
            }
        }
    }
}
