//! Writes the Node.js bindings of a WebAssembly module into a folder.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, module, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("name the module and the folder".into());
    };
    Ok(wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .nodejs(true)?
        .generate(folder)?)
}
