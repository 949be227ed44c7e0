//! From an observer's move to its first load, over loopback TCP.

use std::{
    io::{Read, Write},
    net::TcpListener,
    thread,
};

use openacre_protocol::ServerMessage;
use openacre_streamd::{Server, Settings};
use openacre_worldpart::World;

use crate::{
    Sides,
    bare_client::{BareClient, dial},
    median, time, worlds,
};

/// Steps in one lap of a circle. Each is 48 m, and brings about a dozen cells into range.
const STEPS: u32 = 80;
/// About the size of an observer message.
const ECHO_BYTES: usize = 32;

pub(super) fn round_trip() -> Sides {
    let folder = worlds::small_cells(100);
    let server = Server::bind(
        World::open(folder.path()).unwrap(),
        &["127.0.0.1:0".parse().unwrap()],
        &Settings::default(),
    )
    .unwrap();
    let mut client = BareClient::connect(&server.addresses()[0].to_string());
    let running = server.spawn().unwrap();
    let mut lap = move || {
        let _alive = (&running, &folder);
        let step = |step: u32| {
            let (sin, cos) = (f64::from(step) / f64::from(STEPS) * std::f64::consts::TAU).sin_cos();
            let took = time(|| {
                client.place("p1", [3000.0 + 610.0 * cos, 0.0, 3000.0 + 610.0 * sin]);
                client.flush();
                while !matches!(client.receive(), ServerMessage::Load(_)) {}
            });
            assert!(client.settle() > 200);
            took
        };
        median((0..STEPS).map(step).collect())
    };
    // The first lap has every cell verified.
    lap();

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut stream = dial(&listener.local_addr().unwrap().to_string());
    thread::spawn(move || {
        let (mut stream, mut bytes) = (listener.accept().unwrap().0, [0; ECHO_BYTES]);
        stream.set_nodelay(true).unwrap();
        while stream
            .read_exact(&mut bytes)
            .and_then(|()| stream.write_all(&bytes))
            .is_ok()
        {}
    });
    let mut echo = move |step: u32| {
        let mut back = [0; ECHO_BYTES];
        let took = time(|| {
            stream
                .write_all(&[step as u8; ECHO_BYTES])
                .and_then(|()| stream.read_exact(&mut back))
                .unwrap()
        });
        assert_eq!(back, [step as u8; ECHO_BYTES]);
        took
    };
    Sides::new(move || median((0..STEPS).map(&mut echo).collect()), lap)
}
