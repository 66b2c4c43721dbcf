//! Cleartexts and plaintexts.

use super::*;

macro_rules! wrappers {
    ($($entity:ident),*) => { pastey::paste! {$(
        impl<W: Word> [<$entity CreationImpl>]<W, $entity<W>> for DefaultEngine {
            fn execute(&mut self, _: Checked, value: &W) -> Outcome<$entity<W>> {
                Ok($entity(*value))
            }
        }

        impl<W: Word> [<$entity RetrievalImpl>]<$entity<W>, W> for DefaultEngine {
            fn execute(&mut self, _: Checked, entity: &$entity<W>) -> Outcome<W> {
                Ok(entity.0)
            }
        }

        impl<W: Word> [<$entity VectorCreationImpl>]<W, [<$entity Vector>]<W>> for DefaultEngine {
            fn execute(&mut self, _: Checked, values: &[W]) -> Outcome<[<$entity Vector>]<W>> {
                Ok([<$entity Vector>](copied(values)?.into()))
            }
        }

        impl<W: Word> [<$entity VectorRetrievalImpl>]<[<$entity Vector>]<W>, W> for DefaultEngine {
            fn execute(&mut self, _: Checked, entity: &[<$entity Vector>]<W>) -> Outcome<Vec<W>> {
                Ok(copied(&entity.0)?)
            }
        }
    )*}};
}

wrappers!(Cleartext, Plaintext);
