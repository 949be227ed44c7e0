//! Divides the process's descriptors, so that connections cannot take those that reading cells needs.

/// The most connections of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capacity {
    /// Those that have been welcomed.
    pub(crate) clients: usize,
    /// Those that have not. A new one takes the place of the oldest.
    pub(crate) pending: usize,
    /// HTTP connections whose request has not arrived, likewise.
    pub(crate) pending_http: usize,
    /// HTTP requests that are being answered, and as many again for `/health`.
    pub(crate) http_requests: usize,
}

impl Capacity {
    pub(crate) fn new(max_connections: usize) -> Self {
        #[cfg(unix)]
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        #[cfg(not(unix))]
        let limit = None::<u64>;
        let descriptors = limit.and_then(|it| it.try_into().ok());
        Self::within(descriptors.unwrap_or(usize::MAX), max_connections)
    }

    /// Of the inspector's pages at once. Each takes the place of a request, and holds its cells in memory.
    pub(crate) fn draw_lists(&self) -> usize {
        (self.http_requests / 2).min(4)
    }

    fn within(descriptors: usize, max_connections: usize) -> Self {
        // Open packs, listeners, locks, and what an editor writes.
        let files = (descriptors / 8).clamp(24, 1024);
        let pending = (descriptors / 16).clamp(4, 1024);
        let pending_http = (descriptors / 32).clamp(2, 256);
        let http_requests = (descriptors / 64).clamp(2, 32);
        let others = files + pending + pending_http + 2 * http_requests;
        Self {
            clients: descriptors
                .saturating_sub(others)
                .max(1)
                .min(max_connections),
            pending,
            pending_http,
            http_requests,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_leave_an_eighth_of_the_descriptors_and_ample_ones_change_nothing() {
        for descriptors in [64, 256, 1024, 4096] {
            let it = Capacity::within(descriptors, 4096);
            let sockets = it.clients + it.pending + it.pending_http + 2 * it.http_requests;
            assert!(sockets <= descriptors - descriptors / 8 && it.clients > descriptors / 3);
        }
        assert_eq!(Capacity::within(65_536, 4096).clients, 4096);
    }
}
