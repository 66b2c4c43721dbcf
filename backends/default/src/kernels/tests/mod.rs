//! Every kernel, on every instruction set, against exact schoolbook arithmetic.

mod keyswitch;
mod rotation;

#[test]
fn batches_are_at_most_eight_and_shared_evenly() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let sizes = pool.install(|| [1, 4, 5, 32, 33, 64, 1000].map(super::batch_size));
    assert_eq!(sizes, [1, 1, 2, 8, 5, 8, 8]);
}
