//! Weights in a file beside the model's, which is where PyTorch puts them by default.

use super::*;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// Reads a tensor's values into it, if they are in a file of a folder, and takes their bytes from `room`.
pub(super) fn take_in(tensor: &mut TensorProto, folder: &Path, room: &mut u64) -> Outcome {
    let entries = std::mem::take(&mut tensor.external_data);
    let field =
        |key: &str| entries.iter().find(|it| it.key.as_deref() == Some(key))?.value.as_deref();
    let Some(name) = field("location") else { return Ok(()) };
    // A model must not be able to read any file that it likes.
    let is_beside = Path::new(name).file_name().is_some_and(|it| it == name);
    require(is_beside, format_args!("its weights are in {name:?}, which is not beside it"))?;
    let number = |key| field(key).map(str::parse::<u64>).transpose().map_err(malformed);
    let (offset, length) = (number("offset")?.unwrap_or(0), number("length")?.unwrap_or(u64::MAX));
    let (path, mut bytes) = (folder.join(name), Vec::new());
    let read = std::fs::File::open(&path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.take(length.min(*room + 1)).read_to_end(&mut bytes)
    });
    read.map_err(|cause| {
        let message = format!("{cause}; the model keeps its weights in this file");
        ModelError::Io { path, source: std::io::Error::new(cause.kind(), message) }
    })?;
    *room = room
        .checked_sub(bytes.len() as u64)
        .ok_or(ModelError::TooLarge { limit: model::MAX_BYTES })?;
    tensor.raw_data = Some(bytes.into());
    Ok(())
}
