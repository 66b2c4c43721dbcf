//! `pozzolan completions`.

use crate::desk::Desk;
use std::process::Command;

#[test]
fn bash_completes_a_subcommand_and_its_options() {
    let desk = Desk::new();
    desk.write("script", desk.ok("completions bash").0);
    let complete = |words: &str| {
        let script = format!(
            "source ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _pozzolan pozzolan ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        crate::outcome(Command::new("bash").args(["-c", &script]).current_dir(desk.path())).1
    };
    assert_eq!(complete("pozzolan key"), "keygen\n");
    assert_eq!(complete("pozzolan serve --device-"), "--device-memory\n");
}
