//! Entities in a GPU's memory. Each holds the raw words of its host twin, in the same order.

use crate::Outcome;
use backend_default::Shape;
use commons::gadget::Gadget;
use commons::word::Word;
use gpu_sys::{DeviceBuffer, Error, Stream};
use specification::backend::{EntitySeal, Modular};
use specification::prelude::{
    AbstractEntity, DecompositionBaseLog, DecompositionLevelCount, GgswCiphertextEntity,
    GgswCiphertextKind, GlweCiphertextCount, GlweCiphertextEntity, GlweCiphertextKind,
    GlweCiphertextVectorEntity, GlweCiphertextVectorKind, GlweDimension, LweBootstrapKeyEntity,
    LweBootstrapKeyKind, LweCiphertextCount, LweCiphertextEntity, LweCiphertextKind,
    LweCiphertextVectorEntity, LweCiphertextVectorKind, LweDimension, LweKeyswitchKeyEntity,
    LweKeyswitchKeyKind, PolynomialSize,
};

/// Words on a GPU that remember whether their last write was completely queued.
pub(crate) struct Resident<W> {
    buffer: DeviceBuffer<W>,
    valid: bool,
}

impl<W: Word> Resident<W> {
    /// As many words as the product of `dimensions`, invalid until they are written.
    pub(crate) fn new(stream: &Stream, dimensions: &[usize]) -> Outcome<Self> {
        let len = dimensions.iter().copied().fold(1, usize::saturating_mul);
        Ok(Self { buffer: DeviceBuffer::for_stream(stream, len)?, valid: false })
    }

    pub(crate) fn len(&self) -> usize {
        self.buffer.len()
    }

    /// The words, on whichever GPU they are.
    pub(crate) fn valid(&self) -> Outcome<&DeviceBuffer<W>> {
        self.valid.then_some(&self.buffer).ok_or(Error::InvalidValue)
    }

    /// The words, as an input of work on `stream`.
    pub(crate) fn read(&self, stream: &Stream) -> Outcome<&DeviceBuffer<W>> {
        stream.check_device(self.buffer.device()).and_then(|()| self.valid())
    }

    /// Lets `work` write the words. If it fails they stay invalid, so check inputs before this.
    pub(crate) fn write(
        &mut self,
        stream: &Stream,
        work: impl FnOnce(&mut DeviceBuffer<W>) -> Outcome,
    ) -> Outcome {
        stream.check_device(self.buffer.device())?;
        self.valid = false;
        work(&mut self.buffer)?;
        self.valid = true;
        Ok(())
    }

    fn download(&self) -> Outcome<Vec<W>> {
        self.valid()?.to_vec(&Stream::new(self.buffer.device())?)
    }
}

