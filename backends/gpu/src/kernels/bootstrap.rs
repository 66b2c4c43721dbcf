//! The launches of `bootstrap.cuh`, `bootstrap_2048.cuh` and `ggsw.cuh`.

use self::MultiBitForm::{Paired, PairedTwo, Summed};
use super::{Kernels, as_many_as_fit, values};
use crate::Outcome;
use crate::entities::Fourier;
use commons::fft::root_of_unity;
use commons::noise::accumulator_fits_32_bits;
use commons::word::Word;
use gpu_sys::{Argument, DeviceBuffer, Error, Function, Launch, Stream};
use std::ops::Range;

/// The most blocks of a launch for each multiprocessor, so that it ends before a display's watchdog would end it.
const WAVES: usize = 12;
const GENERAL_THREADS: u32 = 256;
/// How many outputs of the key product the general kernels keep in registers.
const GENERAL_CHUNK: usize = 2;
/// A batch is of few lookups if it has one for so many multiprocessors, or fewer. With more, writing and reading the sums
/// of their pairs takes longer than it saves.
const FEW_LOOKUPS_PARTS: usize = 3;
/// The words of `Job`.
const JOB_WORDS: usize = 4;
/// The threads for each ciphertext in `bootstrap_2048.cuh`.
const THREADS_2048: u32 = 128;
/// Its shared memory for each, besides two bytes for each word of the mask: two padded spectra, twiddles and the accumulator.
const SHARED_2048: usize = (2 * 16 * 73 + 16 * 9) * 16 + 2 * 2048 * 4;

/// How a multi-bit blind rotation of the 4-bit set's shape gets the sum of each pair's three GGSWs. All forms give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MultiBitForm {
    /// The whole card writes all the sums first. This is for few lookups.
    Summed,
    /// Each block adds them up as it multiplies. This is for up to one lookup on each multiprocessor.
    Paired,
    /// So does a block that has two lookups, which share each load of the key. This is for larger batches.
    PairedTwo,
}

/// What a bootstrap key encrypts.
#[derive(Clone, Copy)]
pub(crate) enum KeyKind {
    /// It has a GGSW for each word of a mask.
    Classic,
    /// It has three for each two words. With no form, the size of the batch decides.
    MultiBit(Option<MultiBitForm>),
}

impl KeyKind {
    /// Returns the dimension of the ciphertexts that a key of this kind bootstraps.
    fn mask_words(self, key: &Fourier) -> usize {
        match self {
            Self::Classic => key.dimension,
            Self::MultiBit(_) => key.dimension / 3 * 2,
        }
    }
}

/// The twiddle of each node in the FFT's tree of moduli. The root is `X^(N/2) - i`, at index 1.
/// After them comes each of the `2N` roots of unity.
pub(crate) fn twiddles(polynomial_size: usize) -> Vec<[f64; 2]> {
    // Angles are in half turns. A node's twiddle is a square root of its parent's or its opposite.
    let mut angles = vec![0.0, 0.25];
    for node in 2..polynomial_size / 2 {
        angles.push((angles[node / 2] + (node % 2) as f64) / 2.0);
    }
    angles.extend((0..2 * polynomial_size).map(|k| k as f64 / polynomial_size as f64));
    angles.into_iter().map(root_of_unity).collect()
}

/// Bootstraps to do: one for each of `rows`, from the start of the input.
pub(crate) struct Batch<'a, W> {
    pub output: &'a mut DeviceBuffer<W>,
    pub rows: Range<usize>,
    pub input: &'a DeviceBuffer<W>,
    pub tables: &'a DeviceBuffer<W>,
    /// The table, first output, output count and stride of each row. With none, row `i` has table
    /// `i` and output `i`.
    pub jobs: Option<&'a DeviceBuffer<u64>>,
    pub kind: KeyKind,
}

impl Kernels {
    /// Global memory for as many of a launch's blocks as fit, and the launch with that many.
    fn workspace(
        &self,
        stream: &Stream,
        shape: Launch,
        block_bytes: usize,
    ) -> Outcome<(DeviceBuffer<u8>, Launch)> {
        as_many_as_fit(shape.blocks as usize, |blocks| {
            let buffer = DeviceBuffer::for_stream(stream, blocks * block_bytes)?;
            Ok((buffer, Launch { blocks: blocks as u32, ..shape }))
        })
    }

