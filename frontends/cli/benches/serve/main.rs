//! `pozzolan serve` under load, on the loopback interface with the breast cancer model. It needs Linux.
//!
//! It takes the name of a part, `warm`, `crowd` or `overload`, and prints that part's figures as a line of JSON.

mod crowd;
mod overload;
mod rig;
mod warm;

fn main() -> rig::Outcome {
    let part = match std::env::args().nth(1).as_deref() {
        Some("warm") => warm::run,
        Some("crowd") => crowd::run,
        Some("overload") => overload::run,
        _ => {
            eprintln!("benches/measure.py runs this benchmark");
            return Ok(());
        }
    };
    println!("{}", part(&rig::Rig::new()?)?);
    Ok(())
}
