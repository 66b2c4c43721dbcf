//! Conversions of ciphertexts, bit for bit.

use super::*;

macro_rules! conversions {
    ($(
        $host:ident, $gpu:ident: |$it:ident| { $($field:ident: $value:expr),* }
        $create:ident($($shape:expr),*);
    )*) => { pastey::paste! {$(
        downloads!($host from $gpu: |$it| $create($($shape),*));

        impl<W: Word, S: Storage<Word = W>> [<$host ConversionImpl>]<$host<S>, $gpu<W>> for GpuEngine {
            fn execute(&mut self, _: Checked, $it: &$host<S>) -> Outcome<$gpu<W>> {
                Ok($gpu { words: self.uploaded($it.as_words())?, $($field: $value),* })
            }
        }

        impl<W: Word, S: Storage<Word = W>>
            [<$host DiscardingConversionImpl>]<$host<S>, $gpu<W>> for GpuEngine
        {
            fn execute(&mut self, _: Checked, output: &mut $gpu<W>, input: &$host<S>) -> Outcome {
                self.upload(&mut output.words, input.as_words())
            }
        }

        /// The input may be on another GPU.
        impl<W: Word> [<$host DiscardingConversionImpl>]<$gpu<W>, $gpu<W>> for GpuEngine {
            fn execute(&mut self, _: Checked, output: &mut $gpu<W>, input: &$gpu<W>) -> Outcome {
                let input = input.words.valid()?;
                output.words.write(&self.stream, |buffer| buffer.copy_from(&self.stream, input))
            }
        }
    )*}};
}

conversions! {
    LweCiphertext, GpuLweCiphertext: |it| {}
    create_lwe_ciphertext_from();

    LweCiphertextVector, GpuLweCiphertextVector: |it| { width: it.lwe_dimension().0 + 1 }
    create_lwe_ciphertext_vector_from(LweSize(it.width));

    GlweCiphertext, GpuGlweCiphertext: |it| { size: it.polynomial_size().0 }
    create_glwe_ciphertext_from(it.polynomial_size());

    GlweCiphertextVector, GpuGlweCiphertextVector: |it| {
        width: (it.glwe_dimension().0 + 1) * it.polynomial_size().0,
        size: it.polynomial_size().0
    }
    create_glwe_ciphertext_vector_from(it.glwe_dimension(), it.polynomial_size());
}
