//! Failures of the driver, and misuse that the safe layer catches.

/// Why a GPU operation failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no GPU, or no driver.
    #[error("No GPU detected on the machine.")]
    DeviceNotFound,
    /// There are GPUs, but not that one.
    #[error("there is no gpu:{index}; the GPUs are {}", list(.available))]
    #[non_exhaustive]
    NoSuchDevice {
        /// The index asked for.
        index: usize,
        /// The name of each GPU, in order.
        available: Vec<String>,
    },
    /// The GPU's memory ran out. Drop something and try again.
    #[error("out of memory: the GPU's driver refused {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// The host has no room for a downloaded value.
    #[error("out of memory: the host has no room for {bytes} bytes")]
    HostMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// A bootstrap key has a shape that the kernels lack.
    #[error(
        "the polynomial size is {polynomial_size} and a GGSW has {ggsw_words} words, but \
         bootstrapping needs a power of two of at least 32, and at most 2^30 words"
    )]
    UnsupportedKey {
        /// The key's polynomial size.
        polynomial_size: usize,
        /// The words in each of its GGSW ciphertexts.
        ggsw_words: usize,
    },
    /// An operand is on another GPU.
    #[error("a value is on gpu:{found}, but the engine is on gpu:{expected}: convert it first")]
    #[non_exhaustive]
    WrongDevice {
        /// Where the work runs.
        expected: usize,
        /// Where the operand is.
        found: usize,
    },
    /// An operand was being written when an earlier operation failed.
    #[error("a value is invalid, since an operation failed while writing it: overwrite or drop it")]
    InvalidValue,
    /// A copy would pass the end of a buffer.
    #[error("a copy of {count} items at {offset} does not fit in a buffer of {len}")]
    #[non_exhaustive]
    OutOfBounds {
        /// Where it starts.
        offset: usize,
        /// How long it is.
        count: usize,
        /// How long the buffer is.
        len: usize,
    },
    /// The GPU is older than the kernels allow.
    #[error(
        "the kernels need a GPU of compute capability 7.0 or more, and this has {major}.{minor}"
    )]
    TooOld {
        /// The major version of its compute capability.
        major: usize,
        /// The minor version.
        minor: usize,
    },
    /// The driver's JIT compiler refused the kernels, and said why.
    #[error("compiling the kernels failed with CUDA error {code}{}: {log}", hint(*.code))]
    #[non_exhaustive]
    Jit {
        /// Its `CUresult`.
        code: i32,
        /// The compiler's messages.
        log: String,
    },
    /// A call failed, and the GPU can still be used.
    #[error("{call} failed with CUDA error {code}{}", hint(*.code))]
    #[non_exhaustive]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its `CUresult`.
        code: i32,
    },
    /// A fault has destroyed the GPU's context, and every value in it.
    #[error("{call} failed with CUDA error {code}; this process can no longer use that GPU")]
    #[non_exhaustive]
    DeviceLost {
        /// The driver's function.
        call: &'static str,
        /// Its `CUresult`.
        code: i32,
    },
}

fn list(names: &[String]) -> String {
    let entries = names.iter().enumerate().map(|(index, name)| format!("gpu:{index} ({name})"));
    entries.collect::<Vec<_>>().join(", ")
}

fn hint(code: i32) -> &'static str {
    match code {
        46 => ": the GPU is busy or unavailable",
        222 | 500 => ": the driver is too old, and must support CUDA 12.0",
        803 | 804 => ": the driver's library and kernel module do not match",
        _ => "",
    }
}

impl Error {
    pub(crate) fn from_code(call: &'static str, code: i32) -> Self {
        match code {
            // A stub library, or no device.
            34 | 100 => Self::DeviceNotFound,
            // The errors that CUDA documents as lasting, and the uncorrectable hardware ones.
            214 | 220 | 226 | 700 | 702 | 710 | 714..=719 | 810 | 911 => {
                Self::DeviceLost { call, code }
            }
            _ => Self::Driver { call, code },
        }
    }

    /// Names an allocation's failure for what it is.
    pub(crate) fn allocating(self, bytes: usize) -> Self {
        match self {
            Self::Driver { code: 2, .. } => Self::OutOfMemory { bytes },
            other => other,
        }
    }
}
