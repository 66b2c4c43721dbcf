//! Freed blocks, kept for the next buffer of the same size class.

use crate::device::Context;
use crate::uses::Uses;
use crate::{Device, Error, Stream, lock, raw};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The most idle blocks. They also take at most a quarter of the GPU's memory.
const IDLE_BLOCKS: usize = 4096;

/// An allocation, and the streams that may still be using it.
#[derive(Default)]
pub(crate) struct Block {
    pub address: u64,
    pub bytes: usize,
    purpose: Purpose,
    pub uses: Mutex<Uses>,
}

/// What first writes a block. An upload never gets the block of a kernel's result, so it does not wait for the latest kernels.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    #[default]
    Result,
    Upload,
}

/// Blocks can stand for each other if they have one size and one purpose.
type Class = (usize, Purpose);

pub(crate) struct Pool {
    pub context: Arc<Context>,
    idle: Mutex<Idle>,
    /// Whoever takes blocks out to free them holds this, so that a trim returns only when their memory is free too.
    freeing: Mutex<()>,
}

#[derive(Default)]
struct Idle {
    /// By their class, and then by the time of their release.
    blocks: BTreeMap<(Class, u64), Block>,
    /// The class of the block that was released at each time.
    classes: BTreeMap<u64, Class>,
    bytes: usize,
    clock: u64,
}

/// There are eight size classes in each power of two, so at most an eighth is wasted.
fn size_class(bytes: usize) -> Option<usize> {
    bytes.max(1).checked_next_multiple_of((1 << bytes.max(1).ilog2() >> 3).max(256))
}

impl Idle {
    fn insert(&mut self, block: Block) {
        self.clock += 1;
        self.bytes += block.bytes;
        let class = (block.bytes, block.purpose);
        self.classes.insert(self.clock, class);
        self.blocks.insert((class, self.clock), block);
    }

    fn remove(&mut self, time: u64) -> Option<Block> {
        let class @ (bytes, _) = self.classes.remove(&time)?;
        self.bytes -= bytes;
        self.blocks.remove(&(class, time))
    }

    /// Takes the latest block that needs no wait, which may still be in the GPU's cache. Failing that, it takes the
    /// oldest, whose uses are the likeliest to be over.
    fn take(&mut self, user: Option<&Stream>, class: Class) -> Option<Block> {
        let class = || self.blocks.range((class, 0)..=(class, u64::MAX));
        let own = user
            .and_then(|user| class().rfind(|(_, block)| lock(&block.uses).are_all_before(user)));
        let (&(_, time), _) = own.or_else(|| class().next())?;
        self.remove(time)
    }

    fn take_oldest(&mut self) -> Option<Block> {
        self.remove(*self.classes.keys().next()?)
    }
}

impl Pool {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, idle: Mutex::default(), freeing: Mutex::default() }
    }

    pub(crate) fn idle_bytes(&self) -> usize {
        lock(&self.idle).bytes
    }

    /// A block of at least `bytes`. A reused one keeps its uses, so its next user waits for them.
    pub(crate) fn take(
        device: &Device,
        user: Option<&Stream>,
        bytes: usize,
        purpose: Purpose,
    ) -> Result<Block, Error> {
        let bytes = size_class(bytes).ok_or(Error::OutOfMemory { bytes })?;
        if let Some(block) = lock(&device.pool.idle).take(user, (bytes, purpose)) {
            return Ok(block);
        }
        let address = match raw::malloc(device, bytes) {
            Err(Error::OutOfMemory { .. }) => {
                device.trim();
                raw::malloc(device, bytes)
            }
            result => result,
        };
        Ok(Block { address: address?, bytes, purpose, uses: Mutex::default() })
    }

    pub(crate) fn give(&self, block: Block) {
        lock(&block.uses).release();
        let mut idle = lock(&self.idle);
        idle.insert(block);
        let is_over = |idle: &Idle| {
            idle.blocks.len() > IDLE_BLOCKS || idle.bytes > self.context.properties.memory / 4
        };
        if !is_over(&idle) {
            return;
        }
        drop(idle);
        let _freeing = lock(&self.freeing);
        let mut idle = lock(&self.idle);
        let mut evicted = Vec::new();
        while is_over(&idle) {
            evicted.extend(idle.take_oldest());
        }
        drop(idle);
        self.free(evicted);
    }

    pub(crate) fn trim(&self) {
        let _freeing = lock(&self.freeing);
        let idle = std::mem::take(&mut *lock(&self.idle));
        self.free(idle.blocks.into_values());
    }

    fn free(&self, blocks: impl IntoIterator<Item = Block>) {
        for block in blocks {
            // If waiting fails the context is lost, and nothing in it runs any more.
            let _ = lock(&block.uses).finish();
            // SAFETY: the pool owned the block, and its uses are over.
            let _ = unsafe { self.context.free(block.address) };
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.trim();
    }
}
