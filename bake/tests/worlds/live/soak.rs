//! Players on slow links dig and build, while their server is killed again and again, and compacted.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use openacre::inspect;
use openacre_client::{Client, ErrorCode, Event, Settings};
use openacre_streamd::ticket::{Key, Ticket};

use super::slow_link::SlowLink;
use super::*;
use crate::commands::baked_starter;
use crate::samples::between;

const KEY: &str = "0123456789abcdef0123456789abcdef";

struct Plan<'a> {
    world: PathBuf,
    /// What the players build with.
    prop: &'a str,
    players: usize,
    edits: usize,
    kills: usize,
    /// MB by which memory may still grow at the end, while the caches of a short run fill.
    slack: u64,
}

struct Server {
    folder: TempDir,
    world: PathBuf,
    address: Arc<Mutex<String>>,
    process: Option<Child>,
}

impl Server {
    /// `OPENACRE_BIN` may name the folder of a release build.
    fn command(&self, name: &str, flags: &str) -> Command {
        let other = env::var_os("OPENACRE_BIN").map(|it| Path::new(&it).join("openacre"));
        let mut command = Command::new(other.unwrap_or(env!("CARGO_BIN_EXE_openacre").into()));
        command.arg(name).arg(&self.world).args(flags.split(' '));
        command.current_dir(&self.folder).stdout(Stdio::piped());
        command
    }

