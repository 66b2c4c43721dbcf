//! The launches of `bootstrap.cuh` and `ggsw.cuh`.

use super::{Kernels, as_many_as_fit, values};
use crate::Outcome;
use crate::entities::Fourier;
use commons::fft::root_of_unity;
use commons::noise::accumulator_fits_32_bits;
use commons::word::Word;
use gpu_sys::{Argument, DeviceBuffer, Error, Launch, Stream};
use std::ops::Range;

const GENERAL_THREADS: u32 = 256;
/// How many outputs of the key product the general kernels keep in registers.
const GENERAL_CHUNK: usize = 2;
/// A batch is of few lookups if it has one for so many multiprocessors, or fewer. Then the sums of
/// its pairs take about as long to write and read as one blind rotation takes.
const FEW_LOOKUPS_PARTS: usize = 4;
/// The words of `Job`.
const JOB_WORDS: usize = 4;

/// How a multi-bit blind rotation gets the sum of each pair's three GGSWs. All forms give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MultiBitForm {
    /// Each block adds them up as it multiplies. This is for full batches.
    Paired,
    /// The whole card writes all the sums first, and a block of 128 threads reads them.
    Summed128,
    /// A block of 256 threads reads them, in shorter passes. This is for few lookups.
    Summed256,
}

/// What a bootstrap key encrypts.
#[derive(Clone, Copy)]
pub(crate) enum KeyKind {
    /// It has a GGSW for each word of a mask.
    Classic,
    /// It has three for each two words. With no form, the size of the batch decides.
    MultiBit(Option<MultiBitForm>),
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
        let KeyKind::MultiBit(forced) = batch.kind else {
            return self.rotate(stream, batch, key, None, &key.spectra);
        };
        let few = (self.device.properties().multiprocessors / FEW_LOOKUPS_PARTS).max(1);
        let usual =
            if batch.rows.len() <= few { MultiBitForm::Summed256 } else { MultiBitForm::Paired };
        let form = forced.unwrap_or(usual);
        if form != MultiBitForm::Paired {
            match self.sum_pairs(stream, &batch, key) {
                Ok(sums) => return self.rotate(stream, batch, key, Some(form), &sums),
                // The other form needs no memory.
                Err(Error::OutOfMemory { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        self.rotate(stream, batch, key, Some(MultiBitForm::Paired), &key.spectra)
    }

    /// Runs the blind rotations, whose steps take their GGSWs from `ggsws`. With no form they are classic.
    fn rotate<W: Word>(
        &self,
        stream: &Stream,
        batch: Batch<W>,
        key: &Fourier,
        form: Option<MultiBitForm>,
        ggsws: &DeviceBuffer<[f64; 2]>,
    ) -> Outcome {
        use MultiBitForm::{Paired, Summed128, Summed256};
        let Fourier { dimension, polys, size, gadget, .. } = *key;
        // `Form`, the words of a mask, and the points of `ggsws` that each ciphertext has to itself.
        let (form_number, dimension, own_points) = match form {
            None => (0, dimension, 0),
            Some(Paired) => (1, dimension / 3 * 2, 0),
            Some(Summed128 | Summed256) => (2, dimension / 3 * 2, key.spectra.len() / 3),
        };
        let narrow = W::BITS == 32 || accumulator_fits_32_bits(gadget);
        let levels = gadget.level_count;
        let (kernel, threads, chunk) = match (narrow, size, polys, levels, form) {
            (true, 512, 5, 1, None) => (&self.bootstrap_512_5, 128, polys),
            (true, 2048, 2, 1, None) => (&self.bootstrap_2048_2, 128, polys),
            (true, 2048, 2, 1, Some(Paired)) => (&self.bootstrap_paired, 128, polys),
            (true, 2048, 2, 1, Some(Summed128)) => (&self.bootstrap_summed_128, 128, polys),
            (true, 2048, 2, 1, Some(Summed256)) => (&self.bootstrap_summed_256, 256, polys),
            (true, ..) => (&self.bootstrap_narrow, GENERAL_THREADS, GENERAL_CHUNK),
            (false, ..) => (&self.bootstrap_wide, GENERAL_THREADS, GENERAL_CHUNK),
        };
        // Shared memory goes first to the accumulator, then to the spectra. The rest is global.
        let accumulator = polys * size * if narrow { 4 } else { 8 };
        let spectra = (levels * polys + if polys > chunk { polys } else { 0 }) * size * 8;
        let room = self.device.properties().shared_memory;
        let [global_accumulator, global_spectra] =
            [(accumulator, accumulator), (spectra, accumulator + spectra)]
                .map(|(bytes, end)| if end > room { bytes } else { 0 });
        let global = global_accumulator + global_spectra;
        let count = batch.rows.len();

        // A launch has a block for each input, and only a few waves of them, so that it ends before
        // a display's watchdog would end it.
        let mut shape = self.launch_for(count, if global == 0 { 12 } else { 1 }, threads);
        shape.shared_bytes = (accumulator + spectra - global) as u32;
        let mut workspace = None;
        if global > 0 {
            let (buffer, fitted) = self.workspace(stream, shape, global)?;
            (workspace, shape) = (Some(buffer), fitted);
        }
        let blocks = shape.blocks as usize;
        let accumulators = workspace.as_ref().filter(|_| global_accumulator > 0);
        let accumulators = accumulators.map_or(0, |all| all.address(blocks * global_spectra));

        let log_size = size.ilog2() as usize;
        let base_log = gadget.base_log as usize;
        (0..count).step_by(blocks).try_for_each(|done| {
            let row = batch.rows.start + done;
            let count = blocks.min(count - done);
            let (first, jobs) = match batch.jobs {
                Some(jobs) => (0, Argument::read(jobs, row * JOB_WORDS)),
                None => (row, Argument::value(0)),
            };
            let mut arguments = vec![
                Argument::write(batch.output, first * ((polys - 1) * size + 1)),
                Argument::read(batch.input, done * (dimension + 1)),
                Argument::read(batch.tables, first * polys * size),
                jobs,
                Argument::read(ggsws, done * own_points),
                Argument::read(&key.twiddles, 0),
                Argument::value(accumulators),
                workspace.as_mut().map_or(Argument::value(0), |all| Argument::write(all, 0)),
            ];
            arguments.extend(values([
                dimension,
                form_number,
                log_size,
                polys,
                levels,
                base_log,
                W::BITS as usize,
            ]));
            // SAFETY: these are the kernel's parameters; the buffers have `count` more ciphertexts
            // of the key's shapes, or all that the jobs name; and each block
            // has its accumulator and spectra, in shared memory
            // or in the workspace. The named kernels need 48 KiB of the former, which every GPU has.
            unsafe { kernel.launch(stream, Launch { blocks: count as u32, ..shape }, &arguments) }
        })
    }
}
