//! A missing barrier may still decrypt, so these compare bits.

use super::*;
use crate::multi_bit::{FORMS, PairedLookups};
use driver::Order;
use pozzolan_tests::on_both;
use pozzolan_tests::rlwe::{BGV, Session, each, insecure};

/// Each kernel, and each place for the accumulator and the spectra on one card or the other.
const SHAPES: [(usize, usize, [usize; 2]); 8] = [
    (1, 2048, [23, 1]),
    (4, 512, [23, 1]),
    (2, 256, [10, 2]),
    (1, 1024, [12, 3]),
    // All in shared memory on the large card; only the accumulator on the consumer card.
    (1, 8192, [23, 1]),
    // The 6-bit set: only the accumulator, on both.
    (1, 8192, [15, 2]),
    // Only the accumulator on the large card; nothing on the consumer card.
    (1, 16384, [23, 1]),
    (1, 8192, [12, 3]),
];

#[test]
fn results_depend_on_neither_the_thread_order_nor_the_shared_memory() {
    for shape in SHAPES {
        let [expected, others @ ..] = [
            (driver::LARGE_CARD, Order::Forward),
            (driver::LARGE_CARD, Order::Reverse),
            (driver::LARGE_CARD, Order::Shuffled),
            (driver::CONSUMER_CARD, Order::Forward),
            (driver::CONSUMER_CARD, Order::Shuffled),
        ]
        .map(|(card, order)| {
            let mut rig = Rig::new(gpu(card));
            driver::set_order(order);
            Lookup::new(&mut rig, 4, shape).run(&mut rig, 5)
        });
        assert!(others.iter().all(|words| *words == expected), "{shape:?}");
    }
}

#[test]
fn multi_bit_lookups_do_not_depend_on_the_thread_order() {
    let mut rig = Rig::new(gpu(driver::LARGE_CARD));
    let lookups = PairedLookups::new(&mut rig);
    for form in FORMS {
        let [forward, reverse, shuffled] =
            [Order::Forward, Order::Reverse, Order::Shuffled].map(|order| {
                driver::set_order(order);
                lookups.words(&mut rig, form)
            });
        assert!(forward == reverse && forward == shuffled, "{form:?}");
    }
}

#[test]
fn ntts_do_not_depend_on_the_thread_order() {
    // Tiles of one warp, of two, and of four with a pass more.
    for (size, order) in [1 << 11, 1 << 14, 1 << 15]
        .into_iter()
        .flat_map(|size| [(size, Order::Reverse), (size, Order::Shuffled)])
    {
        let mut it = Session::new(
            gpu(driver::CONSUMER_CARD),
            insecure(BGV, size, &[&[50], &[45]], &[50]),
            1,
        );
        driver::set_order(order);
        let x = it.fresh(1);
        on_both!(it.fully_multiply_rlwe_ciphertexts(x, x, key) => each(&x.clear, &x.clear, |a, b| a * b)).unwrap();
    }
}

/// A rotation moves the rows' tiles, and the jobs that follow it read what it wrote.
#[test]
fn a_graphs_chained_jobs_do_not_depend_on_the_thread_order() {
    use pozzolan_tests::programs::{Job, bytes, small};
    let job = Job::new(&small(4096), 4, |x| (x * x).sum(1).reshape(&[1, 1]) * x.rotate_left(1, 1));
    let inputs = job.inputs(1);
    for order in [Order::Reverse, Order::Shuffled] {
        let executor = Executor::new(gpu(driver::CONSUMER_CARD), &job.plan, &job.key).unwrap();
        driver::set_order(order);
        let outputs = executor.run_bare(&inputs, RunOptions::new()).unwrap();
        assert!(bytes(&outputs[0]) == job.bits(&inputs), "{order:?}");
    }
}
