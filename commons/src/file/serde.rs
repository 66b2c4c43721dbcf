//! Serde's view of a stored value: one string of bytes.

use super::{Decode, Encode, Loader, to_bytes};
use serde::de::{Error, SeqAccess, Visitor};
pub use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::marker::PhantomData;
use zeroize::Zeroizing;

/// Writes the bytes of a value's file.
pub fn serialize<S: Serializer>(value: &impl Encode, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_bytes(&Zeroizing::new(to_bytes(value).map_err(serde::ser::Error::custom)?))
}

/// Reads them with the default [`Loader`].
pub fn deserialize<'de, T: Decode, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    input.deserialize_byte_buf(Bytes(PhantomData))
}

struct Bytes<T>(PhantomData<T>);

impl<'de, T: Decode> Visitor<'de> for Bytes<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the bytes of {}", T::KIND.name())
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<T, E> {
        Loader::default().read_bytes(bytes).map_err(E::custom)
    }

    fn visit_byte_buf<E: Error>(self, bytes: Vec<u8>) -> Result<T, E> {
        self.visit_bytes(&Zeroizing::new(bytes))
    }

    /// Formats with no byte strings, such as JSON, give the bytes one by one.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<T, A::Error> {
        let mut stream = Stream { items: &mut items, error: None, lifetime: PhantomData };
        let value = Loader::default().read_whole(&mut stream);
        stream.error.map_or_else(|| value.map_err(Error::custom), Err)
    }
}

struct Stream<'a, 'de, A: SeqAccess<'de>> {
    items: &'a mut A,
    error: Option<A::Error>,
    lifetime: PhantomData<&'de ()>,
}

impl<'de, A: SeqAccess<'de>> std::io::Read for Stream<'_, 'de, A> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let Some(first) = buffer.first_mut() else { return Ok(0) };
        match self.items.next_element() {
            Ok(Some(byte)) => *first = byte,
            Ok(None) => return Ok(0),
            Err(error) => {
                self.error = Some(error);
                return Err(std::io::ErrorKind::InvalidData.into());
            }
        }
        Ok(1)
    }
}
