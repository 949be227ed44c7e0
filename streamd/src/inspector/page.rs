//! The page's files, as they lie in `inspector/`.

use openacre_sections::{ImpostorShader, Language};

use crate::http::Response;

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(($name, include_bytes!(concat!("../../inspector/", $name))),)*]
    };
}

const FILES: &[(&str, &[u8])] = files![
    "address.js",
    "api.js",
    "dom.js",
    "edit/brushes.js",
    "edit/editor.js",
    "edit/history.js",
    "edit/sender.js",
    "icon.svg",
    "index.html",
    "link.js",
    "main.js",
    "map/backdrop.js",
    "map/heat.js",
    "map/map.js",
    "map/marks.js",
    "panels/clients.js",
    "panels/details.js",
    "panels/plot.js",
    "panels/worst.js",
    "stream/client.js",
    "stream/container.js",
    "stream/mips.js",
    "stream/sections.js",
    "stream/terrain.js",
    "style.css",
    "view/camera.js",
    "view/draws.js",
    "view/gl.js",
    "view/math.js",
    "view/picking.js",
    "view/renderer.js",
    "view/resources.js",
    "view/shaders.js",
    "view/tools.js",
    "view/view.js",
];

pub(crate) fn file(path: &str) -> Option<Response> {
    let wanted = match path.strip_prefix('/')? {
        "" => "index.html",
        "view/impostor.js" => return Some(impostor_shader()),
        name => name,
    };
    let &(name, bytes) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => JAVASCRIPT,
    };
    Some(Response::ok(kind, bytes))
}

fn impostor_shader() -> Response {
    let shader = ImpostorShader::new(Language::Glsl);
    let [vertex, fragment] = [shader.vertex, shader.fragment].map(serde_json::Value::from);
    let module = format!("export const VERTEX = {vertex};\nexport const FRAGMENT = {fragment};\n");
    Response::ok(JAVASCRIPT, module.into_bytes())
}
