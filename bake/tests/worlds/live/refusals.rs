//! A program can tell why an edit was refused.

use openacre::edit::ErrorCode::*;
use serde_json::json;

use super::{Session, crater, edit, wooded_field};

#[test]
fn each_kind_of_refusal_has_its_own_code() {
    let session = Session::start(wooded_field());
    let at = [30, 10, 30];
    for (id, fields) in [
        ("dig", crater([30.0, 10.0, 30.0], 2.0)),
        ("fill", json!({"op": "undo", "edit": "dig"})),
    ] {
        session.live.edit(edit(id, fields)).unwrap();
    }
    for (fields, code) in [
        (crater([0.0; 3], -1.0), InvalidValue),
        (json!({"op": "remove", "prop": "ghost"}), NoSuchProp),
        (
            json!({"op": "batch", "edits": [{"op": "remove", "prop": "twin"}, {"op": "remove", "prop": "twin"}]}),
            NoSuchProp,
        ),
        (json!({"op": "undo", "edit": "ghost"}), NoSuchEdit),
        (json!({"op": "undo", "edit": "dig"}), NotApplicable),
        (
            json!({"op": "paint", "center": at, "radius": 2, "paint": "ghost"}),
            NoSuchPaint,
        ),
        (
            json!({"op": "paint_foliage", "center": at, "radius": 2, "foliage": "ghost"}),
            NoSuchFoliage,
        ),
        (
            json!({"op": "place", "prop": "twin", "like": "crate", "position": at}),
            AlreadyExists,
        ),
        (
            json!({"op": "place", "prop": "new", "like": "crate", "position": at, "data_layer": "ghost"}),
            NoSuchLayer,
        ),
        (
            json!({"op": "place", "prop": "new", "like": "wall", "position": at, "scale": [99, 99, 99]}),
            TooLarge,
        ),
    ] {
        let error = session.live.edit(edit("bad", fields.clone())).unwrap_err();
        assert_eq!(error.code, code, "{fields}: {error}");
    }
}
