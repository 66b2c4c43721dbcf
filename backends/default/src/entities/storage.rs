//! Where an entity's words are: in a vector of its own, or borrowed.

use commons::word::Word;
use specification::backend::RawContainer;

/// `Vec<W>`, `&[W]` or `&mut [W]`.
pub trait Storage: AsRef<[Self::Word]> + RawContainer + Send + Sync {
    /// `u32` or `u64`.
    type Word: Word;
}

/// `Vec<W>` or `&mut [W]`.
pub trait StorageMut: Storage + AsMut<[Self::Word]> {}

impl<W: Word> Storage for Vec<W> {
    type Word = W;
}

impl<W: Word> Storage for &[W] {
    type Word = W;
}

impl<W: Word> Storage for &mut [W] {
    type Word = W;
}

impl<W: Word> StorageMut for Vec<W> {}

impl<W: Word> StorageMut for &mut [W] {}
