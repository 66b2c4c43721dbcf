use super::*;

pub fn linear_operations_on_lwe_ciphertexts<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let key = rig.lwe_key::<W>(300);
    let [a, b, mut out] = [9, 12, 0].map(|message| {
        let host = rig.encrypt(&key, &[message]);
        rig.lwe(host.as_words())
    });
    let two = rig.host.create_plaintext_from(&encode::<W>(2)).unwrap();
    let three = rig.host.create_cleartext_from(&W::wrap(3)).unwrap();
    macro_rules! steps {
        ($($method:ident($($arg:expr),*) => $expected:expr;)*) => {$(
            rig.engine.$method(&mut out, $($arg),*).unwrap();
            let words = rig.lwe_words(&out);
            assert_eq!(decode(&rig.phases(&key, &words)), [$expected], stringify!($method));
        )*};
    }
    steps! {
        discard_add_lwe_ciphertext(&a, &b) => 5;
        discard_sub_lwe_ciphertext(&a, &b) => 13;
        discard_opp_lwe_ciphertext(&a) => 7;
        discard_add_lwe_ciphertext_plaintext(&a, &two) => 11;
        discard_sub_lwe_ciphertext_plaintext(&a, &two) => 7;
        discard_mul_lwe_ciphertext_cleartext(&a, &three) => 11;
        fuse_add_lwe_ciphertext(&b) => 7;
        fuse_sub_lwe_ciphertext(&a) => 14;
        fuse_opp_lwe_ciphertext() => 2;
        fuse_add_lwe_ciphertext_plaintext(&two) => 4;
        fuse_mul_lwe_ciphertext_cleartext(&three) => 12;
        fuse_sub_lwe_ciphertext_plaintext(&two) => 10;
    }
    let inputs = rig.encrypt(&key, &[1, 2, 3]);
    let inputs = rig.vector(inputs.as_words(), 300);
    let weights = rig.host.create_cleartext_vector_from(&[4, 5, u64::MAX].map(W::wrap)).unwrap();
    steps!(discard_affine_transform_lwe_ciphertext_vector(&inputs, &weights, &two) => 13;);
}

/// Applies each method to `$out`, whose words must then be those of the formula on `$a`, `$b`.
macro_rules! word_by_word {
    (
        $rig:ident, $out:ident, $down:ident, |$a:ident, $b:ident in $words:ident|
        $($method:ident($($arg:expr),*) => $formula:expr;)*
    ) => {$(
        $rig.engine.$method(&mut $out, $($arg),*).unwrap();
        let expected = $words[0].iter().zip(&$words[1]).map(|(&$a, &$b)| {
            let _ = ($a, $b);
            $formula
        });
        assert_eq!($rig.$down(&$out), expected.collect::<Vec<W>>(), stringify!($method));
    )*};
}

pub fn linear_operations_on_lwe_vectors<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let words = [1, 2, 3].map(|seed| random_words::<W>(seed, 5 * 301));
    let [x, y, mut out] = words.each_ref().map(|words| rig.vector(words, 300));
    word_by_word! { rig, out, vector_words, |a, b in words|
        discard_add_lwe_ciphertext_vector(&x, &y) => a.plus(b);
        discard_sub_lwe_ciphertext_vector(&x, &y) => a.minus(b);
        discard_opp_lwe_ciphertext_vector(&x) => a.opposite();
        fuse_opp_lwe_ciphertext_vector() => a;
        fuse_add_lwe_ciphertext_vector(&y) => a.plus(b);
        fuse_sub_lwe_ciphertext_vector(&x) => b;
    }
}

pub fn linear_operations_on_glwe_ciphertexts<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let words = [1, 2].map(|seed| random_words::<W>(seed, 6 * 64));
    let [mut out, y] = words.each_ref().map(|words| rig.glwe(words, 64));
    word_by_word! { rig, out, glwe_words, |a, b in words|
        fuse_add_glwe_ciphertext(&y) => a.plus(b);
        fuse_opp_glwe_ciphertext() => a.plus(b).opposite();
        fuse_sub_glwe_ciphertext(&y) => a.plus(b).plus(b).opposite();
    }
    let [mut out, y] = words.each_ref().map(|words| rig.tables(words, 2, 64));
    word_by_word! { rig, out, table_words, |a, b in words|
        fuse_sub_glwe_ciphertext_vector(&y) => a.minus(b);
        fuse_opp_glwe_ciphertext_vector() => b.minus(a);
        fuse_add_glwe_ciphertext_vector(&y) => b.minus(a).plus(b);
    }
}

pub fn combinations_gather_scale_and_sum<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let key = rig.lwe_key::<W>(300);
    let [a, b] = [&[1, 2, 3][..], &[7]].map(|messages| {
        let host = rig.encrypt(&key, messages);
        rig.vector(host.as_words(), 300)
    });
    let sum = |terms: &[(usize, usize, i64)], constant| LweCombination {
        terms: terms
            .iter()
            .map(|&(vector, index, weight)| LweTerm { vector, index, weight })
            .collect(),
        constant: encode::<W>(constant).widen(),
    };
    let combinations = [
        sum(&[(0, 2, 1)], 0),
        sum(&[], 6),
        sum(&[(1, 0, 2), (0, 1, -3)], 1),
        sum(&[(0, 0, 1), (0, 0, 1), (1, 0, 0)], 15),
    ];
    let out = rig.engine.combine_lwe_ciphertext_vectors(&[&a, &b], &combinations).unwrap();
    let words = rig.vector_words(&out);
    assert_eq!(decode(&rig.phases(&key, &words)), [3, 6, 9, 1]);
}
