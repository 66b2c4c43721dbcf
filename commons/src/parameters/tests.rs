use super::*;
use approx::assert_abs_diff_eq;

const NAMED: [TfheParameters; 3] =
    [TfheParameters::BITS_2, TfheParameters::BITS_4, TfheParameters::BITS_6];

#[test]
fn our_formulas_reproduce_the_published_failure_probabilities() {
    for (parameters, published) in NAMED.into_iter().zip([-144.322, -129.581, -128.992]) {
        let ours = parameters.log2_failure_with(Arithmetic::PUBLISHED);
        assert_abs_diff_eq!(ours, published, epsilon = 0.001);
    }
}

#[test]
fn named_sets_pass_the_checks_that_custom_sets_must() {
    for (parameters, norm) in NAMED.into_iter().zip([3.0, 5.0, 9.0]) {
        println!("{}: 2^{}", parameters.message_bits(), parameters.log2_failure_probability());
        assert_eq!(TfheParameters::new(parameters.settings()), Ok(parameters));
        assert_eq!(TfheParameters::for_bits(parameters.message_bits() - 1), Ok(parameters));
        assert_eq!(parameters.max_noise(), norm);
        assert!(parameters.log2_failure_probability() <= -128.0);
    }
}

#[test]
fn the_paired_set_pays_for_its_noise_with_a_finer_keyswitch() {
    let paired = TfheParameters::BITS_4_PAIRED;
    assert_eq!(TfheParameters::new(paired.settings()), Ok(paired));
    assert_abs_diff_eq!(paired.log2_failure_probability(), -133.1, epsilon = 0.05);
    let coarse = TfheSettings { paired: true, ..TfheParameters::BITS_4.settings() };
    assert!(matches!(TfheParameters::new(coarse), Err(TfheParameterError::Unreliable { .. })));
}

#[test]
fn a_precision_out_of_reach_is_refused_with_what_is_feasible() {
    for bits in [0, 7, 64] {
        let message = TfheParameters::for_bits(bits).unwrap_err().to_string();
        assert_eq!(message, format!("no parameter set has lookups of {bits} bits: ask for 1 to 6"));
    }
}

#[test]
fn weak_unreliable_and_malformed_settings_are_refused() {
    let base = TfheParameters::BITS_4.settings();
    let quiet_lwe = TfheSettings { lwe_noise: Noise::TUniform(44), ..base };
    let quiet_glwe = TfheSettings { glwe_noise: Noise::TUniform(16), ..base };
    for weak in [quiet_lwe, quiet_glwe, TfheSettings { lwe_dimension: LweDimension(16), ..base }] {
        assert!(matches!(TfheParameters::new(weak), Err(TfheParameterError::Insecure { .. })));
        assert!(TfheParameters::new_insecure(weak).is_ok());
    }
    let refusal = |settings| TfheParameters::new_insecure(settings).unwrap_err();
    let wide = refusal(TfheSettings { message_bits: 6, ..base });
    assert!(matches!(wide, TfheParameterError::Unreliable { .. }));
    for malformed in [
        TfheSettings { message_bits: 3, ..base },
        TfheSettings { lwe_dimension: LweDimension(0), ..base },
        TfheSettings { lwe_dimension: LweDimension(917), paired: true, ..base },
        TfheSettings { glwe_dimension: GlweDimension(usize::MAX), ..base },
        TfheSettings { polynomial_size: PolynomialSize(2000), ..base },
        TfheSettings { glwe_noise: Variance(f64::NAN).into(), ..base },
        TfheSettings { keyswitch: (DecompositionBaseLog(usize::MAX), base.keyswitch.1), ..base },
    ] {
        assert!(matches!(refusal(malformed), TfheParameterError::Invalid { .. }));
    }
}

#[test]
fn a_bit_at_its_noise_limit_fails_just_under_the_target() {
    for parameters in [TfheParameters::BITS_2, TfheParameters::BITS_4, TfheParameters::BITS_6] {
        let input = max_noise_of_a_bit(&parameters).powi(2) * parameters.lookup_variance().0;
        let variance = input + parameters.switching_variance(Arithmetic::OURS);
        assert!((-128.1..=-128.0).contains(&noise::log2_failure_probability(1, variance)));
    }
}
