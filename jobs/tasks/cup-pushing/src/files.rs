//! Reads and writes text, JSON and strips of frames, with errors that name the file.

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::senses::{Frame, SIDE};

/// No picture of an attempt comes near this many bytes when decoded.
const LARGEST_PICTURE: usize = 1 << 22;

fn naming<T>(verb: &str, path: &Path, result: Result<T, impl Display>) -> Result<T> {
    result.map_err(|error| format!("cannot {verb} {}: {error}", path.display()).into())
}

pub fn read_text(path: &Path) -> Result<String> {
    naming("read", path, std::fs::read_to_string(path))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    naming("write", path, std::fs::write(path, content))
}

pub fn make_folder(path: &Path) -> Result<()> {
    naming("make", path, std::fs::create_dir_all(path))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    naming("read", path, serde_json::from_str(&read_text(path)?))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string(value)? + "\n")
}

/// Writes `frames` side by side as a PNG, with each pixel `zoom` wide.
pub fn write_strip(path: &Path, frames: &[Frame], zoom: usize) -> Result<()> {
    let mut pixels = Vec::new();
    for y in 0..SIDE {
        let columns = frames.iter().flat_map(|frame| &frame.0);
        let row: Vec<_> = columns.flat_map(|column| std::iter::repeat_n(column[y], zoom)).collect();
        pixels.extend(row.as_flattened().repeat(zoom));
    }
    let mut bytes = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut bytes, (frames.len() * SIDE * zoom) as u32, (SIDE * zoom) as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    write(path, bytes)
}

/// The frames of a strip, of which there is at least one.
pub fn read_strip(path: &Path) -> Result<Vec<Frame>> {
    naming("read", path, decode_strip(path))
}

fn decode_strip(path: &Path) -> Result<Vec<Frame>> {
    let mut reader = png::Decoder::new(Cursor::new(std::fs::read(path)?)).read_info()?;
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    let rgb = reader.output_color_type() == (png::ColorType::Rgb, png::BitDepth::Eight);
    let size = reader.output_buffer_size().filter(|&size| size <= LARGEST_PICTURE);
    let Some(size) = size.filter(|_| rgb && height.is_multiple_of(SIDE) && width.is_multiple_of(height))
    else {
        return Err(format!("it is not a strip of RGB frames of {SIDE} by {SIDE} pixels").into());
    };
    let mut bytes = vec![0; size];
    reader.next_frame(&mut bytes)?;
    let (pixels, zoom) = (bytes.as_chunks().0, height / SIDE);
    let column = |x: usize| std::array::from_fn(|y| pixels[(y * width + x) * zoom]);
    Ok((0..width / height).map(|frame| Frame(std::array::from_fn(|x| column(frame * SIDE + x)))).collect())
}
