//! Operations on polynomials modulo `X^N + 1` that only move coefficients.

use crate::word::Word;

/// `output = X^power * input`, for a power below `2N`.
#[inline(always)]
pub fn rotate<W: Word>(output: &mut [W], input: &[W], power: usize) {
    let (size, shift) = (input.len(), power % input.len());
    let (moved, wrapped) = input.split_at(size - shift);
    for (start, source, negate) in [(0, wrapped, power < size), (shift, moved, power >= size)] {
        for (output, &word) in output[start..].iter_mut().zip(source) {
            *output = if negate { word.opposite() } else { word };
        }
    }
}

/// Writes the LWE ciphertext, under the flattened key, of a GLWE ciphertext's constant term.
pub fn extract_constant<From: Word, To: Word>(lwe: &mut [To], glwe: &[From], size: usize) {
    let convert = |word: From| To::from_torus(word.to_torus());
    for (output, input) in lwe.chunks_mut(size).zip(glwe.chunks_exact(size)) {
        output[0] = convert(input[0]);
        for (output, &word) in output[1..].iter_mut().zip(input.iter().rev()) {
            *output = convert(word.opposite());
        }
    }
}
