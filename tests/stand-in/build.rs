//! Builds `libcuda.so.1` with the host's C++ compiler, on x86-64 Linux.

use std::env::var;
use std::process::Command;

const KERNELS: &str = "../../backends/gpu/kernels";

fn main() {
    println!("cargo::rerun-if-changed=driver");
    println!("cargo::rerun-if-changed={KERNELS}");
    let is_x86 = var("TARGET").is_ok_and(|target| target.starts_with("x86_64-unknown-linux"));
    // `cargo package` builds this crate away from the kernels.
    if !is_x86 || !std::path::Path::new(KERNELS).exists() {
        return;
    }
    let compiler = var("CXX").unwrap_or("c++".into());
    let status = Command::new(&compiler)
        // With no contraction, products fuse where the kernels say so, exactly as under nvcc.
        .args(["-std=c++17", "-O3", "-march=native", "-ffp-contract=off", "-fno-strict-aliasing"])
        .args(["-Wall", "-Wno-unknown-pragmas", "-shared", "-fPIC", "-fno-semantic-interposition"])
        .args(["-Wl,-Bsymbolic", "-Wl,-soname,libcuda.so.1", "-I", KERNELS])
        .args(["driver/driver.cpp", "driver/kernels.cpp", "-o"])
        .arg(format!("{}/libcuda.so.1", var("OUT_DIR").expect("cargo sets OUT_DIR")))
        .status()
        .unwrap_or_else(|error| panic!("the stand-in needs a C++ compiler; {compiler}: {error}"));
    assert!(status.success(), "the stand-in driver did not compile");
}