impl<W: Word> PartialEq for Resident<W> {
    fn eq(&self, other: &Self) -> bool {
        matches!((self.download(), other.download()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}

/// The shape of a bootstrap key, and its form for the blind rotation.
pub(crate) struct Fourier {
    pub dimension: usize,
    /// The GLWE dimension plus one.
    pub polys: usize,
    pub size: usize,
    pub gadget: Gadget,
    pub spectra: DeviceBuffer<[f64; 2]>,
    /// The FFT's twiddles, and then the roots of unity that a multi-bit rotation needs.
    pub twiddles: DeviceBuffer<[f64; 2]>,
}

impl PartialEq for Fourier {
    /// The spectra follow from the raw words, which are compared beside this.
    fn eq(&self, other: &Self) -> bool {
        (self.polys, self.size, self.gadget) == (other.polys, other.size, other.gadget)
    }
}

macro_rules! entities {
    ($(
        $(#[$doc:meta])*
        $name:ident { $($field:ident: $type:ty),* } is $entity:ident |$this:ident| {
            $($accessor:ident: $unit:ident = $value:expr;)*
        }
    )*) => { pastey::paste! {
        $(
            $(#[$doc])*
            ///
            /// `==` downloads both sides, and is false if it cannot.
            #[derive(PartialEq)]
            pub struct $name<W: Word> {
                $(pub(crate) $field: $type,)*
                pub(crate) words: Resident<W>,
            }

            impl<W: Word> EntitySeal for $name<W> {}

            impl<W: Word> AbstractEntity for $name<W> {
                type Kind = [<$entity Kind>];
            }

            impl<W: Word> Modular for $name<W> {
                fn word_bits() -> usize {
                    W::BITS as usize
                }
            }

            impl<W: Word> [<$entity Entity>] for $name<W> {$(
                fn $accessor(&self) -> $unit {
                    let $this = self;
                    $unit($value)
                }
            )*}

            impl<W: Word> std::fmt::Debug for $name<W> {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.debug_struct(stringify!($name))
                        .field("gpu", &self.words.buffer.device().properties().index)
                        $(.field(stringify!($accessor), &self.$accessor().0))*
                        .finish_non_exhaustive()
                }
            }
        )*

        pub(crate) mod aliases {$(
            #[doc = concat!("[`crate::", stringify!($name), "`] on `u32`.")]
            pub type [<$name 32>] = super::$name<u32>;
            #[doc = concat!("[`crate::", stringify!($name), "`] on `u64`.")]
            pub type [<$name 64>] = super::$name<u64>;
        )*}
    }};
}

entities! {
    /// An LWE ciphertext on a GPU.
    GpuLweCiphertext {} is LweCiphertext |entity| {
        lwe_dimension: LweDimension = entity.words.len() - 1;
    }

    /// LWE ciphertexts on a GPU.
    GpuLweCiphertextVector { width: usize } is LweCiphertextVector |entity| {
        lwe_dimension: LweDimension = entity.width - 1;
        lwe_ciphertext_count: LweCiphertextCount = entity.words.len() / entity.width;
    }

    /// A GLWE ciphertext on a GPU.
    GpuGlweCiphertext { size: usize } is GlweCiphertext |entity| {
        glwe_dimension: GlweDimension = entity.words.len() / entity.size - 1;
        polynomial_size: PolynomialSize = entity.size;
    }

    /// GLWE ciphertexts on a GPU.
    GpuGlweCiphertextVector { width: usize, size: usize } is GlweCiphertextVector |entity| {
        glwe_dimension: GlweDimension = entity.width / entity.size - 1;
        polynomial_size: PolynomialSize = entity.size;
        glwe_ciphertext_count: GlweCiphertextCount = entity.words.len() / entity.width;
    }

    /// A GGSW ciphertext on a GPU.
    GpuGgswCiphertext { shape: Shape } is GgswCiphertext |entity| {
        glwe_dimension: GlweDimension = entity.shape.polys - 1;
        polynomial_size: PolynomialSize = entity.shape.size;
        decomposition_base_log: DecompositionBaseLog = entity.shape.gadget.base_log as usize;
        decomposition_level_count: DecompositionLevelCount = entity.shape.gadget.level_count;
    }

    /// A keyswitch key on a GPU. Keyswitching with it gives the same bits as with the CPU's
    /// prepared key.
    GpuLweKeyswitchKey { width: usize, gadget: Gadget } is LweKeyswitchKey |entity| {
        input_lwe_dimension: LweDimension = entity.words.len() / entity.width / entity.gadget.level_count;
        output_lwe_dimension: LweDimension = entity.width - 1;
        decomposition_base_log: DecompositionBaseLog = entity.gadget.base_log as usize;
        decomposition_level_count: DecompositionLevelCount = entity.gadget.level_count;
    }

    /// A bootstrap key on a GPU, in the Fourier domain. It keeps its raw words too, so that it
    /// converts back bit for bit.
    GpuFourierLweBootstrapKey { fourier: Fourier } is LweBootstrapKey |entity| {
        input_lwe_dimension: LweDimension = entity.fourier.dimension;
        glwe_dimension: GlweDimension = entity.fourier.polys - 1;
        polynomial_size: PolynomialSize = entity.fourier.size;
        output_lwe_dimension: LweDimension = (entity.fourier.polys - 1) * entity.fourier.size;
        decomposition_base_log: DecompositionBaseLog = entity.fourier.gadget.base_log as usize;
        decomposition_level_count: DecompositionLevelCount = entity.fourier.gadget.level_count;
    }
}
