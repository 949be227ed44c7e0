//! Runs the client's draw list for one page's camera, over the cells and levels that the page says it holds.
//!
//! It has a WebSocket and a thread of its own, and sends one [`Answer`] for each [`Request`].

mod answer;
mod navmesh;

use std::{
    collections::BTreeMap,
    io,
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use openacre_client::drawing::{Camera, Holdings, Viewer};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use tungstenite::{
    Error, Message, WebSocket,
    protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
};

use self::{answer::Answer, navmesh::Navmesh};
use super::Outcome;
use crate::{
    Handle,
    http::{TIMEOUT, websocket},
};

/// The page's own budget.
const MOST_BYTES: u64 = 512 << 20;
const MOST_REQUEST_BYTES: usize = 8 << 20;
/// From the start of one answer to that of the next.
const SHORTEST_ROUND: Duration = Duration::from_millis(30);
/// A page that neither asks nor reads for this long loses its list. It connects again when it needs one.
const IDLE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Request {
    eye: [f64; 3],
    /// The columns of a matrix from the eye to clip space. Without one, it sees all round.
    view: Option<[[f32; 4]; 4]>,
    /// The metres outside that view in which things are still listed.
    #[serde(default)]
    margin: f32,
    /// Since the last request.
    #[serde(default)]
    seconds: f32,
    /// How far from the eye the navmesh's tiles are wanted, if they are.
    navmesh: Option<f64>,
    /// Left out while it stays the same.
    held: Option<Held>,
    /// The ids of the draws, ground and tiles that need not be described again.
    #[serde(default)]
    known: FxHashSet<ContentHash>,
}

#[derive(Deserialize)]
struct Held {
    cells: BTreeMap<String, ContentHash>,
    levels: BTreeMap<ContentHash, usize>,
}

impl Request {
    fn camera(&self) -> Outcome<Camera> {
        let others = self.view.iter().flatten().flatten().chain([&self.margin]);
        let mut numbers = others.map(|&it| f64::from(it)).chain(self.eye);
        if !numbers.all(|it| it.abs() <= 1e12) {
            return Err("the camera's numbers must be within 10¹² of 0".into());
        }
        let Some(view) = self.view else {
            return Ok(Camera::all_round(self.eye));
        };
        let mut camera = Camera::from_view_projection(self.eye, view);
        camera.widen(self.margin);
        Ok(camera)
    }
}

pub(super) struct Socket(WebSocket<TcpStream>);

impl Socket {
    pub(super) fn accept(mut stream: TcpStream, key: &str) -> io::Result<Self> {
        websocket::upgrade(&mut stream, key, Some("draws"))?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(IDLE))?;
        let config = WebSocketConfig::default()
            .max_message_size(Some(MOST_REQUEST_BYTES))
            .max_frame_size(Some(MOST_REQUEST_BYTES));
        let socket = WebSocket::from_raw_socket(stream, Role::Server, Some(config));
        Ok(Self(socket))
    }

    /// Says why in a text message, and closes.
    pub(super) fn refuse(mut self, reason: &str) {
        _ = self.0.send(Message::text(reason));
        // Closing with a request unread would reset the connection, and the reason could be lost.
        _ = self.0.read();
    }

    pub(super) fn serve(mut self, server: &Handle) {
        let mut scene = Scene {
            viewer: Viewer::new(MOST_BYTES),
            navmesh: Navmesh::default(),
            unread: Vec::new(),
        };
        while let Some(request) = self.next_request(server) {
            let start = Instant::now();
            match scene.answer(&request, server) {
                Ok(bytes) => {
                    if self.0.send(Message::binary(bytes)).is_err() {
                        return;
                    }
                }
                Err(error) => return self.refuse(&error.to_string()),
            }
            thread::sleep(SHORTEST_ROUND.saturating_sub(start.elapsed()));
        }
    }

    fn next_request(&mut self, server: &Handle) -> Option<tungstenite::Bytes> {
        use io::ErrorKind::{TimedOut, WouldBlock};
        let start = Instant::now();
        while start.elapsed() < IDLE && !server.is_stopping() {
            match self.0.read() {
                Ok(data @ (Message::Text(_) | Message::Binary(_))) => {
                    return Some(data.into_data());
                }
                Ok(_) => {}
                Err(Error::Io(error)) if matches!(error.kind(), TimedOut | WouldBlock) => {}
                Err(_) => break,
            }
        }
        None
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let (code, reason) = (CloseCode::Normal, "".into());
        _ = self.0.get_ref().set_write_timeout(Some(TIMEOUT));
        _ = self.0.close(Some(CloseFrame { code, reason }));
    }
}

struct Scene {
    viewer: Viewer,
    navmesh: Navmesh,
    /// The page's cells of which the viewer has no revision.
    unread: Vec<ContentHash>,
}

impl Scene {
    fn answer(&mut self, request: &[u8], server: &Handle) -> Outcome<Vec<u8>> {
        let request: Request = serde_json::from_slice(request)?;
        let (camera, mut answer) = (request.camera()?, Answer::new(&request.known));
        if let Some(Held { cells, levels }) = request.held {
            let world = server.ask(TIMEOUT, |it| it.service.world().clone());
            let world = world.ok_or("the planning thread does not answer")?;
            let mut holdings = Holdings::default();
            (holdings.cells, holdings.levels) = (cells, levels);
            answer.report(self.viewer.hold(&world, &holdings));
            for cell in self.viewer.cells() {
                holdings.cells.remove(cell.id());
            }
            self.unread = holdings.cells.into_values().collect();
        }
        answer.report(self.viewer.update(&camera, request.seconds));
        answer.add_list(self.viewer.list())?;
        let cells = self.viewer.cells().filter(|_| request.navmesh.is_some());
        answer.report(self.navmesh.follow(cells));
        let reach = request.navmesh.unwrap_or_default();
        (self.navmesh.tiles_near(camera.eye, reach)).for_each(|it| answer.add_tile(it));
        answer.finish(&self.unread)
    }
}
