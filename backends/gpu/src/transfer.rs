//! Copies between ordinary host memory and a GPU.
//!
//! The bus is fast only from pinned memory, and one core cannot fill that as fast as the bus
//! drains it. So two pinned buffers take turns, and every core copies to or from the idle one.
//! Uploads fill them as a ring, and the host waits only when it comes round to a buffer again. They
//! have a stream of their own, and so run beside the kernels that do not need them.

use crate::Outcome;
use bytemuck::Pod;
use gpu_sys::{Device, DeviceBuffer, PinnedBuffer, Stream};
use rayon::prelude::*;

/// The greatest size of each pinned buffer, unless one piece needs more.
const STAGE_BYTES: usize = 8 << 20;
/// Their least size. Each thread has an engine, and most of those copy only single rows.
const LEAST_STAGE_BYTES: usize = 1 << 20;
/// What one thread copies at a time.
const SHARE_BYTES: usize = 256 << 10;

/// One engine's way to and from its GPU.
pub(crate) struct Staging {
    /// They are allocated at first use.
    stages: [Option<PinnedBuffer>; 2],
    turn: usize,
    uploads: Stream,
}

fn copy_in_parallel<T: Pod + Send + Sync>(to: &mut [T], from: &[T]) {
    let share = SHARE_BYTES / size_of::<T>();
    to.par_chunks_mut(share)
        .zip(from.par_chunks(share))
        .for_each(|(to, from)| to.copy_from_slice(from));
}

impl Staging {
    pub(crate) fn new(device: &Device) -> Outcome<Self> {
        Ok(Self { stages: [None, None], turn: 0, uploads: Stream::new(device)? })
    }

    /// Waits for the uploads.
    pub(crate) fn synchronize(&self) -> Outcome {
        self.uploads.synchronize()
    }

    /// The pinned buffer of a turn, with at least so many bytes.
    fn stage(&mut self, turn: usize, bytes: usize) -> Outcome<(&mut PinnedBuffer, &Stream)> {
        let stage = &mut self.stages[turn % 2];
        let buffer = match stage.take() {
            Some(enough) if enough.bytes() >= bytes => enough,
            _ => {
                let usual = bytes.next_power_of_two().clamp(LEAST_STAGE_BYTES, STAGE_BYTES);
                PinnedBuffer::new(self.uploads.device(), bytes.max(usual))?
            }
        };
        Ok((stage.insert(buffer), &self.uploads))
    }

    /// Fills a buffer in runs of whole pieces, which `write(offset, run)` makes on the host.
    fn fill<T: Pod>(
        &mut self,
        buffer: &mut DeviceBuffer<T>,
        piece: usize,
        write: impl Fn(usize, &mut [T]),
    ) -> Outcome {
        let run = (STAGE_BYTES / size_of::<T>() / piece).max(1) * piece;
        for offset in (0..buffer.len()).step_by(run) {
            let count = run.min(buffer.len() - offset);
            let bytes = count * size_of::<T>();
            if self.stage(self.turn, bytes)?.0.room() < bytes {
                self.turn = (self.turn + 1) % 2;
                self.stage(self.turn, bytes)?.0.rewind()?;
            }
            let (stage, stream) = self.stage(self.turn, bytes)?;
            stage.append(stream, buffer, [offset, count], |run| write(offset, run))?;
        }
        Ok(())
    }

    /// A buffer that an upload is to fill.
    pub(crate) fn allocate<T: Pod>(&self, len: usize) -> Outcome<DeviceBuffer<T>> {
        DeviceBuffer::for_upload(&self.uploads, len)
    }

    /// A copy of some items on the GPU.
    pub(crate) fn buffer<T: Pod + Send + Sync>(&mut self, items: &[T]) -> Outcome<DeviceBuffer<T>> {
        let mut buffer = self.allocate(items.len())?;
        self.upload(&mut buffer, items).map(|()| buffer)
    }

    /// Queues a copy of `items` over a buffer of the same length.
    pub(crate) fn upload<T: Pod + Send + Sync>(
        &mut self,
        buffer: &mut DeviceBuffer<T>,
        items: &[T],
    ) -> Outcome {
        self.fill(buffer, 1, |offset, run| copy_in_parallel(run, &items[offset..][..run.len()]))
    }

    /// Like [`Self::upload`], for pieces that `expand(index, piece)` writes.
    pub(crate) fn expand<T: Pod + Send>(
        &mut self,
        buffer: &mut DeviceBuffer<T>,
        piece: usize,
        expand: impl Fn(usize, &mut [T]) + Sync,
    ) -> Outcome {
        self.fill(buffer, piece, |offset, run| {
            let pieces = run.par_chunks_exact_mut(piece).enumerate();
            pieces.for_each(|(index, words)| expand(offset / piece + index, words));
        })
    }

    /// Copies a buffer over as many `items`, and waits. Host memory cannot be marked invalid, so a
    /// failure after the first write fills it with a pattern that is no one's ciphertext.
    pub(crate) fn download<T: Pod + Send + Sync>(
        &mut self,
        stream: &Stream,
        items: &mut [T],
        buffer: &DeviceBuffer<T>,
    ) -> Outcome {
        let run = STAGE_BYTES / size_of::<T>();
        let mut written = false;
        let range = |turn: usize| [turn * run, run.min(buffer.len() - turn * run)];
        let turns = buffer.len().div_ceil(run);
        let result = (0..=turns).try_for_each(|turn| {
            if turn < turns {
                let bytes = range(turn)[1] * size_of::<T>();
                self.stage(turn, bytes)?.0.download(stream, buffer, range(turn))?;
            }
            if turn > 0 {
                let [offset, count] = range(turn - 1);
                let (stage, _) = self.stage(turn - 1, 0)?;
                copy_in_parallel(&mut items[offset..][..count], &stage.items()?[..count]);
                written = true;
            }
            Ok(())
        });
        if result.is_err() && written {
            bytemuck::cast_slice_mut::<_, u8>(items).fill(0xa5);
        }
        result
    }
}
