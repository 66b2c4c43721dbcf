//! Linear operations.

use super::{GpuEngine, host};
use crate::entities::Resident;
use crate::{
    GpuGlweCiphertext, GpuGlweCiphertextVector, GpuLweCiphertext, GpuLweCiphertextVector, Outcome,
};
use backend_default::{Cleartext, CleartextVector, Plaintext};
use commons::word::Word;
use specification::backend::{
    Checked, GlweCiphertextFusingAdditionImpl, GlweCiphertextFusingOppositeImpl,
    GlweCiphertextFusingSubtractionImpl, GlweCiphertextVectorFusingAdditionImpl,
    GlweCiphertextVectorFusingOppositeImpl, GlweCiphertextVectorFusingSubtractionImpl,
    LweCiphertextCleartextDiscardingMultiplicationImpl,
    LweCiphertextCleartextFusingMultiplicationImpl, LweCiphertextDiscardingAdditionImpl,
    LweCiphertextDiscardingOppositeImpl, LweCiphertextDiscardingSubtractionImpl,
    LweCiphertextFusingAdditionImpl, LweCiphertextFusingOppositeImpl,
    LweCiphertextFusingSubtractionImpl, LweCiphertextPlaintextDiscardingAdditionImpl,
    LweCiphertextPlaintextDiscardingSubtractionImpl, LweCiphertextPlaintextFusingAdditionImpl,
    LweCiphertextPlaintextFusingSubtractionImpl, LweCiphertextVectorCombinationImpl,
    LweCiphertextVectorDiscardingAdditionImpl,
    LweCiphertextVectorDiscardingAffineTransformationImpl,
    LweCiphertextVectorDiscardingOppositeImpl, LweCiphertextVectorDiscardingSubtractionImpl,
    LweCiphertextVectorFusingAdditionImpl, LweCiphertextVectorFusingOppositeImpl,
    LweCiphertextVectorFusingSubtractionImpl,
};
use specification::prelude::{
    CleartextRetrievalEngine, LweCombination, LweTerm, PlaintextRetrievalEngine,
};

const MINUS_ONE: u64 = u64::MAX;

impl GpuEngine {
    /// `output = Σ factor * input`, plus `constant` in the last word. With no first input, the
    /// output stands in for it.
    fn linear<W: Word>(
        &mut self,
        output: &mut Resident<W>,
        [(first, factor), (second, other_factor)]: [(Option<&Resident<W>>, u64); 2],
        constant: u64,
    ) -> Outcome {
        first.unwrap_or(output).read(&self.stream)?;
        let [first, second] =
            [first, second].map(|input| input.map(|i| i.read(&self.stream)).transpose());
        let terms = [(first?, factor), (second?, other_factor)];
        output.write(&self.stream, |output| {
            self.kernels.scale_and_add(&self.stream, output, terms, constant)
        })
    }

    fn combine<W: Word>(
        &mut self,
        output: &mut Resident<W>,
        inputs: &[&GpuLweCiphertextVector<W>],
        combinations: &[LweCombination],
    ) -> Outcome {
        let width = inputs[0].width;
        let inputs = inputs.iter().map(|input| input.words.read(&self.stream));
        let inputs = inputs.collect::<Outcome<Vec<_>>>()?;
        output.write(&self.stream, |output| {
            let staging = &mut self.staging;
            self.kernels.combine(&self.stream, staging, (output, width), &inputs, combinations)
        })
    }
}

/// Implements each trait as one call of `linear`: its parameters, its arguments after the output,
/// and then the two terms and the constant.
macro_rules! linear {
    ($gpu:ident; $(
        $trait:ident<$($param:ident),+>($($arg:ident: $type:ident),*) = $terms:expr, $constant:expr;
    )*) => {$(
        impl<W: Word> $trait<$($param<W>),+> for GpuEngine {
            fn execute(&mut self, _: Checked, output: &mut $gpu<W>, $($arg: &$type<W>),*) -> Outcome {
                self.linear(&mut output.words, $terms, $constant)
            }
        }
    )*};
}

macro_rules! fusing {
    ($($host:ident: $gpu:ident),*) => { pastey::paste! {$(linear! { $gpu;
        [<$host FusingAdditionImpl>]<$gpu, $gpu>(a: $gpu) = [(None, 1), (Some(&a.words), 1)], 0;
        [<$host FusingSubtractionImpl>]<$gpu, $gpu>(a: $gpu) =
            [(None, 1), (Some(&a.words), MINUS_ONE)], 0;
        [<$host FusingOppositeImpl>]<$gpu>() = [(None, MINUS_ONE), (None, 0)], 0;
    })*}};
}

