//! cust asks the linker for `-lcuda`. An empty archive satisfies it, so that a binary starts with
//! no driver; `src/driver.rs` defines the symbols.

fn main() -> std::io::Result<()> {
    let out = std::env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    std::fs::write(format!("{out}/libcuda.a"), "!<arch>\n")?;
    println!("cargo::rustc-link-search=native={out}");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
