//! Wrapping, unwrapping and copying raw words, which is the same for every entity that has views.

use super::*;

macro_rules! unwrap_and_overwrite {
    ($($entity:ident),*) => { pastey::paste! {$(
        impl<S: Storage> [<$entity ConsumingRetrievalImpl>]<$entity<S>, S> for DefaultEngine {
            fn execute(&mut self, _: Checked, entity: $entity<S>) -> Outcome<S> {
                Ok(entity.words)
            }
        }

        impl<I: Storage, O: StorageMut<Word = I::Word>>
            [<$entity DiscardingConversionImpl>]<$entity<I>, $entity<O>> for DefaultEngine
        {
            fn execute(&mut self, _: Checked, output: &mut $entity<O>, input: &$entity<I>) -> Outcome {
                output.words.as_mut().copy_from_slice(input.as_words());
                Ok(())
            }
        }
    )*}};
}

unwrap_and_overwrite!(LweCiphertext, LweCiphertextVector, GlweCiphertext, GlweCiphertextVector);
unwrap_and_overwrite!(LweKeyswitchKey, LweBootstrapKey);

/// Creation from the shape's arguments, and conversion of any storage to an owned copy.
macro_rules! wrap_and_copy {
    ($($entity:ident($($arg:ident: $type:ty),*) { $($field:ident: $value:expr),* })*) => {
        pastey::paste! {$(
            impl<S: Storage> [<$entity CreationImpl>]<S, $entity<S>> for DefaultEngine {
                fn execute(&mut self, _: Checked, words: S, $($arg: $type),*) -> Outcome<$entity<S>> {
                    Ok($entity { words, $($field: $value),* })
                }
            }

            impl<W: Word, S: Storage<Word = W>>
                [<$entity ConversionImpl>]<$entity<S>, $entity<Vec<W>>> for DefaultEngine
            {
                fn execute(&mut self, _: Checked, input: &$entity<S>) -> Outcome<$entity<Vec<W>>> {
                    Ok($entity { words: copied(input.as_words())?, $($field: input.$field),* })
                }
            }
        )*}
    };
}

wrap_and_copy! {
    LweCiphertext() {}
    LweCiphertextVector(lwe_size: LweSize) { width: lwe_size.0 }
    GlweCiphertext(poly: PolynomialSize) { size: poly.0 }
    GlweCiphertextVector(dimension: GlweDimension, poly: PolynomialSize) {
        width: (dimension.0 + 1) * poly.0,
        size: poly.0
    }
}
