//! The evaluation engines of any backend.

/// Implements every RLWE evaluation engine but the conversions, and
/// [`RlweBackend`](crate::RlweBackend). `|engine| ...` gives the
/// [`RnsEngine`](crate::rlwe::RnsEngine) in a `&mut` of the engine.
#[macro_export]
macro_rules! rlwe_engines {
    ($engine:ty, $rns:ty, $row:ty, |$this:ident| $inner:expr) => {
        const _: () = {
            use $crate::rlwe::{Evaluation, Operand, Recorder, RnsEngine};
            use specification::backend::*;
            use specification::prelude::*;
            use RlweKeyUse::{RotateLeft, RotateRight};

            type C = $crate::rlwe::Ciphertext<$row>;
            type K = $crate::rlwe::EvaluationKey<$row>;

            fn rns($this: &mut $engine) -> &mut $rns {
                $inner
            }

            fn on<'a>(engine: &'a mut $engine, input: &C) -> Evaluation<'a, $rns> {
                Evaluation::on(rns(engine), input)
            }

            impl $crate::RlweBackend for $engine {
                type Ciphertext = C;
                type Plaintext = $crate::rlwe::Plaintext<$row>;
                type Key = K;
                const IS_HOST: bool = <$rns as RnsEngine>::IS_HOST;

                fn recorder(&mut self) -> Option<&mut (dyn Recorder<C, Self::Plaintext, Self::EngineError> + 'static)> {
                    RnsEngine::recorder(rns(self))
                }
            }

            impl<O: Operand<$row>> $crate::RlweArithmetic<C, O> for $engine {}

            $crate::rlwe_engines! { @each $engine, e;
                [O: Operand<$row>] RlweCiphertextAdditionImpl<C, O>, (a: &C, b: &O) -> C => on(e, a).add(a, b, false);
                [O: Operand<$row>] RlweCiphertextSubtractionImpl<C, O>, (a: &C, b: &O) -> C => on(e, a).add(a, b, true);
                [O: Operand<$row>] RlweCiphertextFusingAdditionImpl<C, O>, (a: &mut C, b: &O) -> ()
                    => on(e, a).add(a, b, false).map(|sum| *a = sum);
                [O: Operand<$row>] RlweCiphertextMultiplicationImpl<C, O>, (a: &C, b: &O) -> C
                    => Evaluation::sum_of_products(rns(e), &[(a, b)]);
                [O: Operand<$row>] RlweCiphertextSumOfProductsImpl<C, O>, (pairs: &[(&C, &O)]) -> C
                    => Evaluation::sum_of_products(rns(e), pairs);
                [] RlweCiphertextNegationImpl<C>, (a: &C) -> C => on(e, a).negate(a);
                [] RlweCiphertextFullMultiplicationImpl<C, K>, (a: &C, b: &C, key: &K) -> C
                    => on(e, a).multiply(a, b, key);
                [] RlweCiphertextRelinearizationImpl<C, K>, (a: &C, key: &K) -> C => on(e, a).relinearize(a, key);
                [] RlweCiphertextRescalingImpl<C>, (a: &C) -> C => on(e, a).rescale(a);
                [] RlweCiphertextModulusSwitchImpl<C>, (a: &C, level: usize) -> C => on(e, a).switch_modulus(a, level);
                [] RlweCiphertextLevelDroppingImpl<C>, (a: &C, level: usize) -> C => on(e, a).drop_levels(a, level);
                [] RlweCiphertextLeftRotationImpl<C, K>, (a: &C, steps: usize, key: &K) -> C
                    => on(e, a).permute(a, RotateLeft(steps), key);
                [] RlweCiphertextRightRotationImpl<C, K>, (a: &C, steps: usize, key: &K) -> C
                    => on(e, a).permute(a, RotateRight(steps), key);
                [] RlweCiphertextHoistedRotationImpl<C, K>, (a: &C, steps: &[usize], key: &K) -> Vec<C>
                    => on(e, a).permute_many(a, &Vec::from_iter(steps.iter().copied().map(RotateLeft)), key);
                [] RlweCiphertextConjugationImpl<C, K>, (a: &C, key: &K) -> C => on(e, a).reflect(a, true, key);
                [] RlweCiphertextRowSwapImpl<C, K>, (a: &C, key: &K) -> C => on(e, a).reflect(a, false, key);
                [] RlweCiphertextKeyswitchImpl<C, K>, (a: &C, key: &K) -> C => on(e, a).keyswitch(a, key);
                [] RlweCiphertextRangeDeclarationImpl<C>, (a: &C, range: RlweRange) -> C => on(e, a).assume(a, range);
                [] RlweCiphertextErrorDeclarationImpl<C>, (a: &C, error: f64) -> C => on(e, a).assume_error(a, error);
                [] RlweCiphertextScaleReinterpretationImpl<C>, (a: &C, scale: RlweScale) -> C => on(e, a).reinterpret(a, scale);
                [] RlweCiphertextImaginaryUnitMultiplicationImpl<C>, (a: &C) -> C => on(e, a).turn(a);
                [] RlweCiphertextProductFinishingImpl<C, K>, (a: &C, key: &K) -> C => on(e, a).finish(a, key);
                [] RlweCiphertextModulusRaisingImpl<C, K>, (a: &C, key: &K) -> C => on(e, a).raise(a, key);
                [] RlweEvaluationKeyMergingImpl<K>, (all: &[&K]) -> K => { let _ = e; Ok(K::merge(all)?) };
                [] RlweCiphertextSelectionImpl<C>, (a: &C, indices: &[usize]) -> C => on(e, a).select(a, indices);
                [] RlweCiphertextConcatenationImpl<C>, (all: &[&C]) -> C => Evaluation::concatenate(rns(e), all);
            }
        };
    };
    (@each $engine:ty, $this:ident; $(
        [$($generics:tt)*] $name:path, ($($arg:ident: $type:ty),*) -> $output:ty => $body:expr;
    )*) => {$(
        impl<$($generics)*> $name for $engine {
            fn execute(&mut self, _: Checked, $($arg: $type),*) -> Result<$output, Failure<Self::EngineError>> {
                let $this = self;
                $body
            }
        }
    )*};
}
