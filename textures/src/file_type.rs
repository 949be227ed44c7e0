//! Tells an image's file format from its first bytes.

/// An image file format. Not every one is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileType {
    /// Such as `image/png`.
    pub media_type: &'static str,
    /// The usual extension, without a dot.
    pub extension: &'static str,
}

/// Media type, extension, and the signature with its offset. TGA has no signature.
const ENCODINGS: [(&str, &str, usize, &[u8]); 15] = [
    ("image/png", "png", 0, b"\x89PNG"),
    ("image/jpeg", "jpg", 0, b"\xff\xd8\xff"),
    ("image/webp", "webp", 8, b"WEBP"),
    ("image/ktx2", "ktx2", 0, b"\xabKTX 20"),
    ("image/vnd-ms.dds", "dds", 0, b"DDS "),
    ("image/avif", "avif", 4, b"ftypavif"),
    ("image/gif", "gif", 0, b"GIF8"),
    ("image/bmp", "bmp", 0, b"BM"),
    ("image/tiff", "tif", 0, b"II*\0"),
    ("image/tiff", "tif", 0, b"MM\0*"),
    ("image/x-exr", "exr", 0, b"\x76\x2f\x31\x01"),
    ("image/ktx", "ktx", 0, b"\xabKTX 11"),
    ("image/vnd.adobe.photoshop", "psd", 0, b"8BPS"),
    ("image/vnd.radiance", "hdr", 0, b"#?RADIANCE"),
    ("image/x-tga", "tga", 0, b""),
];

/// Whether each field of a TGA header has one of its few allowed values.
fn has_tga_header(bytes: &[u8]) -> bool {
    let Some(header) = bytes.first_chunk::<18>() else {
        return false;
    };
    let (has_palette, kind, bits) = (header[1], header[2], header[16]);
    let (width, height) = (&header[12..14], &header[14..16]);
    matches!((has_palette, kind), (1, 1 | 9) | (0 | 1, 2 | 3 | 10 | 11))
        && matches!(bits, 8 | 15 | 16 | 24 | 32)
        && width != [0, 0]
        && height != [0, 0]
}

impl FileType {
    /// By the signature, since names often lie. `None` for bytes that are no known image.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let &(media_type, ..) = ENCODINGS.iter().find(|&&(_, _, at, signature)| {
            if signature.is_empty() {
                has_tga_header(bytes)
            } else {
                bytes.get(at..at + signature.len()) == Some(signature)
            }
        })?;
        // A note that starts with "BM" or "DDS " is no image.
        let is_text = !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
        Self::named(media_type).filter(|_| !is_text)
    }

    /// The format with this media type.
    pub fn named(media_type: &str) -> Option<Self> {
        let &(media_type, extension, ..) = ENCODINGS.iter().find(|it| it.0 == media_type)?;
        Some(Self {
            media_type,
            extension,
        })
    }
}
