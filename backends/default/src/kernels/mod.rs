//! The algorithms, on raw words whose shapes the engines have checked.

pub(crate) mod bootstrap;
pub(crate) mod encryption;
mod fused;
pub(crate) mod general;
pub(crate) mod keyswitch;
pub(crate) mod natural_order;
mod panels;
pub(crate) mod ring_keyswitch;
#[cfg(test)]
mod tests;

/// How many ciphertexts one thread takes at a time. Eight are enough to hide the cost of streaming
/// a key, and few enough to stay in the L2 cache. Smaller batches are shared out evenly.
pub(crate) fn batch_size(count: usize) -> usize {
    count.div_ceil(count.div_ceil(8).next_multiple_of(rayon::current_num_threads()))
}
