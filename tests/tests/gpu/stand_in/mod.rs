//! What only a driver under our control can show.

mod choice;
mod failures;
mod gpu_efficiency;
mod graphs;
mod host_script;
mod scheduling;

use crate::*;
use pozzolan_stand_in as driver;

#[test]
fn a_steady_loop_allocates_nothing_and_memory_returns_to_its_start() {
    let card = driver::SMALL_CARDS[0];
    let mut rig = Rig::new(gpu(card));
    let lookup = Lookup::new(&mut rig, 2, (1, 64, [10, 2]));
    lookup.run(&mut rig, 5);
    drop(rig.vector(&[0u64; 1000], 9));
    driver::take_counts(card);
    let bytes = driver::live_bytes(card);
    for round in 0..10_000 {
        drop(rig.vector(&[round; 1000], 9));
        if round % 100 == 0u64 {
            lookup.run(&mut rig, 5);
        }
    }
    assert_eq!((driver::take_counts(card).allocations, driver::live_bytes(card)), (0, bytes));
    drop((rig, lookup));
    assert_eq!((driver::live_objects(card), driver::live_bytes(card)), (0, 0));
}

#[test]
fn a_hundred_megabytes_on_a_64_megabyte_card_is_a_recoverable_error() {
    let Rig { mut engine, mut host } = Rig::new(gpu(driver::SMALL_CARDS[1]));
    let ten_megabytes = host
        .create_lwe_ciphertext_vector_from(random_words::<u64>(1, 1_250_000), LweSize(1000))
        .unwrap();
    let mut values: Vec<Result<GpuLweCiphertextVector64, _>> =
        (0..10).map(|_| engine.convert_lwe_ciphertext_vector(&ten_megabytes)).collect();
    assert_eq!(values.iter().filter(|value| value.is_ok()).count(), 6);
    assert_refused(values.pop().unwrap(), &["out of memory"]);
    let survivor = values.swap_remove(0).unwrap();
    assert_eq!(engine.convert_lwe_ciphertext_vector(&survivor), Ok(ten_megabytes));

    // Idle blocks of another size must give way too, even to another engine.
    drop(values);
    let mut engine = gpu(driver::SMALL_CARDS[1]);
    let large = host.create_lwe_ciphertext_from(vec![1u64; 6_000_000]).unwrap();
    let large: GpuLweCiphertext64 = engine.convert_lwe_ciphertext(&large).unwrap();
    assert_eq!(large.lwe_dimension(), LweDimension(5_999_999));
}

#[test]
fn a_batch_whose_scratch_does_not_fit_runs_in_chunks() {
    let card = driver::SMALL_CARDS[2];
    let mut rig = Rig::new(gpu(card));
    let lookup = Lookup::new(&mut rig, 100, (1, 32, [10, 2]));
    // Input and output take 104 kB, and the keyswitched batch would take 161 kB.
    let device = gpu_sys::Device::open(card).unwrap();
    device.trim();
    let spare = (64 << 20) - driver::live_bytes(card);
    let ballast = gpu_sys::raw::malloc(&device, spare - 180_000).unwrap();
    lookup.run(&mut rig, 200);
    #[allow(unsafe_code)]
    // SAFETY: nothing uses the ballast.
    unsafe { gpu_sys::raw::cuda_drop(&device, ballast) }.unwrap();
}

#[test]
fn values_cross_between_cards_only_by_conversion() {
    let mut here = Rig::new(gpu(0));
    let mut there = Rig::new(gpu(1));
    let mut ours = here.vector(&[1u64; 8], 3);
    let mut theirs = there.vector(&[2u64; 8], 3);
    let complaint = &["on gpu:1", "engine is on gpu:0"];
    assert_refused(here.engine.fuse_add_lwe_ciphertext_vector(&mut ours, &theirs), complaint);
    assert_refused(here.engine.discard_opp_lwe_ciphertext_vector(&mut theirs, &ours), complaint);
    assert_eq!(here.vector_words::<u64>(&ours), [1; 8]);
    there.engine.fuse_opp_lwe_ciphertext_vector(&mut theirs).unwrap();
    here.engine.discard_convert_lwe_ciphertext_vector(&mut ours, &theirs).unwrap();
    assert_eq!(here.vector_words::<u64>(&ours), [2u64.wrapping_neg(); 8]);
}