    fn run(&self, name: &str, flags: &str) {
        let output = self.command(name, flags).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn start(&mut self) {
        let mut command = self.command(
            "serve",
            "-o live --base shipped --allow-edits --listen 127.0.0.1:0",
        );
        command
            .env("OPENACRE_TICKET_KEY", KEY)
            .env("OPENACRE_OPERATOR_TOKEN", "ours");
        let process = self.process.insert(command.spawn().unwrap());
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next();
        *self.address.lock().unwrap() = line
            .expect("it starts")
            .unwrap()
            .replace("listening on ", "");
    }

    fn kill(&mut self) {
        _ = self.process.take().map(|mut it| (it.kill(), it.wait()));
    }

    /// Its anonymous memory, and the files that it does not share with its base, in MB.
    fn footprint(&self) -> [u64; 2] {
        fn own_bytes(path: &Path) -> u64 {
            match (fs::read_dir(path), path.metadata()) {
                (Ok(entries), _) => entries.flatten().map(|it| own_bytes(&it.path())).sum(),
                (_, about) => about.map_or(0, |it| if it.nlink() == 1 { it.len() } else { 0 }),
            }
        }
        let status = fs::read_to_string(format!(
            "/proc/{}/status",
            self.process.as_ref().unwrap().id()
        ))
        .unwrap();
        let memory = status
            .split("RssAnon:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap();
        [
            memory.parse::<u64>().unwrap() / 1000,
            own_bytes(&self.folder.path().join("live")) / 1_000_000,
        ]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

struct Player {
    name: String,
    client: Client,
    link: SlowLink,
    /// On the ground.
    home: [f64; 3],
    sent: usize,
    is_waiting: bool,
    last_made: Option<String>,
}

impl Player {
    fn act(&mut self, prop: &str, random: &mut Rng) {
        let [x, y, z] = self.home;
        let at = [
            x + between(random, -6.0, 6.0),
            y + between(random, -1.5, 0.5),
            z + between(random, -6.0, 6.0),
        ];
        let name = format!("{} {}", self.name, self.sent);
        let fields = match (random.usize(..20), self.last_made.take()) {
            (0, Some(last)) => json!({"op": "undo", "edit": last}),
            (1, _) => {
                json!({"op": "place", "prop": name, "like": prop, "position": [at[0] + 14.0, y, at[2]], "scale": [0.2, 0.2, 0.2]})
            }
            _ => {
                json!({"op": "subtract", "only": "terrain", "shape": {"sphere": {"center": at, "radius": 0.75}}})
            }
        };
        let id = format!("{}{}", fields["op"].as_str().unwrap(), self.sent);
        self.client.edit(edit(&id, fields));
        self.client.set_observer("player", at).unwrap();
        (self.sent, self.is_waiting) = (self.sent + 1, true);
    }

    fn poll(&mut self, acknowledged: &mut BTreeMap<u64, String>) {
        for event in self.client.poll() {
            match event {
                Event::Edited(it) => {
                    let earlier =
                        acknowledged.insert(it.number, format!("{}:{}", self.name, it.id));
                    assert_eq!(
                        earlier, None,
                        "an acknowledged edit was lost, and its number given again"
                    );
                    (self.is_waiting, self.last_made) =
                        (false, Some(it.id).filter(|it| !it.starts_with("undo")));
                }
                // The compaction may have folded what it would undo.
                Event::Error(it)
                    if it.edit.as_ref().is_some_and(|id| id.starts_with("undo"))
                        && it.code != ErrorCode::Damaged =>
                {
                    self.is_waiting = false;
                }
                Event::Error(fault) => panic!("{}: {fault}", self.name),
                _ => {}
            }
        }
    }
}

/// In groups of five, who see each other's work. All have the game installed, and half share a cache.
fn join(plan: &Plan<'_>, server: &Server, random: &mut Rng) -> Vec<Player> {
    let shipped = server.folder.path().join("shipped");
    let (world, key) = (World::open(&shipped).unwrap(), Key::new(KEY).unwrap());
    let (bounds, mut camp) = (world.bounds().unwrap(), [0.0; 2]);
    let player = |number: usize| {
        if number.is_multiple_of(5) {
            camp = [0, 2]
                .map(|axis| bounds.min[axis] + bounds.size()[axis] * between(random, 0.2, 0.8));
        }
        let [x, z] = camp.map(|it| it + between(random, -60.0, 60.0));
        let mut ticket = Ticket::new(format!("p{number}"), u32::MAX.into());
        ticket.ops = ["subtract", "place", "undo"].map(String::from).into();
        let mut settings = Settings::default();
        (settings.token, settings.installed) =
            (Some(key.sign(&ticket).unwrap()), Some(shipped.clone()));
        settings.cache = number
            .is_multiple_of(2)
            .then(|| server.folder.path().join("downloads"));
        let delay = Duration::from_millis(random.u64(10..60));
        let link = SlowLink::new(server.address.clone(), delay, random.fork());
        Player {
            name: ticket.player,
            client: Client::connect(link.address.to_string().parse().unwrap(), &settings).unwrap(),
            link,
            home: [
                x,
                inspect::ground_at(&world, [x, z])
                    .unwrap()
                    .unwrap()
                    .position[1],
                z,
            ],
            sent: 0,
            is_waiting: false,
            last_made: None,
        }
    };
    (0..plan.players).map(player).collect()
}

fn soak(plan: &Plan<'_>) {
    let mut server = Server {
        folder: tempfile::tempdir().unwrap(),
        world: plan.world.clone(),
        address: Arc::default(),
        process: None,
    };
    server.run("bake", "-o shipped");
    server.start();
    let (mut random, mut acknowledged) = (Rng::with_seed(1), BTreeMap::new());
    let mut players = join(plan, &server, &mut random);
    let (began, mut kills, mut footprints) = (Instant::now(), 0, Vec::new());
    let mut progress = (0, Instant::now());
    loop {
        thread::sleep(Duration::from_millis(20));
        players.iter_mut().for_each(|it| it.poll(&mut acknowledged));
        let count = acknowledged.len();
        if count > progress.0 {
            progress = (count, Instant::now());
            if random.usize(..plan.edits) < 4 * plan.players {
                players[random.usize(..plan.players)].link.cut();
            }
        }
        assert!(
            progress.1.elapsed().as_secs() < 180,
            "stuck after {count} edits"
        );
        if count * 10 >= plan.edits * (footprints.len() + 1) {
            footprints.push(server.footprint());
            println!(
                "{count} edits at {:.0?}: {:?} MB in memory and on disk",
                began.elapsed(),
                footprints.last().unwrap()
            );
        }
        // The last two fifths run unbroken, to show a leak.
        if kills < plan.kills && count * plan.kills * 5 >= plan.edits * (kills + 1) * 3 {
            server.kill();
            kills += 1;
            if kills == plan.kills / 2 {
                server.run(
                    "compact",
                    "--journal live/openacre.edits --baked live --keep 10",
                );
            }
            server.start();
        }
        if count < plan.edits {
            (players.iter_mut().filter(|it| !it.is_waiting))
                .for_each(|it| it.act(plan.prop, &mut random));
        } else if players.iter().all(|it| !it.is_waiting) {
            break;
        }
    }
    let minutes = began.elapsed().as_secs_f64() / 60.0;
    let mut received: Vec<_> = players.iter().map(|it| it.link.received()).collect();
    received.sort_unstable();
    let rates = [0, plan.players / 2, plan.players - 1]
        .map(|it| (received[it] as f64 / minutes / 1e3).round());
    println!(
        "{:.0} edits a minute. Least, median and most kB a minute: {rates:?}",
        acknowledged.len() as f64 / minutes
    );

    let mut source = WorldSource::read(&plan.world).unwrap();
    source.edits = Some(server.folder.path().join("live/openacre.edits"));
    let (fresh, deadline) = (
        hashes(&bake(&source)),
        Instant::now() + Duration::from_secs(180),
    );
    let is_current = |it: &Player| {
        let mut cells = it.client.active_cells();
        it.client.is_ready()
            && it.client.status().idle
            && cells.all(|it| fresh.get(it.id()) == Some(&it.hash()))
    };
    while let Some(behind) = players.iter().find(|it| !is_current(it)) {
        assert!(
            Instant::now() < deadline,
            "{} at {:?} lacks a fresh bake's {:?}",
            behind.name,
            behind.client,
            Vec::from_iter(
                behind
                    .client
                    .active_cells()
                    .filter(|it| fresh.get(it.id()) != Some(&it.hash()))
            )
        );
        thread::sleep(Duration::from_millis(20));
        players.iter_mut().for_each(|it| it.poll(&mut acknowledged));
    }
    assert!(
        players
            .iter()
            .all(|it| it.client.active_cells().count() > 9)
    );
    check_history(&server, &acknowledged);
    let (settled, last) = (footprints[7], footprints[9]);
    assert!(
        last[0] < settled[0] * 21 / 20 + plan.slack && last[1] < settled[1] * 3 / 2 + 50,
        "{footprints:?}"
    );
}

/// Every acknowledged edit still has its number, and there is no other.
fn check_history(server: &Server, acknowledged: &BTreeMap<u64, String>) {
    let mut settings = Settings::default();
    settings.token = Some("ours".into());
    let mut operator =
        Client::connect(server.address.lock().unwrap().parse().unwrap(), &settings).unwrap();
    let mut listed = BTreeSet::new();
    super::players::next(&mut operator, |it| {
        matches!(it, Event::Connected).then_some(())
    });
    loop {
        operator.list_edits(listed.last().copied().unwrap_or(0));
        let list = super::players::next(&mut operator, |it| {
            if let Event::Edits(it) = it {
                Some(it)
            } else {
                None
            }
        });
        assert!(list.folded > 0 && acknowledged.keys().copied().eq(1..=list.total));
        if list.edits.is_empty() {
            return assert!(listed.into_iter().eq(list.folded + 1..=list.total));
        }
        for entry in list.edits {
            assert_eq!(entry.id, acknowledged[&entry.number]);
            listed.insert(entry.number);
        }
    }
}

#[test]
fn a_few_players_lose_nothing_to_kills_and_a_compaction() {
    let folder = baked_starter();
    soak(&Plan {
        world: folder.path().join("world.toml"),
        prop: "cottage",
        players: 5,
        edits: 100,
        kills: 4,
        slack: 80,
    });
}

#[test]
#[ignore = "it takes a long time, and OPENACRE_WORLD must name a world with a prop `boulder`"]
fn sixty_players_make_twenty_thousand_edits() {
    soak(&Plan {
        world: env::var_os("OPENACRE_WORLD")
            .expect("set OPENACRE_WORLD")
            .into(),
        prop: "boulder",
        players: 60,
        edits: 20_000,
        kills: 50,
        slack: 0,
    });
}