    /// Fills `key.spectra` from the key's raw words.
    pub(crate) fn transform_key<W: Word>(
        &self,
        stream: &Stream,
        key: &mut Fourier,
        words: &DeviceBuffer<W>,
    ) -> Outcome {
        let count = words.len() / key.size;
        let (mut workspace, shape) =
            self.workspace(stream, self.launch_for(count, 4, GENERAL_THREADS), 8 * key.size)?;
        let mut arguments = vec![
            Argument::write(&mut key.spectra, 0),
            Argument::read(words, 0),
            Argument::read(&key.twiddles, 0),
            Argument::write(&mut workspace, 0),
        ];
        arguments.extend(values([count, key.size.ilog2() as usize, W::BITS as usize]));
        // SAFETY: these are the kernel's parameters, the spectra have a point for each two words,
        // and the workspace has a spectrum for each block.
        unsafe { self.transform_key.launch(stream, shape, &arguments) }
    }

    /// Returns the sum of each pair of a multi-bit key, for each ciphertext of a batch.
    fn sum_pairs<W: Word>(
        &self,
        stream: &Stream,
        batch: &Batch<W>,
        key: &Fourier,
    ) -> Outcome<DeviceBuffer<[f64; 2]>> {
        let count = batch.rows.len();
        let pairs = key.dimension / 3;
        let polys = key.gadget.level_count * key.polys * key.polys;
        let mut sums = DeviceBuffer::for_stream(stream, count * (key.spectra.len() / 3))?;
        let mut arguments = vec![
            Argument::write(&mut sums, 0),
            Argument::read(batch.input, 0),
            Argument::read(&key.spectra, 0),
            Argument::read(&key.twiddles, 0),
        ];
        arguments.extend(values([
            count,
            pairs,
            key.size.ilog2() as usize,
            polys,
            W::BITS as usize,
        ]));
        let shape = self.launch_for(count * pairs, 32, GENERAL_THREADS);
        // SAFETY: these are the kernel's parameters, the input has `count` ciphertexts with two words for each pair,
        // and the sums have a third of the key for each.
        unsafe { self.sum_pairs.launch(stream, shape, &arguments) }?;
        Ok(sums)
    }

    pub(crate) fn bootstrap<W: Word>(
        &self,
        stream: &Stream,
        batch: Batch<W>,
        key: &Fourier,
    ) -> Outcome {
        let card = self.device.properties();
        let dimension = batch.kind.mask_words(key);
        let shared_bytes = SHARED_2048 + 2 * dimension;
        let fitting = card.shared_memory / shared_bytes;
        let shape = (key.size, key.polys, key.gadget.level_count);
        if shape != (2048, 2, 1) || !accumulator_fits_32_bits(key.gadget) || fitting == 0 {
            let rotation = self.general_rotation(stream, &batch, key)?;
            return rotation.launch(stream, batch, key);
        }

        let count = batch.rows.len();
        let form = match batch.kind {
            KeyKind::Classic => None,
            KeyKind::MultiBit(Some(forced)) => Some(forced),
            _ if count <= card.multiprocessors.div_ceil(FEW_LOOKUPS_PARTS) => Some(Summed),
            _ if count <= card.multiprocessors => Some(Paired),
            _ => Some(PairedTwo),
        };
        let sums = match (form == Some(Summed)).then(|| self.sum_pairs(stream, &batch, key)) {
            // The other forms need no memory.
            Some(Err(Error::OutOfMemory { .. })) => None,
            sums => sums.transpose()?,
        };
        let (kernel, each) = match form {
            None => (&self.bootstrap_2048, 1),
            Some(Summed) if sums.is_some() => (&self.bootstrap_summed, 1),
            Some(PairedTwo) if fitting >= 2 => (&self.bootstrap_paired_two, 2),
            Some(_) => (&self.bootstrap_paired, 1),
        };
        let mut shape = self.launch_for(count.div_ceil(each), WAVES, THREADS_2048 * each as u32);
        shape.shared_bytes = (each * shared_bytes) as u32;
        Rotation { kernel, shape, each, sums, workspace: None }.launch(stream, batch, key)
    }

