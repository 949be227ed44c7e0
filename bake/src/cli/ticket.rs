//! `openacre ticket`

use std::io::{self, Write};
use std::time::SystemTime;

use openacre_streamd::{TicketKeyFlag, ticket::Ticket};

use super::Outcome;
use super::values::{corners, point, size};

/// Sign a ticket that lets one player into a daemon
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre ticket player7 --ticket-key-file key.txt
  openacre ticket player7 --ticket-key-file key.txt --ops subtract,undo --within 0,0,500,500

A game's server signs its own, with any library for JSON Web Tokens.")]
pub(crate) struct Args {
    /// The player's name
    player: String,
    #[command(flatten)]
    key: TicketKeyFlag,
    /// How long it lasts
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    seconds: u32,
    /// The edits that the player may make [default: none]
    #[arg(long, value_name = "OP,...", value_delimiter = ',')]
    ops: Vec<String>,
    /// A rectangle that those must lie in; may be repeated [default: anywhere]
    #[arg(long, value_name = "X0,Z0,X1,Z1", value_parser = corners, allow_hyphen_values = true)]
    within: Vec<[f64; 4]>,
    /// Have each edit wait for the game's server to approve it
    #[arg(long)]
    approve: bool,
    /// Pin the player's observers here
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    position: Option<[f64; 3]>,
    /// The most that the player holds
    #[arg(long, value_name = "SIZE", value_parser = size)]
    resident_bytes: Option<u64>,
    /// The most that the player is sent in a second
    #[arg(long, value_name = "SIZE", value_parser = size)]
    bytes_per_second: Option<u64>,
}

pub(crate) fn run(args: Args) -> Outcome {
    let key = args.key.key()?;
    let key = key.ok_or("there is no key: give --ticket-key-file, or set OPENACRE_TICKET_KEY")?;
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let mut ticket = Ticket::new(args.player, now + u64::from(args.seconds));
    (ticket.ops, ticket.approve, ticket.position) = (args.ops, args.approve, args.position);
    ticket.within = Some(args.within).filter(|it| !it.is_empty());
    (ticket.resident_bytes, ticket.bytes_per_second) = (args.resident_bytes, args.bytes_per_second);
    Ok(writeln!(io::stdout(), "{}", key.sign(&ticket)?)?)
}
