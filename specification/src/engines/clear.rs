//! Cleartexts and plaintexts.

use super::*;

engines! {
    /// Wraps a number as a cleartext.
    trait CleartextCreationEngine<Value, Cleartext: CleartextEntity>;
    fn create_cleartext_from(value: &Value) -> Cleartext;

    /// Reads the number in a cleartext.
    trait CleartextRetrievalEngine<Cleartext: CleartextEntity, Value>;
    fn retrieve_cleartext(cleartext: &Cleartext) -> Value;

    /// Copies numbers into a cleartext vector.
    trait CleartextVectorCreationEngine<Value, Cleartexts: CleartextVectorEntity>;
    fn create_cleartext_vector_from(values: &[Value]) -> Cleartexts;
    requires {
        EmptyInput: at_least(values.len(), 1);
    }

    /// Reads the numbers in a cleartext vector.
    trait CleartextVectorRetrievalEngine<Cleartexts: CleartextVectorEntity, Value>;
    fn retrieve_cleartext_vector(cleartext: &Cleartexts) -> Vec<Value>;

    /// Wraps a word as a plaintext, with no scaling.
    trait PlaintextCreationEngine<Value, Plaintext: PlaintextEntity>;
    fn create_plaintext_from(value: &Value) -> Plaintext;

    /// Reads the word in a plaintext.
    trait PlaintextRetrievalEngine<Plaintext: PlaintextEntity, Value>;
    fn retrieve_plaintext(plaintext: &Plaintext) -> Value;

    /// Copies words into a plaintext vector, with no scaling.
    trait PlaintextVectorCreationEngine<Value, Plaintexts: PlaintextVectorEntity>;
    fn create_plaintext_vector_from(values: &[Value]) -> Plaintexts;
    requires {
        EmptyInput: at_least(values.len(), 1);
    }

    /// Reads the words in a plaintext vector.
    trait PlaintextVectorRetrievalEngine<Plaintexts: PlaintextVectorEntity, Value>;
    fn retrieve_plaintext_vector(plaintext: &Plaintexts) -> Vec<Value>;
}
