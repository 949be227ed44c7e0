//! One client digs through a ridge while two others stream it, and an agent finds the short way.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use openacre::edit::{Carve, Edit, Editor, Op, Shape};
use openacre::live::{self, Live};
use openacre::mesh_core::preview::{self, Picture};
use openacre::navmesh::draw::Drawing;
use openacre::navmesh::{PathOptions, Scratch};
use openacre::{World, demo, export};
use openacre_client::{Address, Client, Event, Navigation, Settings};
use openacre_streamd::Server;

use crate::cli::{Outcome, daemon, write_file};

const ENDS: [[f64; 3]; 2] = [[60.0, 10.0, 90.0], [196.0, 10.0, 70.0]];
const PICTURE_SIZE: [u32; 2] = [720, 500];

/// A client that keeps a navmesh of the cells that it is sent.
struct Observer {
    client: Client,
    navigation: Navigation,
}

impl Observer {
    fn at(daemon: &Address, position: [f64; 3]) -> Outcome<Self> {
        let mut client = Client::connect(daemon.clone(), &Settings::default())?;
        client.set_observer("agent", position)?;
        Ok(Self {
            client,
            navigation: Navigation::new(0),
        })
    }

    /// Returns how many cells it had to load to show `world`.
    fn catch_up(&mut self, world: &World) -> Outcome<usize> {
        let mut loads = 0;
        while !(self.client.status().idle
            && self
                .client
                .welcome()
                .is_some_and(|it| it.world == world.hash()))
        {
            self.client.wait(Duration::from_secs(1));
            for event in self.client.poll() {
                self.navigation.follow(&event)?;
                match event {
                    Event::Load(..) => loads += 1,
                    Event::Error(fault) => return Err(fault.into()),
                    Event::Disconnected(reason) => return Err(reason.into()),
                    _ => {}
                }
            }
        }
        Ok(loads)
    }

    /// The length of the agent's path, and a picture of it.
    fn walk(&self, world: &World) -> Outcome<(f64, Picture)> {
        let (mesh, options, mut scratch) = (
            self.navigation.mesh(),
            PathOptions::default(),
            Scratch::new(),
        );
        let [start, end] = ENDS.map(|it| {
            mesh.nearest(it, 4.0, &options.filter)
                .ok_or("the agent is off the navmesh")
        });
        let path = mesh.find_path(start?, end?, &options, &mut scratch)?;
        if !path.is_complete() {
            return Err("the agent found no way past the ridge".into());
        }
        let (mut drawing, mut scene) = (
            Drawing::new(mesh.gravity()),
            export::to_scene(world, &Default::default())?,
        );
        (drawing.line_width, drawing.lift) = (0.35, 0.5);
        drawing.add_path(path.points());
        let (mut line, drawn) = (drawing.into_scene(), scene.materials.len() as u32);
        for mut mesh in line.meshes {
            mesh.materials = (0..mesh.triangles.len())
                .map(|it| mesh.material(it).map(|it| it + drawn))
                .collect();
            scene.add_mesh(mesh);
        }
        scene.materials.append(&mut line.materials);
        let mut settings = preview::Settings::default();
        (settings.size, settings.eye, settings.target) = (
            PICTURE_SIZE,
            Some([-30.0, 105.0, 96.0]),
            Some([112.0, 0.0, 132.0]),
        );
        settings.field_of_view = 48.0;
        Ok((path.length(), preview::render(&scene, &settings)?))
    }
}

pub(super) fn dig(seed: u64, picture: &Path, out: &mut impl Write) -> Outcome {
    let (folder, mut settings) = (tempfile::tempdir()?, live::Settings::default());
    settings.journal = Some(folder.path().join("ridge.edits"));
    let live = Arc::new(Live::start(demo::ridge(seed), folder.path().join("ridge"), &settings)?.0);
    let mut server = Server::bind(live.world(), &["127.0.0.1:0".parse()?], &Default::default())?;
    server.allow_edits(live.clone());
    let (address, _running) = (server.addresses()[0].clone(), server.spawn()?);
    let [mut west, mut east] = [
        Observer::at(&address, ENDS[0])?,
        Observer::at(&address, ENDS[1])?,
    ];
    west.catch_up(&live.world())?;
    east.catch_up(&live.world())?;
    let (long_way, before) = west.walk(&live.world())?;

    let mut digger = daemon::connect(&address, "digger")?;
    let mut bore = Carve::new(Shape::Cylinder {
        start: [98.0, 14.6, 84.0],
        end: [158.0, 14.6, 76.0],
        radius: 5.0,
    });
    bore.paint = Some("rock".into());
    let start = Instant::now();
    digger.edit(Edit::new("tunnel", Op::Subtract(bore)));
    daemon::answer(&mut digger, |event| {
        matches!(event, Event::Edited(_)).then_some(())
    })?;
    let cells = west.catch_up(&live.world())?;
    east.catch_up(&live.world())?;
    let milliseconds = start.elapsed().as_millis();
    let (short_way, after) = east.walk(&live.world())?;

    writeln!(
        out,
        "\nDug a tunnel of 60 m through a ridge: two observers had its {cells} new cells in {milliseconds} ms"
    )?;
    writeln!(
        out,
        "An agent's path across was {long_way:.0} m, and is now {short_way:.0} m"
    )?;
    write_file(picture, &side_by_side(before, &after).to_png()?)?;
    Ok(writeln!(
        out,
        "Wrote {}: that path, before and after",
        picture.display()
    )?)
}

fn side_by_side(mut left: Picture, right: &Picture) -> Picture {
    let width = left.size[0] as usize;
    let rows = left.pixels.chunks(width).zip(right.pixels.chunks(width));
    left.pixels = rows
        .flat_map(|(left, right)| [left, right].concat())
        .collect();
    left.size[0] *= 2;
    left
}
