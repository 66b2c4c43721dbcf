//! The device that `auto` takes.

use pozzolan::prelude::*;
use pozzolan_stand_in as driver;

fn objection(choice: &DeviceChoice, card: usize) -> &GpuObjection {
    let gpu = choice.passed_over.iter().find(|gpu| gpu.device == Device::Gpu(card));
    &gpu.unwrap().objection
}

#[test]
fn auto_passes_over_larger_cards_with_slow_fp64_or_no_engine() {
    driver::install();
    let choice = DeviceChoice::make();
    assert_eq!(choice.device, Device::Gpu(driver::LARGE_CARD));
    assert_eq!(choice.passed_over.len(), GpuProperties::all().unwrap().len() - 1);
    let wide = objection(&choice, driver::WIDE_CONSUMER_CARD);
    assert!(matches!(wide, GpuObjection::SlowFp64 { ratio: 64, .. }), "{wide}");
    assert!(objection(&choice, driver::OLD_CARD).to_string().contains("compute capability 7.0"));
    assert_eq!(objection(&choice, driver::SMALL_CARDS[0]), &GpuObjection::Outranked(choice.device));
}

#[test]
fn with_only_slow_fp64_auto_is_the_cpu_and_a_gpu_can_still_be_named() {
    for ratio in [5, 32, 64] {
        driver::set_fp64_ratio(ratio);
        let choice = DeviceChoice::make();
        assert_eq!(choice.device, Device::Cpu);
        assert_eq!("auto".parse(), Ok(Device::Cpu));
        let reason = choice.passed_over[0].to_string();
        assert!(reason.contains("gpu:0") && reason.contains(&format!("1/{ratio} ")), "{reason}");
    }
    let client = ClientKey::generate(pozzolan_tests::files::tiny()).unwrap();
    let device: Device = format!("gpu:{}", driver::WIDE_CONSUMER_CARD).parse().unwrap();
    let server = device.evaluator(&client.evaluation_key().unwrap()).unwrap();
    let product = server.upload(&client.encrypt(&[7_u8]).unwrap()).unwrap() * 6;
    assert_eq!(client.decrypt(&product.download().unwrap()).unwrap(), [42]);
    assert!(driver::take_counts(driver::WIDE_CONSUMER_CARD).launches > 0);
}

#[test]
fn the_jit_compilers_log_is_kept_and_explains_its_refusal() {
    assert_eq!(crate::gpu(driver::LARGE_CARD).jit_log(), "the stand-in compiled nothing");
    let device = gpu_sys::Device::open(driver::LARGE_CARD).unwrap();
    let refusal = gpu_sys::Module::load(&device, "not PTX").err().unwrap().to_string();
    assert!(refusal.ends_with("the PTX has no target"), "{refusal}");
    assert!(!refusal.contains("compute capability"), "{refusal}");
}
