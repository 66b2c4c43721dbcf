//! A key's owner in WebAssembly, for plans that take integers or reals as `x`, and give them as `y`.

#![cfg(target_family = "wasm")]

use client::prelude::{ClientPlan, EncryptedValues, ProgramClientKey, Values};
use commons::file::{Load, Save};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

#[wasm_bindgen]
pub struct Owner(ProgramClientKey);

fn to_bytes(value: &impl Save) -> Result<Vec<u8>, JsError> {
    let mut bytes = Vec::new();
    value.write_to(&mut bytes)?;
    Ok(bytes)
}

#[wasm_bindgen]
impl Owner {
    /// Makes a key for the file of a client's plan.
    #[wasm_bindgen(constructor)]
    pub fn new(plan: &[u8]) -> Result<Self, JsError> {
        Ok(Self(ProgramClientKey::generate(&ClientPlan::read_from(plan)?)?))
    }

    pub fn evaluation_key(&self) -> Result<Vec<u8>, JsError> {
        to_bytes(&self.0.evaluation_key()?)
    }

    pub fn encrypt_integers(&self, x: &[i64]) -> Result<Vec<u8>, JsError> {
        to_bytes(&self.0.encrypt(&Values::new().with("x", x))?)
    }

    pub fn encrypt_reals(&self, x: &[f64]) -> Result<Vec<u8>, JsError> {
        to_bytes(&self.0.encrypt(&Values::new().with("x", x))?)
    }

    pub fn decrypt_integers(&self, reply: &[u8]) -> Result<Vec<i64>, JsError> {
        Ok(self.0.decrypt(&EncryptedValues::read_from(reply)?)?.get("y")?)
    }

    pub fn decrypt_reals(&self, reply: &[u8]) -> Result<Vec<f64>, JsError> {
        Ok(self.0.decrypt(&EncryptedValues::read_from(reply)?)?.get("y")?)
    }
}
