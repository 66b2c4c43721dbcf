//! Keyswitch keys.

use super::*;
use crate::kernels::keyswitch::{KeyswitchShape, PreparedKey};
use rayon::prelude::*;

fn shape_of<W: Word>(keys: [&LweSecretKey<W>; 2], gadget: Gadget) -> KeyswitchShape {
    let [input_dimension, output_dimension] = keys.map(|key| key.lwe_dimension().0);
    KeyswitchShape { input_dimension, output_dimension, gadget }
}

impl DefaultEngine {
    fn encrypt_keyswitch_key<W: Word>(
        &mut self,
        keys: [&LweSecretKey<W>; 2],
        gadget: Gadget,
        rows: Rows<W>,
        noise: Noise,
    ) -> Outcome<CompressionSeed> {
        let ([input, output], levels) = (keys.map(LweSecretKey::expose_secret), gadget.level_count);
        let plaintext = |row: usize| input[row / levels].times(gadget.weight(row % levels));
        Ok(self.encryptor(noise)?.lwe(output, rows, plaintext))
    }
}

impl<W: Word>
    LweKeyswitchKeyGenerationImpl<LweSecretKey<W>, LweSecretKey<W>, LweKeyswitchKey<Vec<W>>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        input_key: &LweSecretKey<W>,
        output_key: &LweSecretKey<W>,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
        noise: Noise,
    ) -> Outcome<LweKeyswitchKey<Vec<W>>> {
        let keys = [input_key, output_key];
        let shape = shape_of(keys, Gadget::new(base_log, level_count));
        let mut words = zeroed(&[shape.rows(), shape.output_size()])?;
        self.encrypt_keyswitch_key(keys, shape.gadget, Rows::Whole(&mut words), noise)?;
        Ok(LweKeyswitchKey { words, shape })
    }
}

impl<W: Word>
    LweSeededKeyswitchKeyGenerationImpl<LweSecretKey<W>, LweSecretKey<W>, LweSeededKeyswitchKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        input_key: &LweSecretKey<W>,
        output_key: &LweSecretKey<W>,
        level_count: DecompositionLevelCount,
        base_log: DecompositionBaseLog,
        noise: Noise,
    ) -> Outcome<LweSeededKeyswitchKey<W>> {
        let keys = [input_key, output_key];
        let shape = shape_of(keys, Gadget::new(base_log, level_count));
        checked_count::<W>(&[shape.rows(), shape.output_size()])?;
        let mut bodies = zeroed(&[shape.rows()])?;
        let seed =
            self.encrypt_keyswitch_key(keys, shape.gadget, Rows::Bodies(&mut bodies), noise)?;
        Ok(LweSeededKeyswitchKey { bodies, seed, shape })
    }
}

impl<W: Word>
    LweSeededKeyswitchKeyToLweKeyswitchKeyTransformationImpl<
        LweSeededKeyswitchKey<W>,
        LweKeyswitchKey<Vec<W>>,
    > for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: LweSeededKeyswitchKey<W>,
    ) -> Outcome<LweKeyswitchKey<Vec<W>>> {
        let (shape, expand) = (key.shape, key.expander());
        let mut words = zeroed(&[shape.rows(), shape.output_size()])?;
        let rows = words.par_chunks_exact_mut(shape.output_size());
        rows.enumerate().for_each(|(index, row)| expand(index, row));
        Ok(LweKeyswitchKey { words, shape })
    }
}

impl<S: Storage> LweKeyswitchKeyCreationImpl<S, LweKeyswitchKey<S>> for DefaultEngine {
    fn execute(
        &mut self,
        _: Checked,
        words: S,
        LweDimension(output_dimension): LweDimension,
        base_log: DecompositionBaseLog,
        level_count: DecompositionLevelCount,
    ) -> Outcome<LweKeyswitchKey<S>> {
        let input_dimension = words.word_count() / (level_count.0 * (output_dimension + 1));
        let gadget = Gadget::new(base_log, level_count);
        let shape = KeyswitchShape { input_dimension, output_dimension, gadget };
        Ok(LweKeyswitchKey { words, shape })
    }
}

impl<W: Word, S: Storage<Word = W>>
    LweKeyswitchKeyConversionImpl<LweKeyswitchKey<S>, PreparedLweKeyswitchKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweKeyswitchKey<S>,
    ) -> Outcome<PreparedLweKeyswitchKey<W>> {
        Ok(PreparedLweKeyswitchKey(PreparedKey::new(key.shape, reader(key.as_words()))?))
    }
}

impl<W: Word>
    LweSeededKeyswitchKeyConversionImpl<LweSeededKeyswitchKey<W>, PreparedLweKeyswitchKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: &LweSeededKeyswitchKey<W>,
    ) -> Outcome<PreparedLweKeyswitchKey<W>> {
        Ok(PreparedLweKeyswitchKey(PreparedKey::new(key.shape, key.expander())?))
    }
}
