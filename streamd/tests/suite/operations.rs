//! A daemon that runs on through later bakes and damage, and reports on itself.

use std::{fs, net::SocketAddr, path::Path};

use openacre_client::{Client, Delivery};
use openacre_streamd::{Address, Running, Server, ServerError, Settings};
use openacre_worldpart::World;

use crate::{
    client::settings,
    fixture::{Game, HERE, THERE, bake, http, make_writable, metric, wait_until},
};

pub(crate) fn inspected(folder: &Path, settings: &Settings) -> (Running, Address, SocketAddr) {
    let any = ["127.0.0.1:0".parse().unwrap()];
    let mut server = Server::bind(World::open(folder).unwrap(), &any, settings).unwrap();
    let (address, web) = (
        server.addresses()[0].clone(),
        server.inspect("127.0.0.1:0").unwrap(),
    );
    (server.spawn().unwrap(), address, web)
}

fn packs(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder.join("packs")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn old_packs_stay_while_a_client_needs_them_and_are_collected_afterwards() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 100, |_, _| 1);
    let (_server, address, web) = inspected(folder.path(), &Settings::default());
    let mut game = Game::new(Client::connect(address, &Default::default()));
    game.go(HERE);
    let (old, loads) = (packs(folder.path()), game.loads);

    game.unfinished = Some(Vec::new());
    let world = bake(folder.path(), 100, |x, z| 1 + u8::from((x, z) == (4, 4)));
    game.play_until(|game| game.loads == loads + 1);
    assert_eq!(
        (metric(web, "old_revisions"), metric(web, "revisions_total")),
        (1, 1)
    );
    assert!(old.iter().all(|pack| pack.exists()));

    game.unfinished = None;
    game.play_until(|game| game.client.status().idle);
    game.assert_covers(&world, HERE);
    wait_until("the old pack is gone", || {
        old.iter().any(|pack| !pack.exists())
    });
    game.go(THERE);
    game.assert_covers(&world, THERE);
}

#[test]
fn a_flipped_truncated_or_deleted_pack_is_reported_never_served_and_served_again_once_mended() {
    let harms: [fn(&Path, &[u8]); 3] = [
        |pack, bytes| fs::write(pack, bytes.iter().map(|it| it ^ 1).collect::<Vec<_>>()).unwrap(),
        |pack, bytes| fs::write(pack, &bytes[..100]).unwrap(),
        |pack, _| fs::remove_file(pack).unwrap(),
    ];
    let trial = |harm: fn(&Path, &[u8]), delivery: Delivery| {
        let folder = tempfile::tempdir().unwrap();
        let world = bake(folder.path(), 100, |_, _| 1);
        let (_server, address, web) = inspected(folder.path(), &Settings::default());
        // The first client has every cell verified, so the harm must be noticed afresh.
        Game::new(Client::connect(address.clone(), &Default::default())).go(HERE);
        let pack = packs(folder.path()).remove(0);
        let (bytes, spare) = (fs::read(&pack).unwrap(), folder.path().join("spare"));
        // File times are only as fine as the system's tick.
        std::thread::sleep(std::time::Duration::from_millis(20));
        make_writable(&pack);
        harm(&pack, &bytes);

        let mut game = Game::new(Client::connect(
            address,
            &settings(|it| it.delivery = delivery),
        ));
        game.go(HERE);
        if game.loads > 0 {
            // The daemon still has the deleted file open, and its bytes are whole.
            assert!(delivery == Delivery::Inline && !pack.exists());
            return game.assert_covers(&world, HERE);
        }
        let errors = game.errors().count();
        assert!(
            errors > 20 && game.errors().all(|it| it.cell.is_some()) && !game.client.is_ready()
        );
        assert!(http(web, "GET /health HTTP/1.1").contains("degraded"));

        fs::write(&spare, bytes)
            .and_then(|()| fs::rename(&spare, &pack))
            .unwrap();
        // Each cell is probed on its own timer, so those past the range may be mended after it is ready.
        game.play_until(|game| {
            let status = game.client.status();
            status.idle && status.active_cells == status.wanted_cells
        });
        game.assert_covers(&world, HERE);
        assert_eq!(
            (game.errors().count(), metric(web, "damaged_parts")),
            (errors, 0)
        );
    };
    std::thread::scope(|scope| {
        for (harm, delivery) in harms
            .iter()
            .flat_map(|&it| [(it, Delivery::Mapped), (it, Delivery::Inline)])
        {
            scope.spawn(move || trial(harm, delivery));
        }
    });
}

