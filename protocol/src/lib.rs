//! The messages between the Openacre daemon and its clients, and the two forms that carry them.
//!
//! A game wants `openacre-client` instead. This crate is for those who write another client or
//! transport: [`ClientMessage`] and [`ServerMessage`] are the vocabulary, a [`Form`] encodes them,
//! a [`Decoder`] finds them in a stream of bytes, and a `Service` answers them from a world.
//!
//! ```
//! use openacre_protocol::{ClientMessage, Decoder, Form, Observer};
//!
//! let message = ClientMessage::Observer(Observer::new("p1", [10.0, 0.0, 20.0]));
//! let mut bytes = Vec::new();
//! Form::Json.encode(&message, &mut bytes);
//! assert_eq!(bytes, b"{\"type\":\"observer\",\"id\":\"p1\",\"position\":[10.0,0.0,20.0]}\n");
//!
//! let mut decoder = Decoder::new(Form::Json);
//! decoder.push(&bytes);
//! assert_eq!(decoder.decode()?, Some(message));
//! # Ok::<(), openacre_protocol::DecodeError>(())
//! ```
//!
//! The default feature `service` adds the `Service`. The feature `socket` adds `Connection`, which
//! carries messages over a non-blocking socket, and `signing` adds the key for a player's
//! [`ticket`]. Bytes that are not a message give a
//! [`DecodeError`], and a request that is refused is answered with a [`Fault`], which has an [`ErrorCode`].

mod address;
mod binary;
mod client_message;
pub mod edit;
mod error;
mod fields;
mod form;
mod json;
mod layouts;
#[cfg(feature = "socket")]
mod outbox;
mod records;
mod server_message;
#[cfg(feature = "service")]
mod service;
#[cfg(feature = "socket")]
mod socket;
pub mod ticket;

pub use address::{Address, AddressError};
pub use client_message::{
    Ack, ClientMessage, Compression, Delivery, Explain, Failure, Fetch, Hello, Named, Observer,
    Pin, Renew, SetBudget, SetLayer, Verdict,
};
pub use error::{DecodeError, ErrorCode, Fault};
pub use form::{Decoder, Form, Message};
pub use openacre_worldpart as worldpart;
pub use server_message::{
    Asset, Change, ClientFindings, Data, DropAsset, EntityAnswer, Explained, FoundEntity, Load,
    ObserverState, Proposal, ServerMessage, Synced, Welcome,
};
#[cfg(feature = "service")]
pub use service::{ClientInfo, Service, Traffic};
#[cfg(feature = "socket")]
pub use socket::{Connection, Socket};

/// The version that [`Hello`] and [`Welcome`] carry.
pub const VERSION: u32 = 1;