    /// Returns a kernel of `bootstrap.cuh`. Shared memory goes first to the accumulator, then to the spectra, and the rest is global.
    fn general_rotation<W: Word>(
        &self,
        stream: &Stream,
        batch: &Batch<W>,
        key: &Fourier,
    ) -> Outcome<Rotation<'_>> {
        let Fourier { polys, size, gadget, .. } = *key;
        let narrow = W::BITS == 32 || accumulator_fits_32_bits(gadget);
        let levels = gadget.level_count;
        let (kernel, threads, chunk) = match (narrow, size, polys, levels, batch.kind) {
            (true, 512, 5, 1, KeyKind::Classic) => (&self.bootstrap_512_5, 128, polys),
            (true, ..) => (&self.bootstrap_narrow, GENERAL_THREADS, GENERAL_CHUNK),
            (false, ..) => (&self.bootstrap_wide, GENERAL_THREADS, GENERAL_CHUNK),
        };
        let accumulator = polys * size * if narrow { 4 } else { 8 };
        let spectra = (levels * polys + if polys > chunk { polys } else { 0 }) * size * 8;
        let room = self.device.properties().shared_memory;
        let [global_accumulator, global_spectra] =
            [(accumulator, accumulator), (spectra, accumulator + spectra)]
                .map(|(bytes, end)| if end > room { bytes } else { 0 });
        let global = global_accumulator + global_spectra;

        let waves = if global == 0 { WAVES } else { 1 };
        let mut shape = self.launch_for(batch.rows.len(), waves, threads);
        shape.shared_bytes = (accumulator + spectra - global) as u32;
        let mut workspace = None;
        if global > 0 {
            let buffer;
            (buffer, shape) = self.workspace(stream, shape, global)?;
            let accumulators =
                (global_accumulator > 0).then_some(shape.blocks as usize * global_spectra);
            workspace = Some(Workspace { buffer, accumulators });
        }
        Ok(Rotation { kernel, shape, each: 1, sums: None, workspace })
    }
}

/// A bootstrap kernel, and the memory of its own that it needs.
struct Rotation<'a> {
    kernel: &'a Function,
    /// The largest of its launches.
    shape: Launch,
    /// The ciphertexts of each block.
    each: usize,
    /// What each ciphertext reads in place of the key.
    sums: Option<DeviceBuffer<[f64; 2]>>,
    workspace: Option<Workspace>,
}

/// Global memory with every block's spectra.
struct Workspace {
    buffer: DeviceBuffer<u8>,
    /// Where their accumulators start, if those are here too.
    accumulators: Option<usize>,
}

impl Rotation<'_> {
    fn launch<W: Word>(&self, stream: &Stream, batch: Batch<W>, key: &Fourier) -> Outcome {
        let Fourier { polys, size, gadget, .. } = *key;
        let dimension = batch.kind.mask_words(key);
        let (ggsws, own_points) = match &self.sums {
            Some(sums) => (sums, key.spectra.len() / 3),
            None => (&key.spectra, 0),
        };
        let workspace = self.workspace.as_ref();
        let most = self.shape.blocks as usize * self.each;
        (0..batch.rows.len()).step_by(most).try_for_each(|done| {
            let count = most.min(batch.rows.len() - done);
            let row = batch.rows.start + done;
            let first = if batch.jobs.is_some() { 0 } else { row };
            // The fields of the kernels' `Batch`.
            let addresses = [
                batch.output.address(first * ((polys - 1) * size + 1)),
                batch.input.address(done * (dimension + 1)),
                batch.tables.address(first * polys * size),
                batch.jobs.map_or(0, |jobs| jobs.address(row * JOB_WORDS)),
                ggsws.address(done * own_points),
                key.twiddles.address(0),
                workspace.and_then(|all| Some(all.buffer.address(all.accumulators?))).unwrap_or(0),
                workspace.map_or(0, |all| all.buffer.address(0)),
            ];
            let sizes = [
                count,
                dimension,
                matches!(batch.kind, KeyKind::MultiBit(_)).into(),
                size.ilog2() as usize,
                polys,
                gadget.level_count,
                gadget.base_log as usize,
                W::BITS as usize,
            ];
            let fields = [addresses, sizes.map(|size| size as u64)];
            let mut arguments = vec![
                Argument::structure(fields.as_flattened()),
                Argument::write_indirectly(batch.output),
                Argument::read_indirectly(batch.input),
                Argument::read_indirectly(batch.tables),
                Argument::read_indirectly(ggsws),
                Argument::read_indirectly(&key.twiddles),
            ];
            arguments.extend(batch.jobs.map(Argument::read_indirectly));
            arguments.extend(workspace.map(|all| Argument::write_indirectly(&all.buffer)));
            let shape = Launch { blocks: count.div_ceil(self.each) as u32, ..self.shape };
            // SAFETY: this is the kernel's parameter; the buffers have `count` more ciphertexts of the key's shapes, or all
            // that the jobs name; no other thread has the output or the workspace; and each block has its accumulators and
            // spectra, in shared memory or in the workspace. `bootstrap_512_5` needs 30 KiB of the former, which every GPU has.
            unsafe { self.kernel.launch(stream, shape, &arguments) }
        })
    }
}
