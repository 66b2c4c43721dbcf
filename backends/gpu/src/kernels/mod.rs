//! The host's side of each kernel: its launch shape, its scratch memory and its arguments.
//!
//! These functions trust the shapes that they are given. The engines' checks establish them.

#![allow(unsafe_code, reason = "a launch cannot be checked by the compiler")]

mod bootstrap;
mod graph;
mod keyswitch;
mod linear;
mod rns;
mod slots;

pub use bootstrap::MultiBitForm;
pub(crate) use bootstrap::{Batch, KeyKind, twiddles};
pub(crate) use graph::RnsGraph;
pub(crate) use slots::slot_address;

use crate::Outcome;
use crate::cache::Cache;
use crate::transfer::Staging;
use commons::rns::Modulus;
use gpu_sys::{Argument, Device, DeviceBuffer, Error, Function, Launch, Module};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

const PTX: &str = include_str!("../../kernels/kernels.ptx");
/// The compute capability that `build.sh` makes the PTX for.
const LEAST_MAJOR_VERSION: usize = 7;
/// A generation of each cache takes at most one part in so many of the card's memory.
const CACHE_PARTS: usize = 64;
/// The most bytes in a generation of programs, of which the host has a copy.
const PROGRAM_BYTES: usize = 64 << 20;

macro_rules! kernels {
    ($($name:ident),*) => {
        /// The kernels on one GPU, and what all its engines keep there.
        pub(crate) struct Kernels {
            pub device: Device,
            pub module: Module,
            /// The NTT's tables, by prime and size.
            pub twiddles: Cache<(Modulus, usize), DeviceBuffer<f64>>,
            /// The words that kernels read their work from, by their content.
            programs: Cache<Vec<u64>, DeviceBuffer<u64>>,
            $($name: Function),*
        }

        impl Kernels {
            fn load(device: Device) -> Outcome<Self> {
                let (major, minor) = device.properties().compute_capability;
                if major < LEAST_MAJOR_VERSION {
                    return Err(Error::TooOld { major, minor });
                }
                let module = Module::load(&device, PTX)?;
                let share = device.properties().memory / CACHE_PARTS;
                Ok(Self {
                    $($name: module.function(stringify!($name))?,)*
                    twiddles: Cache::new(share),
                    programs: Cache::new(share.min(PROGRAM_BYTES)),
                    module,
                    device,
                })
            }
        }
    };
}

kernels!(
    scale_and_add,
    combine,
    keyswitch_narrow,
    keyswitch_wide,
    transform_key,
    sum_pairs,
    bootstrap_512_5,
    bootstrap_2048,
    bootstrap_summed,
    bootstrap_paired,
    bootstrap_paired_two,
    bootstrap_narrow,
    bootstrap_wide,
    fill_slots,
    rns_sum,
    ntt_forward_outer,
    ntt_forward_inner,
    ntt_inverse_inner,
    ntt_inverse_outer,
    key_product
);

impl Kernels {
    /// Returns the kernels of the GPU at `index`, which are loaded unless some engine has them.
    pub(crate) fn on(index: usize) -> Outcome<Arc<Self>> {
        static LOADED: Mutex<BTreeMap<usize, Weak<Kernels>>> = Mutex::new(BTreeMap::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernels) = loaded.get(&index).and_then(Weak::upgrade) {
            return Ok(kernels);
        }
        let kernels = Arc::new(Self::load(Device::open(index)?)?);
        loaded.insert(index, Arc::downgrade(&kernels));
        Ok(kernels)
    }

    /// Returns a program on the card. It is uploaded only if it is not there already.
    pub(crate) fn resident(
        &self,
        staging: &mut Staging,
        words: Vec<u64>,
    ) -> Outcome<Arc<DeviceBuffer<u64>>> {
        let bytes = words.capacity() * size_of::<u64>();
        self.programs.get(words, bytes, |words| staging.buffer(words))
    }

    /// A block for each item of work, up to `waves` for each multiprocessor.
    fn launch_for(&self, items: usize, waves: usize, threads: u32) -> Launch {
        let blocks = items.clamp(1, waves * self.device.properties().multiprocessors);
        Launch { blocks: blocks as u32, threads, shared_bytes: 0 }
    }
}

/// Tries `work` on `wanted` items at once, and on half as many each time that memory runs out.
pub(crate) fn as_many_as_fit<T>(
    mut wanted: usize,
    mut work: impl FnMut(usize) -> Outcome<T>,
) -> Outcome<T> {
    loop {
        match work(wanted) {
            Err(Error::OutOfMemory { .. }) if wanted > 1 => wanted /= 2,
            result => return result,
        }
    }
}

fn values<'a, const COUNT: usize>(values: [usize; COUNT]) -> [Argument<'a>; COUNT] {
    values.map(|value| Argument::value(value as u64))
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    #[test]
    fn the_ptx_was_built_from_the_current_sources() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|kind| kind == "cu" || kind == "cuh"));
        paths.sort_by_key(|path| (path.extension().map(ToOwned::to_owned), path.clone()));
        let sources: Vec<u8> = paths.iter().flat_map(|path| std::fs::read(path).unwrap()).collect();
        let hash: String =
            Sha256::digest(sources).iter().map(|byte| format!("{byte:02x}")).collect();
        let header = super::PTX.lines().next().unwrap();
        assert!(header.ends_with(&hash), "run backends/gpu/kernels/build.sh");
    }
}
