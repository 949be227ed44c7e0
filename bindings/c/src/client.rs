//! Making a client, and asking where it stands.

use std::collections::VecDeque;
use std::time::Duration;

use openacre_client::{self as rust, Channels, ContentHash};

use crate::events::Current;
use crate::pointers::{In, Out, Str};
use crate::status::{Fallible, Status, call, choice, free, given, invalid};
use crate::values::{Hash, Vec3};

/// One game's view of a streamed world.
pub struct Client {
    pub(crate) current: Current,
    pub(crate) queue: VecDeque<rust::Event>,
    pub(crate) inner: rust::Client,
}

impl From<rust::Client> for Client {
    fn from(inner: rust::Client) -> Self {
        Self {
            current: Current::default(),
            queue: VecDeque::new(),
            inner,
        }
    }
}

/// How the bytes of cells reach the game.
#[repr(u32)]
pub enum Delivery {
    /// Read in place. On Unix, touching a mapped file that something else has cut short kills the game.
    Mapped = 0,
    /// Copied from the files and checked again.
    Copied = 1,
    /// Sent through the socket.
    Inline = 2,
}

/// Bits for `channels`. Bits 16 to 31 are yours.
#[repr(u32)]
pub enum Channel {
    Render = 1,
    Collision = 2,
    Navigation = 4,
    Game = 8,
}

/// A client's budgets and connection. Each limit is hard, and 0 means none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ClientSettings {
    pub struct_size: usize,
    /// An OpenacreDelivery. Default mapped.
    pub delivery: u32,
    /// OpenacreChannel bits. Default all.
    pub channels: u32,
    /// What the daemon's log calls this client; may be null.
    pub name: Str,
    /// The daemon's token, or the player's ticket; may be null.
    pub token: Str,
    /// Its token for editing; may be null.
    pub edit_token: Str,
    /// The world that the game was made for. Any other gives a WORLD_MISMATCH event.
    pub world: Hash,
    pub resident_bytes: u64,
    /// Default 64.
    pub loads_in_flight: u64,
    pub bytes_in_flight: u64,
    pub loads_per_tick: u64,
    pub bytes_per_tick: u64,
    /// Seconds after which a silent daemon is taken to be gone. Default 15.
    pub silence_timeout: f64,
    /// In-process: threads that read, at most 256. With 0 there are none, and each poll reads. Default 2.
    pub threads: u32,
    /// With no threads, the most cells and assets that one poll reads. Default 4.
    pub reads_per_poll: u32,
    /// If not 0, a daemon compresses what it sends inline, even if the world was baked plain. Default 0.
    pub compress: u64,
    /// The most that a daemon sends in a second, if at least 4,000.
    pub bytes_per_second: u64,
    /// A baked world that came with the game; may be null. What it has is not downloaded.
    pub installed: Str,
    /// A folder in which to keep downloads between runs; may be null. Games may share one.
    pub cache: Str,
    /// The most that it holds. Default, and if 0, 2 GiB.
    pub cache_bytes: u64,
}

impl Default for ClientSettings {
    fn default() -> Self {
        let usual = rust::Settings::default();
        Self {
            struct_size: 0,
            delivery: Delivery::Mapped as u32,
            channels: usual.channels.bits(),
            name: Str::default(),
            token: Str::default(),
            edit_token: Str::default(),
            world: Hash::default(),
            resident_bytes: 0,
            loads_in_flight: usual.loads_in_flight.unwrap_or(0),
            bytes_in_flight: 0,
            loads_per_tick: 0,
            bytes_per_tick: 0,
            silence_timeout: usual.silence_timeout.as_secs_f64(),
            threads: usual.threads as u32,
            reads_per_poll: usual.reads_per_poll as u32,
            compress: usual.compress.into(),
            bytes_per_second: 0,
            installed: Str::default(),
            cache: Str::default(),
            cache_bytes: usual.cache_bytes,
        }
    }
}

pub(crate) fn settings_of(settings: In<ClientSettings>) -> Fallible<rust::Settings> {
    let (from, mut to) = (settings.or_default("settings")?, rust::Settings::default());
    let limit = |value: u64| (value > 0).then_some(value);
    let deliveries = [
        rust::Delivery::Mapped,
        rust::Delivery::Copied,
        rust::Delivery::Inline,
    ];
    to.delivery = choice(deliveries, from.delivery, "delivery")?;
    to.compress = from.compress != 0;
    to.channels = Channels::from_bits(from.channels);
    to.name = from.name.optional("name")?.map(String::from);
    to.token = from.token.optional("token")?.map(String::from);
    to.edit_token = from.edit_token.optional("edit_token")?.map(String::from);
    to.world = (from.world.bytes != [0; 16]).then(|| ContentHash::from_bytes(from.world.bytes));
    to.installed = from.installed.optional("installed")?.map(Into::into);
    to.cache = from.cache.optional("cache")?.map(Into::into);
    to.cache_bytes = limit(from.cache_bytes).unwrap_or(to.cache_bytes);
    to.bytes_per_second = limit(from.bytes_per_second);
    to.resident_bytes = limit(from.resident_bytes);
    (to.loads_in_flight, to.bytes_in_flight) =
        (limit(from.loads_in_flight), limit(from.bytes_in_flight));
    (to.loads_per_tick, to.bytes_per_tick) =
        (limit(from.loads_per_tick), limit(from.bytes_per_tick));
    to.silence_timeout = seconds(from.silence_timeout, "silence_timeout")?;
    (to.threads, to.reads_per_poll) = (from.threads as usize, from.reads_per_poll as usize);
    if to.silence_timeout.is_zero() || to.reads_per_poll == 0 || to.threads > 256 {
        return Err(invalid(
            "`silence_timeout` and `reads_per_poll` must be above 0, and `threads` at most 256; \
             start from openacre_client_settings_defaults",
        ));
    }
    Ok(to)
}

