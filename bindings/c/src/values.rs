//! Small values whose layout never changes, and which therefore carry no size.

use std::ffi::c_char;

/// A point or direction in the world, in metres: right-handed, with +Y up.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Vec3 {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl From<[f64; 3]> for Vec3 {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

impl From<Vec3> for [f64; 3] {
    fn from(Vec3 { x, y, z }: Vec3) -> Self {
        [x, y, z]
    }
}

/// UTF-8 that is read in place, so it has no terminating zero. Print it with "%.*s".
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    pub data: *const c_char,
    pub length: usize,
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let data = if text.is_empty() {
            c"".as_ptr()
        } else {
            text.as_ptr().cast()
        };
        Self {
            data,
            length: text.len(),
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        "".into()
    }
}

/// Bytes that are read in place.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Bytes {
    pub data: *const u8,
    pub length: usize,
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self {
            data: first_of(bytes),
            length: bytes.len(),
        }
    }
}

/// Names an asset, or a revision of a cell or a world. All zeros stands for none.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Hash {
    pub bytes: [u8; 16],
}

#[cfg(feature = "client")]
impl From<openacre_client::ContentHash> for Hash {
    fn from(hash: openacre_client::ContentHash) -> Self {
        let bytes = hash.to_bytes();
        Self { bytes }
    }
}

/// A run of triangles that share a material.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Part {
    pub first_triangle: u32,
    pub triangle_count: u32,
}

/// The first number of a list of numbers or of arrays of them; null if it is empty.
pub(crate) fn first_of<T, Number>(list: &[T]) -> *const Number {
    if list.is_empty() {
        std::ptr::null()
    } else {
        list.as_ptr().cast()
    }
}
