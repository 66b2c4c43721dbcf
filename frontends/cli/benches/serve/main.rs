//! `pozzolan serve` under load, on the loopback interface with the breast cancer model. It needs Linux.
//!
//! `cargo bench -p pozzolan-cli --bench serve` runs every part, and `-- warm`, `-- crowd` or `-- overload` picks one.

mod crowd;
mod overload;
mod rig;
mod warm;

fn main() -> rig::Outcome {
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_chosen = |part: &str| chosen.is_empty() || chosen.iter().any(|word| word == part);
    let rig = rig::Rig::new()?;
    if is_chosen("warm") {
        warm::run(&rig)?;
    }
    if is_chosen("crowd") {
        crowd::run(&rig)?;
    }
    if is_chosen("overload") {
        overload::run(&rig)?;
    }
    Ok(())
}
