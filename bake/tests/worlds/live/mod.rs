//! Live edits, judged by arithmetic and against bakes from scratch.

mod agreement;
mod compaction;
mod far_props;
mod games;
mod history;
mod journal;
mod limits;
mod merges;
mod operations;
mod pits;
#[cfg(feature = "cli")]
mod players;
mod queries;
mod random;
mod refusals;
mod rewrites;
#[cfg(feature = "cli")]
mod served;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod slow_link;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod soak;

use std::collections::BTreeMap;

use openacre::edit::{Edit, Edited, Editor};
use openacre::foliage::Species;
use openacre::live::Live;
use openacre::mesh_core::IndexedMesh;
use openacre::source::{Entity, Foliage, Grid, Navmesh, PaintLayer, Prop};
use openacre::worldpart::ContentHash;
use openacre::{World, WorldSource, export};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::samples::{bake, cells, ground, model, on_grid, raster};

/// Level ground of 128 m at a height of 10, in cells of 32 m. A wall crosses it at x = 64, and two
/// crates share one mesh.
fn field() -> WorldSource {
    let mut source = on_grid(32.0);
    source.grids.push(Grid::new("far", 256.0, 512.0));
    let mut terrain = ground([65, 65], 2.0, |_, _| 10);
    terrain
        .paint
        .push(PaintLayer::new("gravel", raster([8, 8], |_, _| 0)));
    source.terrain = Some(terrain);
    let cube = model([2.0; 3]);
    source.props = vec![
        Prop::new("wall", model([2.0, 7.0, 140.0]), [63.0, 9.0, -6.0]),
        Prop::new("crate", cube.clone(), [10.0, 10.0, 10.0]),
        Prop::new("twin", cube, [20.0, 10.0, 10.0]),
    ];
    source
}

/// With everything that an edit can reach: trees, grass, navigation and proxies.
fn wooded_field() -> WorldSource {
    let mut source = field();
    let mut pine = Species::new("pine", 6.0);
    pine.collision_radius = 0.3;
    source
        .foliage
        .push(Foliage::new(pine, model([1.0, 6.0, 1.0])));
    source
        .grass
        .push(Foliage::new(Species::new("grass", 0.5), model([0.2; 3])));
    (source.navmesh, source.grids[0].hlod_levels) = (Some(Navmesh::default()), 1);
    source
}

/// With an entity too.
fn peopled_field() -> WorldSource {
    let (mut source, mut start) = (
        wooded_field(),
        Entity::new("start", "spawn", [50.0, 10.0, 50.0]),
    );
    start.properties.insert("team".into(), "red".into());
    source.entities.push(start);
    source
}

fn edit(id: &str, mut fields: Value) -> Edit {
    fields["id"] = id.into();
    serde_json::from_value(fields).unwrap()
}

fn crater(center: [f64; 3], radius: f64) -> Value {
    json!({"op": "subtract", "shape": {"sphere": {"center": center, "radius": radius}}})
}

fn cut(min: [f64; 3], max: [f64; 3]) -> Value {
    json!({"op": "subtract", "shape": {"box": {"min": min, "max": max}}})
}

fn hashes(world: &World) -> BTreeMap<String, ContentHash> {
    cells(world)
        .into_iter()
        .map(|it| (it.id, it.hash))
        .collect()
}

fn assert_same_cells(a: &World, b: &World, context: &str) {
    let (a, b) = (hashes(a), hashes(b));
    let differing: Vec<_> = a
        .keys()
        .chain(b.keys())
        .filter(|id| a.get(*id) != b.get(*id))
        .collect();
    assert!(differing.is_empty(), "{context}: {differing:?} differ");
}

/// The terrain, or the props.
fn surface(world: &World, is_terrain: bool) -> IndexedMesh {
    let mut settings = export::Settings::default();
    (settings.terrain, settings.props, settings.foliage) = (is_terrain, !is_terrain, false);
    export::to_scene(world, &settings)
        .unwrap()
        .flatten()
        .unwrap()
}

struct Session {
    live: Live,
    source: WorldSource,
    folder: TempDir,
}

impl Session {
    fn start(mut source: WorldSource) -> Self {
        let folder = tempfile::tempdir().unwrap();
        source.edits = Some(folder.path().join("world.edits"));
        Self::resume(source, folder)
    }

    fn resume(source: WorldSource, folder: TempDir) -> Self {
        let (live, _) = Live::start(
            source.clone(),
            folder.path().join("out"),
            &Default::default(),
        )
        .unwrap();
        Self {
            live,
            source,
            folder,
        }
    }

    fn stop(self) -> (WorldSource, TempDir) {
        (self.source, self.folder)
    }

    fn apply(&self, id: &str, fields: Value) -> Edited {
        let edited = self
            .live
            .edit(edit(id, fields))
            .unwrap_or_else(|error| panic!("{error}"));
        assert!(
            edited.warnings.iter().all(|it| it.contains("no cell")),
            "{id}: {:?}",
            edited.warnings
        );
        edited
    }

    /// Makes edits that reach the editor all at once.
    fn together<const N: usize>(&self, edits: [(&str, Value); N]) -> [Edited; N] {
        use std::sync::mpsc::channel;

        let ((entered, is_held), (release, released)) = (channel(), channel());
        // The editor waits in this reply.
        let hold = Box::new(move |_| {
            entered.send(()).unwrap();
            released.recv().unwrap()
        });
        self.live.request_list(0, 1, hold);
        is_held.recv().unwrap();
        let answers = edits.map(|(id, fields)| {
            let (answer, answered) = channel();
            (self.live).submit(
                edit(id, fields),
                Box::new(move |it| answer.send(it).unwrap()),
            );
            answered
        });
        release.send(()).unwrap();
        answers.map(|it| it.recv().unwrap().unwrap())
    }

    /// The reason, once it is seen that nothing has changed.
    fn refusal(&self, fields: Value) -> String {
        let (before, count) = (self.world().hash(), self.live.list(0, 0).unwrap().total);
        let reason = self
            .live
            .edit(edit("refused", fields))
            .unwrap_err()
            .to_string();
        assert_eq!(
            (self.world().hash(), self.live.list(0, 0).unwrap().total),
            (before, count),
            "{reason}"
        );
        reason
    }

    fn world(&self) -> World {
        self.live.caught_up().unwrap()
    }

    /// The live world, once it is seen to be what a bake from scratch gives.
    fn checked(&self) -> World {
        let world = self.world();
        assert_same_cells(&world, &bake(&self.source), "live and fresh");
        world
    }
}
