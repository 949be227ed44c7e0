//! Streaming from a daemon.

use crate::client::{Client, ClientSettings, settings_of};
use crate::pointers::{In, New, Str};
use crate::status::{Status, failed, invalid};

/// Connects to "HOST:PORT" or "local:PATH" in the background, now and whenever the connection is lost.
/// The daemon need not be running yet. `settings` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_connect(
    address: Str,
    settings: In<ClientSettings>,
    out: New<Client>,
) -> Status {
    out.make(|| {
        let address = address.get("address")?.parse().map_err(invalid)?;
        let client = openacre_client::Client::connect(address, &settings_of(settings)?);
        Ok(client.map_err(failed)?.into())
    })
}
