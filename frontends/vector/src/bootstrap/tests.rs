use super::Bootstrap;
use crate::builder::VectorBuilder;
use backend_default::prelude::*;
use client::rlwe::bootstrap::BootstrapShape;
use client::rlwe::dft::BabyKeys;
use commons::rlwe::Context;
use ir::analysis::fresh_state;
use ir::{Domain, DomainId, PortPart, ValueType};
use specification::prelude::*;

#[test]
fn the_bound_of_a_refresh_is_within_what_was_requested() {
    let mut misses = Vec::new();
    for bits in 10..=26 {
        let request = RlweRequest::bootstrapping(2, bits);
        for parameters in [
            request.parameters(),
            request.slots(1 << 16).parameters(),
            request.insecure_parameters(PolynomialSize(256)),
        ] {
            let parameters = parameters.unwrap();
            let context = Context::of(&parameters);
            let fresh = fresh_state(context, (-1.0..=1.0).into(), 1).unwrap();
            let before = fresh.error_bound();
            // Baby steps that follow one another are the noisier.
            let shape = BootstrapShape::new(context, context.slot_count()).unwrap();
            let bootstrap = Bootstrap::new(shape, BabyKeys::One);
            let mut builder = VectorBuilder::with_bootstrap(
                vec![Domain::with_any_key(context)],
                Some(bootstrap.into()),
            );
            let input = builder
                .ir
                .input(PortPart { port: 0, part: 0 }, ValueType::Rlwe(DomainId::new(0), fresh));
            let output = builder.ensure_levels(builder.whole_batch(input), 3).unwrap();
            let added = builder.ir.state(output.value).error_bound() - before;
            misses.extend((-added.log2() < f64::from(bits)).then_some((bits, added)));
        }
    }
    assert_eq!(misses, []);
}