fn seconds(value: f64, name: &str) -> Fallible<Duration> {
    if (0.0..=1e9).contains(&value) {
        Ok(Duration::from_secs_f64(value))
    } else {
        Err(invalid(format!(
            "`{name}` is {value}, but must be from 0 to 1e9 seconds"
        )))
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_settings_defaults(out: Out<ClientSettings>) -> Status {
    out.fill(|| Ok(ClientSettings::default()))
}

/// Ends the session. Cells, assets and receipts that the game has kept stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_free(client: Option<Box<Client>>) {
    free(client);
}

/// Sleeps until there may be a reason to poll, or for `timeout` seconds: for tools and loading screens.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_wait(client: Option<&mut Client>, timeout: f64) -> Status {
    call(|| {
        let (client, timeout) = (given(client, "client")?, seconds(timeout, "timeout")?);
        if client.queue.is_empty() {
            client.current = Current::default();
            client.inner.wait(timeout);
        }
        Ok(())
    })
}

/// Where a client stands.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Progress {
    pub struct_size: usize,
    pub connected: bool,
    /// Every cell in range is active. It turns false at once after a teleport.
    pub ready: bool,
    /// Nothing more will come until something changes.
    pub idle: bool,
    /// A cell within some observer's must-have radius is missing.
    pub blocked: bool,
    pub over_budget: bool,
    pub may_edit: bool,
    /// These two make a progress bar.
    pub wanted_cells: u64,
    pub active_cells: u64,
    pub resident_bytes: u64,
    /// The world's hash, size and bounds; zeros with no connection.
    pub world: Hash,
    pub world_cells: u64,
    pub world_min: Vec3,
    pub world_max: Vec3,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_progress(client: Option<&Client>, out: Out<Progress>) -> Status {
    out.fill(|| {
        let client = given(client, "client")?;
        let (status, welcome) = (client.inner.status(), client.inner.welcome());
        let bounds = welcome.and_then(|it| it.bounds);
        Ok(Progress {
            struct_size: 0,
            connected: welcome.is_some(),
            ready: status.ready,
            idle: status.idle && client.queue.is_empty(),
            blocked: status.blocked,
            over_budget: status.over_budget,
            may_edit: welcome.is_some_and(|it| it.may_edit),
            wanted_cells: status.wanted_cells,
            active_cells: status.active_cells,
            resident_bytes: client.inner.resident_bytes(),
            world: welcome.map(|it| it.world).unwrap_or_default().into(),
            world_cells: welcome.map_or(0, |it| it.cells),
            world_min: bounds.map_or([0.0; 3], |it| it.min).into(),
            world_max: bounds.map_or([0.0; 3], |it| it.max).into(),
        })
    })
}

#[repr(u32)]
pub enum LayerState {
    Unloaded = 0,
    /// Held, but not shown.
    Loaded = 1,
    Active = 2,
}

/// Sets a data layer to an OpenacreLayerState. An unknown name comes back as an ERROR event.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_set_layer(
    client: Option<&mut Client>,
    name: Str,
    state: u32,
) -> Status {
    call(|| {
        let states = [
            rust::LayerState::Unloaded,
            rust::LayerState::Loaded,
            rust::LayerState::Active,
        ];
        given(client, "client")?
            .inner
            .set_layer(name.get("name")?, choice(states, state, "state")?);
        Ok(())
    })
}

/// Lowers the budget from the one in the settings; 0 restores that. What no longer fits is unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_set_budget(client: Option<&mut Client>, bytes: u64) -> Status {
    call(|| {
        let client = given(client, "client")?;
        client.inner.set_budget((bytes > 0).then_some(bytes));
        Ok(())
    })
}

/// Asks for an entity by id, whether or not its cell is loaded. An ENTITY event answers.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_find_entity(client: Option<&mut Client>, id: Str) -> Status {
    call(|| {
        given(client, "client")?.inner.find_entity(id.get("id")?);
        Ok(())
    })
}
