//! A relay on loopback that behaves as the internet does to TCP.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

const PACKET_BYTES: usize = 1400;
/// One packet in so many is lost. TCP then holds back all that follows, until it has been sent again.
const LOSS: usize = 100;

pub(super) struct SlowLink {
    pub(super) address: SocketAddr,
    received: Arc<AtomicU64>,
    open: Arc<Mutex<Option<TcpStream>>>,
}

impl SlowLink {
    /// Each connection goes to wherever `daemon` says at the time. `delay` is for one way.
    pub(super) fn new(daemon: Arc<Mutex<String>>, delay: Duration, mut random: Rng) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Self {
            address: listener.local_addr().unwrap(),
            received: Arc::default(),
            open: Arc::default(),
        };
        let (received, open) = (link.received.clone(), link.open.clone());
        thread::spawn(move || {
            for game in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&*daemon.lock().unwrap()) else {
                    continue;
                };
                pump(&game, &far, delay, random.fork(), Arc::default());
                pump(&far, &game, delay, random.fork(), received.clone());
                *open.lock().unwrap() = Some(game);
            }
        });
        link
    }

    /// Bytes from the daemon.
    pub(super) fn received(&self) -> u64 {
        self.received.load(Relaxed)
    }

    pub(super) fn cut(&self) {
        _ = (self.open.lock().unwrap().take()).map(|it| it.shutdown(Shutdown::Both));
    }
}

fn pump(from: &TcpStream, to: &TcpStream, delay: Duration, mut random: Rng, count: Arc<AtomicU64>) {
    let [mut from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
    _ = to.set_nodelay(true);
    let (sender, on_the_way) = mpsc::sync_channel::<(Instant, Vec<u8>)>(64);
    thread::spawn(move || {
        let mut bytes = [0; 16 << 10];
        while let Ok(length @ 1..) = from.read(&mut bytes) {
            count.fetch_add(length as u64, Relaxed);
            let is_lost = random.usize(..LOSS) < length.div_ceil(PACKET_BYTES);
            let due = Instant::now() + delay * if is_lost { 3 } else { 1 };
            if sender.send((due, bytes[..length].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        _ = on_the_way.iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        _ = to.shutdown(Shutdown::Both);
    });
}
