//! What a game's server lets one player do. It is sent as the `token`, in a JSON Web Token.
//!
//! ```
//! # #[cfg(feature = "signing")] {
//! use openacre_protocol::ticket::{Key, Ticket};
//!
//! let key = Key::new("at least 32 bytes, shared with the daemon")?;
//! let mut ticket = Ticket::new("alice", 1_900_000_000);
//! ticket.ops = vec!["subtract".into(), "undo".into()];
//! ticket.within = Some(vec![[0.0, 0.0, 500.0, 500.0]]);
//!
//! let token = key.sign(&ticket)?;
//! assert_eq!(key.verify(&token, 1_800_000_000)?, ticket);
//! assert!(key.verify(&token, 1_900_000_000).is_err());
//! # }
//! # Ok::<(), openacre_protocol::Fault>(())
//! ```

use serde::{Deserialize, Serialize};

use crate::{ErrorCode, Fault, fields::whole};

/// The claims of a ticket. One that is not known is an error, so that a misspelt limit is not lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ticket {
    /// 1 to 48 bytes with no `:`. A player has one session at a time.
    #[serde(rename = "sub")]
    pub player: String,
    /// When the session ends, in seconds since 1970.
    #[serde(rename = "exp", deserialize_with = "whole::required")]
    pub expires: u64,
    /// The most bytes that the player holds. Default: the daemon's limit.
    #[serde(deserialize_with = "whole::optional")]
    pub resident_bytes: Option<u64>,
    /// The most that the player is sent in a second. Default: the daemon's limit.
    #[serde(deserialize_with = "whole::optional")]
    pub bytes_per_second: Option<u64>,
    /// The most observers. Default 4.
    #[serde(deserialize_with = "whole::required")]
    pub observers: u32,
    /// The largest `range_scale` of an observer. Default 1.
    pub range_scale: f64,
    /// How many metres an observer's velocity may add to its range. Default 100.
    pub look_ahead: f64,
    /// Pins the observers here until the game's server moves the pin. Default: they are free.
    pub position: Option<[f64; 3]>,
    /// How far from the pin they may be, in metres. Default 16.
    pub pin_radius: f64,
    /// Whether the player may look up any entity by its id, however far away. Default false.
    pub find_entities: bool,
    /// The edits that the player may make, such as `subtract` and `undo`. Default none.
    pub ops: Vec<String>,
    /// Each edit must lie within one of these, each `[x0, z0, x1, z1]`. Default anywhere.
    pub within: Option<Vec<[f64; 4]>>,
    /// Whether each edit waits for the game's server to approve it. Default false.
    pub approve: bool,
    /// It is not valid before this time.
    #[serde(deserialize_with = "whole::optional", skip_serializing)]
    nbf: Option<u64>,
    // JWT libraries add these by themselves.
    #[serde(skip_serializing)]
    iat: serde_json::Value,
    #[serde(skip_serializing)]
    iss: serde_json::Value,
    #[serde(skip_serializing)]
    jti: serde_json::Value,
}

impl Default for Ticket {
    fn default() -> Self {
        Self {
            player: String::new(),
            expires: 0,
            resident_bytes: None,
            bytes_per_second: None,
            observers: 4,
            range_scale: 1.0,
            look_ahead: 100.0,
            position: None,
            pin_radius: 16.0,
            find_entities: false,
            ops: Vec::new(),
            within: None,
            approve: false,
            nbf: None,
            iat: Default::default(),
            iss: Default::default(),
            jti: Default::default(),
        }
    }
}

fn refused(cause: impl std::fmt::Display) -> Fault {
    Fault::new(ErrorCode::Unauthorized, format!("the ticket {cause}"))
}

impl Ticket {
    /// The longest name of a player.
    pub const MAX_PLAYER_BYTES: usize = 48;

    /// A ticket to stream until `expires`, and to do nothing else.
    pub fn new(player: impl Into<String>, expires: u64) -> Self {
        Self {
            player: player.into(),
            expires,
            ..Self::default()
        }
    }

    /// Checks each claim, and that it is valid at `now`, in seconds since 1970.
    ///
    /// # Errors
    /// Names the first claim that is out of range; or it has [expired](ErrorCode::Expired).
    pub fn validate(&self, now: u64) -> Result<(), Fault> {
        // The clocks of two machines differ a little.
        const LEEWAY: u64 = 60;
        self.check_claims()?;
        if self.expires <= now {
            Err(Fault::new(ErrorCode::Expired, "the ticket has expired"))
        } else if self.nbf > Some(now + LEEWAY) {
            Err(refused("is not valid yet"))
        } else {
            Ok(())
        }
    }

