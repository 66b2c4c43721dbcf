//! Where the elements of a tensor lie in the slots of its ciphertexts.
//!
//! A row of slots is cut into *positions* of `lanes` slots each. An element's place in its row picks the
//! position, and its row the lane. So one lane packs within a row, and one position packs across rows.
//! A wider tensor takes several *chunks*, and more rows several *blocks*; the items of its batch are the
//! blocks of each chunk in turn. A chunk repeats with a period that is a power of two. Every spare slot
//! copies a true element, so that a node's range holds for all its slots.

use commons::rlwe::Context;
use std::ops::Range;

/// How the slots of every ciphertext of a plan are cut into positions and lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotLayout {
    /// The number of rows in the program's batch.
    pub rows: usize,
    /// The slots in each position, which is a power of two.
    pub lanes: usize,
    /// The number of slots that rotate together.
    pub row: usize,
    /// The slots of a ciphertext. BGV and BFV have two rows of slots, and the second row gives more lanes.
    pub slots: usize,
}

/// Where one tensor lies in a [`SlotLayout`].
#[derive(Clone, Copy, Debug)]
pub struct TensorLayout {
    /// The layout of each ciphertext.
    pub slot_layout: SlotLayout,
    /// The tensor's rows.
    pub rows: usize,
    /// The elements in each row.
    pub width: usize,
    /// The number of ciphertexts that one row is spread over.
    pub chunks: usize,
    /// The number of ciphertexts that one chunk of all the rows takes.
    pub blocks: usize,
}

impl SlotLayout {
    /// Returns the layout with this many rows and lanes in the slots of some parameters.
    pub fn new(context: &Context, rows: usize, lanes: usize) -> Self {
        Self { rows, lanes, row: context.row_length(), slots: context.slot_count() }
    }

    /// Returns how many elements of one row a ciphertext holds.
    pub fn positions(self) -> usize {
        self.row / self.lanes
    }

    /// Returns how many rows a ciphertext holds.
    pub fn block_rows(self) -> usize {
        self.slots / self.positions()
    }

    /// Returns the row of its block that a slot holds.
    pub fn lane(self, slot: usize) -> usize {
        (slot >> self.row.ilog2()) * self.lanes + (slot & (self.lanes - 1))
    }

    /// Returns the layout of a tensor with these rows and this width.
    pub fn place(self, (rows, width): (usize, usize)) -> TensorLayout {
        let chunks = width.div_ceil(self.positions());
        let blocks = rows.div_ceil(self.block_rows());
        TensorLayout { slot_layout: self, rows, width, chunks, blocks }
    }
}

impl TensorLayout {
    /// Returns the number of ciphertexts.
    pub fn count(self) -> usize {
        self.chunks * self.blocks
    }

    /// Returns the number of its elements.
    #[allow(clippy::len_without_is_empty, reason = "a tensor is never empty")]
    pub fn len(self) -> usize {
        self.rows * self.width
    }

    /// Returns the number of slots in all of its ciphertexts.
    pub fn slot_count(self) -> usize {
        self.count() * self.slot_layout.slots
    }

    /// Returns the indices of a chunk's ciphertexts in the batch.
    pub fn items(self, chunk: usize) -> Vec<usize> {
        Vec::from_iter(chunk * self.blocks..(chunk + 1) * self.blocks)
    }

    /// Returns the places in a row that a chunk holds.
    pub fn places(self, chunk: usize) -> Range<usize> {
        let positions = self.slot_layout.positions();
        chunk * positions..self.width.min((chunk + 1) * positions)
    }

    /// Returns the place in a row that each position of a chunk holds, for one period.
    pub fn period(self, chunk: usize) -> Vec<usize> {
        let places = self.places(chunk);
        places.clone().cycle().take(places.len().next_power_of_two()).collect()
    }

    /// Returns the element in each slot of a chunk's ciphertexts.
    pub fn elements(self, chunk: usize) -> impl Iterator<Item = usize> {
        self.shifted_elements(chunk, 0)
    }

    /// Returns the element in each slot of a chunk's ciphertexts, once they are rotated left by some positions.
    pub(crate) fn shifted_elements(
        self,
        chunk: usize,
        shift: usize,
    ) -> impl Iterator<Item = usize> {
        let slot_layout = self.slot_layout;
        let mut period = self.period(chunk);
        let turn = shift % period.len();
        period.rotate_left(turn);
        (0..self.blocks * slot_layout.slots).map(move |index| {
            let block = index >> slot_layout.slots.ilog2();
            let slot = index & (slot_layout.slots - 1);
            let row =
                (block * slot_layout.block_rows() + slot_layout.lane(slot)).min(self.rows - 1);
            row * self.width + period[(slot >> slot_layout.lanes.ilog2()) & (period.len() - 1)]
        })
    }

    /// Returns the element in each slot of the batch, or `None` for a copy and for the rows from `rows` on.
    pub fn own_elements(self, rows: usize) -> impl Iterator<Item = Option<usize>> {
        let slot_layout = self.slot_layout;
        let rows = rows.min(self.rows);
        (0..self.count() * slot_layout.slots).map(move |index| {
            let item = index >> slot_layout.slots.ilog2();
            let slot = index & (slot_layout.slots - 1);
            let row = item % self.blocks * slot_layout.block_rows() + slot_layout.lane(slot);
            let position = (slot & (slot_layout.row - 1)) >> slot_layout.lanes.ilog2();
            let place = item / self.blocks * slot_layout.positions() + position;
            (row < rows && place < self.width).then_some(row * self.width + place)
        })
    }

    /// Returns the element in each slot of the batch, with the copies.
    pub fn all_elements(self) -> impl Iterator<Item = usize> {
        (0..self.chunks).flat_map(move |chunk| self.elements(chunk))
    }
}