#[test]
fn a_damaged_manifest_leaves_the_old_world_served_until_the_next_good_bake() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 100, |_, _| 1);
    let (_server, address, web) = inspected(folder.path(), &Settings::default());
    let broken = format!("openacre-world 1 {}\n{}", "0".repeat(32), "{".repeat(100));
    fs::write(folder.path().join("openacre.manifest"), broken).unwrap();
    wait_until("it is noticed", || {
        http(web, "GET /health HTTP/1.1").contains("degraded")
    });
    let mut game = Game::new(Client::connect(address, &Default::default()));
    game.go(HERE);
    game.assert_covers(&world, HERE);
    let world = bake(folder.path(), 100, |_, _| 2);
    game.play_until(|game| {
        game.client.welcome().unwrap().world == world.hash() && game.client.status().idle
    });
    game.assert_covers(&world, HERE);
    assert!(http(web, "GET /health HTTP/1.1").contains("\"ok\""));
}

/// Copies what `live` lacks of one of the world's subfolders.
fn deploy(from: &Path, live: &Path, subfolder: &str) {
    for entry in fs::read_dir(from.join(subfolder)).unwrap().flatten() {
        let target = live.join(subfolder).join(entry.file_name());
        if !target.exists() {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

#[test]
fn a_revision_is_taken_up_only_once_its_files_have_come_and_the_old_one_is_then_removed() {
    let [live, next] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let old = bake(live.path(), 100, |_, _| 1).hash();
    let new = bake(next.path(), 100, |_, _| 2).hash();
    let (_server, _, web) = inspected(live.path(), &Settings::default());
    let health = || http(web, "GET /health HTTP/1.1");
    assert!(health().contains("\"ok\""));
    let manifest = "openacre.manifest";
    fs::copy(next.path().join(manifest), live.path().join(manifest)).unwrap();
    for subfolder in ["index", "packs"] {
        wait_until("it is noticed", || health().contains("degraded"));
        assert!(health().contains(&old.to_string()));
        deploy(next.path(), live.path(), subfolder);
    }
    wait_until("it is served", || health().contains(&new.to_string()));
    assert!(health().contains("\"ok\""));
    wait_until("the old pack is gone", || packs(live.path()).len() == 1);
    assert!(World::open(live.path()).unwrap().verify(drop).is_whole());
}

#[test]
fn a_world_that_lacks_its_index_at_the_start_is_not_called_healthy() {
    let [live, whole] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    _ = [&live, &whole].map(|it| bake(it.path(), 100, |_, _| 1));
    let pages = fs::read_dir(live.path().join("index")).unwrap();
    pages.for_each(|it| fs::remove_file(it.unwrap().path()).unwrap());
    let (_server, _, web) = inspected(live.path(), &Settings::default());
    let is = |status: &str| http(web, "GET /health HTTP/1.1").contains(status);
    wait_until("it is noticed", || {
        is("degraded") && is("\"files_missing\":true")
    });
    deploy(whole.path(), live.path(), "index");
    wait_until("it is mended", || is("\"ok\""));
}

#[test]
fn metrics_count_what_a_client_did_and_need_the_token_where_health_does_not() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 100, |_, _| 1);
    let (_server, address, web) = inspected(folder.path(), &Settings::default());
    let mut game = Game::new(Client::connect(address, &Default::default()));
    game.go(HERE);
    let figures =
        ["clients", "observers", "loads_total", "resident_bytes"].map(|it| metric(web, it));
    assert_eq!(
        figures,
        [1, 1, game.loads as u64, game.client.resident_bytes()]
    );
    let passes = metric(web, "pass_seconds_count");
    assert!(passes > 0 && metric(web, "pass_seconds_bucket{le=\"+Inf\"}") >= passes);
    let text = http(web, "GET /metrics HTTP/1.1");
    assert!(text.contains("# TYPE openacre_loads_total counter\n"));
    assert!(text.contains("\nopenacre_world_info{hash=\""));

    let mut guarded = Settings::default();
    guarded.token = Some("sesame".into());
    let (_server, _, web) = inspected(folder.path(), &guarded);
    for (request, status) in [
        ("GET /health HTTP/1.0", 200),
        ("GET /metrics HTTP/1.1", 401),
        (
            "GET /metrics?x HTTP/1.1\r\nauthorization: Bearer sesame",
            200,
        ),
        ("GET /nothing HTTP/1.1\r\nAuthorization: bearer sesame", 404),
        ("POST /health HTTP/1.1", 405),
        ("hello", 400),
    ] {
        assert!(
            http(web, request).starts_with(&format!("HTTP/1.1 {status} ")),
            "{request}"
        );
    }
    let mut open = Server::bind(
        World::open(folder.path()).unwrap(),
        &[],
        &Settings::default(),
    )
    .unwrap();
    assert!(matches!(
        open.inspect("0.0.0.0:0"),
        Err(ServerError::NeedsToken { .. })
    ));
}
