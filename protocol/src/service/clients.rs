//! Who is connected, for tools such as the inspector.

use openacre_worldpart::schedule::{ClientId, ObserverId, Scheduler};

use super::{Service, session::Session};

/// One client of a [`Service`].
#[derive(Clone, Copy)]
pub struct ClientInfo<'a> {
    id: ClientId,
    session: &'a Session,
}

impl<'a> ClientInfo<'a> {
    /// What the scheduler knows it by.
    pub fn id(&self) -> ClientId {
        self.id
    }

    /// The name in its hello.
    pub fn name(&self) -> Option<&'a str> {
        self.session.name.as_deref()
    }

    /// Each with the id that the client gave it, in no order.
    pub fn observers(&self) -> impl ExactSizeIterator<Item = (&'a str, ObserverId)> + use<'a> {
        (self.session.observers.iter()).map(|(name, &(id, _))| (name.as_str(), id))
    }
}

impl std::fmt::Debug for ClientInfo<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ClientInfo").field(&self.id).finish()
    }
}

impl Service {
    /// The clients, in the order in which they connected.
    pub fn clients(&self) -> Vec<ClientInfo<'_>> {
        let sessions = self.sessions.iter();
        let mut clients: Vec<_> = sessions
            .map(|(&id, session)| ClientInfo { id, session })
            .collect();
        clients.sort_unstable_by_key(|it| it.id.number());
        clients
    }

    /// For what the clients hold and want.
    pub fn scheduler(&self) -> &Scheduler {
        self.streamer.scheduler()
    }
}
