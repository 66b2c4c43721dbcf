//! Where the values of a vector lie in the slots of its ciphertexts.

use super::*;

/// A vector that fits in one row is padded to a power of two, and repeated through all the slots. So
/// a rotation is cyclic on it, its sum takes few, and a single value meets every slot of another
/// vector. A longer one fills one ciphertext after another, and the last is padded.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub len: usize,
    /// How many slots rotate together.
    pub row: usize,
    pub slots: usize,
}

impl Layout {
    pub(super) fn new(context: &Context, len: usize) -> Self {
        Self { len, row: context.row_length(), slots: context.slot_count() }
    }

    pub(super) fn is_periodic(self) -> bool {
        self.len <= self.row
    }

    /// After how many steps a rotation changes nothing.
    pub(super) fn period(self) -> usize {
        self.len.min(self.row).next_power_of_two()
    }

    /// Whether its ciphertexts have two rows with different contents.
    pub(super) fn has_two_rows(self) -> bool {
        !self.is_periodic() && self.slots > self.row
    }

    /// The number of ciphertexts.
    pub(super) fn count(self) -> usize {
        self.len.div_ceil(self.slots)
    }

    /// Its length with the padding.
    pub(super) fn span(self) -> usize {
        if self.is_periodic() { self.period() } else { self.count() * self.slots }
    }

    /// The position in the padded vector of what a slot holds.
    pub(super) fn index(self, item: usize, slot: usize) -> usize {
        if self.is_periodic() { slot % self.period() } else { item * self.slots + slot }
    }

    /// Encodes its values, then `padding`.
    pub(super) fn encode<T: Element>(
        self,
        context: &Arc<Context>,
        values: impl Iterator<Item = T>,
        padding: T,
        encoding: RlweEncoding,
    ) -> Outcome<RlwePlaintext> {
        let values = Vec::from_iter(values.chain(std::iter::repeat(padding)).take(self.span()));
        let encoding = if self.is_periodic() { encoding.periodic() } else { encoding };
        host()?.encode_rlwe_plaintext(&context.parameters(), &values, encoding).or_refusal()
    }
}
