//! [`GpuEngine`], and its side of each engine trait, in one file for each family.

mod ciphertexts;
mod encoding;
mod evaluation;
mod graph;
mod keys;
mod linear;
mod rlwe;
mod rns;
mod scheme_switch;

use crate::entities::Resident;
use crate::kernels::{Kernels, MultiBitForm};
use crate::transfer::Staging;
use crate::{
    GpuFourierLweBootstrapKey, GpuGlweCiphertextVector, GpuLweCiphertextVector, GpuLweKeyswitchKey,
    Outcome,
};
use backend_default::TfheBackend;
use backend_default::prelude::DefaultEngine;
use commons::word::Word;
use gpu_sys::{Error, Stream};
use specification::backend::EngineSeal;
use specification::prelude::AbstractEngine;
use std::sync::{Arc, Mutex, PoisonError};

/// The engine that runs on one NVIDIA GPU.
///
/// Its operations are queued, and return before they are done. A conversion to the host waits for
/// them, and so does [`AbstractEngine::synchronize`]. Values may pass freely between engines on the
/// same GPU.
///
/// After a failure the inputs are intact, and the engine can be used again unless the error is
/// [`GpuError::DeviceLost`](Error::DeviceLost). A value that it was writing is refused until it is
/// overwritten.
pub struct GpuEngine {
    kernels: Arc<Kernels>,
    staging: Staging,
    stream: Stream,
    capture: Option<graph::Capture>,
    multi_bit_form: Option<MultiBitForm>,
}

/// The kernels that [`GpuEngine::warm_up`] loaded last, until an engine takes them.
static WARM: Mutex<Option<Arc<Kernels>>> = Mutex::new(None);

impl GpuEngine {
    /// An engine on the first GPU.
    ///
    /// # Errors
    ///
    /// [`GpuError::DeviceNotFound`](Error::DeviceNotFound) if there is no GPU or no driver.
    pub fn new() -> Result<Self, Error> {
        Self::on_device(0)
    }

    /// An engine on the GPU at `index` in [`GpuProperties::all`](gpu_sys::Properties::all).
    pub fn on_device(index: usize) -> Result<Self, Error> {
        let engine = Self::with_kernels(Kernels::on(index)?)?;
        let mut warm = WARM.lock().unwrap_or_else(PoisonError::into_inner);
        warm.take_if(|kernels| Arc::ptr_eq(kernels, &engine.kernels));
        Ok(engine)
    }

    /// Checks that an engine starts on the GPU at `index`, and keeps its context and its kernels for the next one there.
    pub fn warm_up(index: usize) -> Result<(), Error> {
        let engine = Self::on_device(index)?;
        *WARM.lock().unwrap_or_else(PoisonError::into_inner) = Some(engine.kernels);
        Ok(())
    }

    /// Makes every multi-bit lookup take one form, whatever the size of its batch. It is for comparing the forms.
    #[doc(hidden)]
    pub fn force_multi_bit_form(&mut self, form: MultiBitForm) {
        self.multi_bit_form = Some(form);
    }

    /// Its GPU.
    pub fn properties(&self) -> &gpu_sys::Properties {
        self.kernels.device.properties()
    }

    /// What the driver reported when it compiled the kernels, such as their registers. It may be empty if the
    /// driver had them in its cache.
    pub fn jit_log(&self) -> &str {
        self.kernels.module.jit_log()
    }

    fn with_kernels(kernels: Arc<Kernels>) -> Outcome<Self> {
        Ok(Self {
            stream: Stream::new(&kernels.device)?,
            staging: Staging::new(&kernels.device)?,
            kernels,
            capture: None,
            multi_bit_form: None,
        })
    }

    fn allocate<W: Word>(&self, dimensions: &[usize]) -> Outcome<Resident<W>> {
        Resident::new(&self.stream, dimensions)
    }

    fn upload<W: Word>(&mut self, output: &mut Resident<W>, words: &[W]) -> Outcome {
        output.write(&self.stream, |buffer| self.staging.upload(buffer, words))
    }

    fn uploaded<W: Word>(&mut self, words: &[W]) -> Outcome<Resident<W>> {
        let mut output = self.allocate(&[words.len()])?;
        self.upload(&mut output, words).map(|()| output)
    }

    fn download<W: Word>(&mut self, words: &mut [W], input: &Resident<W>) -> Outcome {
        self.staging.download(&self.stream, words, input.read(&self.stream)?)
    }

    fn downloaded<W: Word>(&mut self, input: &Resident<W>) -> Outcome<Vec<W>> {
        let mut words = commons::memory::zeroed(&[input.len()])
            .map_err(|_| Error::HostMemory { bytes: input.len() * size_of::<W>() })?;
        self.download(&mut words, input).map(|()| words)
    }
}

/// An engine that only reads host entities, and so draws no randomness.
fn host() -> DefaultEngine {
    DefaultEngine::with_insecure_seed(0)
}

impl EngineSeal for GpuEngine {}

impl AbstractEngine for GpuEngine {
    type EngineError = Error;

    fn fork(&mut self) -> Outcome<Self> {
        Self::with_kernels(self.kernels.clone())
    }

    fn synchronize(&mut self) -> Outcome {
        self.staging.synchronize().and_then(|()| self.stream.synchronize())
    }
}

impl<W: Word> TfheBackend<W> for GpuEngine {
    type Vector = GpuLweCiphertextVector<W>;
    type Tables = GpuGlweCiphertextVector<W>;
    type KeyswitchKey = GpuLweKeyswitchKey<W>;
    type BootstrapKey = GpuFourierLweBootstrapKey<W>;

    fn lanes(&self) -> usize {
        self.properties().multiprocessors
    }
}

impl std::fmt::Debug for GpuEngine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GpuEngine").field("gpu", self.properties()).finish_non_exhaustive()
    }
}

/// The conversions that bring any entity back to the host.
macro_rules! downloads {
    ($host:ident from $gpu:ident: |$it:ident| $shape:expr) => { pastey::paste! {
        impl<W: Word> [<$host ConversionImpl>]<$gpu<W>, $host<Vec<W>>> for GpuEngine {
            fn execute(&mut self, _: Checked, $it: &$gpu<W>) -> Outcome<$host<Vec<W>>> {
                Ok(wrap(self.downloaded(&$it.words)?, $shape))
            }
        }

        impl<W: Word, S: StorageMut<Word = W>>
            [<$host DiscardingConversionImpl>]<$gpu<W>, $host<S>> for GpuEngine
        {
            fn execute(&mut self, _: Checked, output: &mut $host<S>, input: &$gpu<W>) -> Outcome {
                self.download(output.as_mut_words(), &input.words)
            }
        }
    }};
}
use downloads;