    fn check_claims(&self) -> Result<(), Fault> {
        let lengths = [self.range_scale, self.look_ahead, self.pin_radius];
        let is_rectangle = |[x0, z0, x1, z1]: &[f64; 4]| x0 < x1 && z0 < z1;
        let most = Self::MAX_PLAYER_BYTES;
        Err(refused(
            if !(1..=most).contains(&self.player.len()) || self.player.contains(':') {
                format!("needs a `sub` of 1 to {most} bytes, with no colon")
            } else if self.expires == 0 {
                "needs an `exp`".into()
            } else if !lengths.iter().all(|it| (0.0..=1e9).contains(it)) {
                "needs `range_scale`, `look_ahead` and `pin_radius` from 0 to 1e9".into()
            } else if !self.position.iter().flatten().all(|it| it.is_finite()) {
                "needs a finite `position`".into()
            } else if !self.within.iter().flatten().all(is_rectangle) {
                "needs each of `within` as [x0, z0, x1, z1], with x0 < x1 and z0 < z1".into()
            } else if self.bytes_per_second == Some(0) {
                "needs `bytes_per_second` above 0".into()
            } else if self.ops.iter().any(|it| it == "switch_layer") {
                "may not allow `switch_layer`, which changes other players' edits".into()
            } else {
                return Ok(());
            },
        ))
    }
}

#[cfg(feature = "signing")]
pub use signing::Key;

#[cfg(feature = "signing")]
mod signing {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
    use hmac::{Hmac, KeyInit, Mac};
    use sha2::Sha256;

    use super::{ErrorCode, Fault, Ticket, refused};

    /// The secret that a game's server and its daemon share. It signs with HS256.
    #[derive(Clone, PartialEq, Eq)]
    pub struct Key(Vec<u8>);

    impl Key {
        /// Takes a secret as it is.
        ///
        /// # Errors
        /// If it is under 32 bytes. Any player could try to guess it from their own ticket.
        pub fn new(secret: impl Into<Vec<u8>>) -> Result<Self, Fault> {
            let short =
                "a ticket key needs at least 32 bytes, such as `openssl rand -hex 32` gives";
            let key = Some(Self(secret.into())).filter(|it| it.0.len() >= 32);
            key.ok_or_else(|| Fault::new(ErrorCode::InvalidValue, short))
        }

        fn mac(&self, signed: &str) -> Hmac<Sha256> {
            let mac = Hmac::new_from_slice(&self.0).expect("HMAC takes a key of any length");
            mac.chain_update(signed)
        }

        /// The token to give to the player.
        ///
        /// # Errors
        /// Names the first claim that is out of range.
        pub fn sign(&self, ticket: &Ticket) -> Result<String, Fault> {
            ticket.check_claims()?;
            let header = BASE64.encode(r#"{"alg":"HS256","typ":"JWT"}"#);
            let claims = serde_json::to_vec(ticket).expect("a ticket is plain data");
            let signed = format!("{header}.{}", BASE64.encode(claims));
            let signature = BASE64.encode(self.mac(&signed).finalize().into_bytes());
            Ok(format!("{signed}.{signature}"))
        }

        /// The ticket in `token`, if this key signed it and it is valid at `now`, in seconds since 1970.
        ///
        /// # Errors
        /// Says which of those does not hold.
        pub fn verify(&self, token: &str, now: u64) -> Result<Ticket, Fault> {
            // The header is never trusted to name the algorithm.
            let claims = token.rsplit_once('.').and_then(|(signed, signature)| {
                let signature = BASE64.decode(signature).ok()?;
                self.mac(signed).verify_slice(&signature).ok()?;
                BASE64.decode(signed.split_once('.')?.1).ok()
            });
            let claims = claims.ok_or_else(|| refused("is not signed with this key, by HS256"))?;
            let mut json = serde_json::Deserializer::from_slice(&claims);
            let ticket: Ticket = serde_path_to_error::deserialize(&mut json)
                .map_err(|cause| refused(format!("cannot be read: {cause}")))?;
            ticket.validate(now).map(|()| ticket)
        }
    }

    impl std::fmt::Debug for Key {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("Key").finish_non_exhaustive()
        }
    }
}