macro_rules! discarding {
    ($($host:ident: $gpu:ident),*) => { pastey::paste! {$(linear! { $gpu;
        [<$host DiscardingAdditionImpl>]<$gpu, $gpu>(a: $gpu, b: $gpu) =
            [(Some(&a.words), 1), (Some(&b.words), 1)], 0;
        [<$host DiscardingSubtractionImpl>]<$gpu, $gpu>(a: $gpu, b: $gpu) =
            [(Some(&a.words), 1), (Some(&b.words), MINUS_ONE)], 0;
        [<$host DiscardingOppositeImpl>]<$gpu, $gpu>(a: $gpu) =
            [(Some(&a.words), MINUS_ONE), (None, 0)], 0;
    })*}};
}

fusing!(LweCiphertext: GpuLweCiphertext, LweCiphertextVector: GpuLweCiphertextVector);
fusing!(GlweCiphertext: GpuGlweCiphertext, GlweCiphertextVector: GpuGlweCiphertextVector);
discarding!(LweCiphertext: GpuLweCiphertext, LweCiphertextVector: GpuLweCiphertextVector);

// Clear operands stay on the host, and travel as a kernel's arguments.
const READABLE: &str = "reading a clear value cannot fail";

fn plain<W: Word>(plaintext: &Plaintext<W>) -> u64 {
    host().retrieve_plaintext(plaintext).expect(READABLE).widen()
}

fn clear<W: Word>(cleartext: &Cleartext<W>) -> u64 {
    host().retrieve_cleartext(cleartext).expect(READABLE).widen()
}

type Lwe<W> = GpuLweCiphertext<W>;

linear! { Lwe;
    LweCiphertextPlaintextFusingAdditionImpl<Lwe, Plaintext>(p: Plaintext) =
        [(None, 1), (None, 0)], plain(p);
    LweCiphertextPlaintextFusingSubtractionImpl<Lwe, Plaintext>(p: Plaintext) =
        [(None, 1), (None, 0)], plain(p).wrapping_neg();
    LweCiphertextCleartextFusingMultiplicationImpl<Lwe, Cleartext>(c: Cleartext) =
        [(None, clear(c)), (None, 0)], 0;
    LweCiphertextPlaintextDiscardingAdditionImpl<Lwe, Plaintext, Lwe>(a: Lwe, p: Plaintext) =
        [(Some(&a.words), 1), (None, 0)], plain(p);
    LweCiphertextPlaintextDiscardingSubtractionImpl<Lwe, Plaintext, Lwe>(a: Lwe, p: Plaintext) =
        [(Some(&a.words), 1), (None, 0)], plain(p).wrapping_neg();
    LweCiphertextCleartextDiscardingMultiplicationImpl<Lwe, Cleartext, Lwe>(a: Lwe, c: Cleartext) =
        [(Some(&a.words), clear(c)), (None, 0)], 0;
}

impl<W: Word>
    LweCiphertextVectorDiscardingAffineTransformationImpl<
        GpuLweCiphertextVector<W>,
        CleartextVector<W>,
        Plaintext<W>,
        Lwe<W>,
    > for GpuEngine
{
    fn execute(
        &mut self,
        _: Checked,
        output: &mut Lwe<W>,
        inputs: &GpuLweCiphertextVector<W>,
        weights: &CleartextVector<W>,
        bias: &Plaintext<W>,
    ) -> Outcome {
        let term = |(index, weight): (usize, &W)| LweTerm {
            vector: 0,
            index,
            weight: weight.widen() as i64,
        };
        let terms = weights.as_words().iter().enumerate().map(term).collect();
        self.combine(
            &mut output.words,
            &[inputs],
            &[LweCombination { terms, constant: plain(bias) }],
        )
    }
}

impl<W: Word> LweCiphertextVectorCombinationImpl<GpuLweCiphertextVector<W>> for GpuEngine {
    fn execute(
        &mut self,
        _: Checked,
        inputs: &[&GpuLweCiphertextVector<W>],
        combinations: &[LweCombination],
    ) -> Outcome<GpuLweCiphertextVector<W>> {
        let width = inputs[0].width;
        let mut words = self.allocate(&[combinations.len(), width])?;
        self.combine(&mut words, inputs, combinations)?;
        Ok(GpuLweCiphertextVector { width, words })
    }
}
