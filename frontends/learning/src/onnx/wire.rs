//! The framing of a file, checked before the parser sees it. The parser trusts every length, takes some
//! files that are cut short, and follows any depth of nesting.

const MAX_DEPTH: usize = 24;

/// The messages that hold others.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    TensorType,
    Sequence,
    Shape,
    Leaf,
}

impl Message {
    /// What a field holds, by `onnx.proto`, if it is a message that the parser reads.
    fn field(self, number: u64) -> Option<Self> {
        use Message::*;
        Some(match (self, number) {
            (Model, 7) | (Attribute, 6) => Graph,
            (Graph, 1) => Node,
            (Graph, 5) | (Attribute, 5) => Tensor,
            (Graph, 11..=13) => ValueInfo,
            (Node, 5) => Attribute,
            (ValueInfo, 2) | (Sequence, 1) => Type,
            (Type, 1) => TensorType,
            (Type, 4) => Sequence,
            (TensorType, 2) => Shape,
            (Model, 8 | 14) | (Tensor, 13) | (Shape, 1) => Leaf,
            _ => return None,
        })
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..len)?.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn walk(mut bytes: &[u8], message: Message, depth: usize) -> Option<()> {
    while !bytes.is_empty() {
        let tag = varint(&mut bytes)?;
        let len = match tag & 7 {
            0 => varint(&mut bytes).map(|_| 0)?,
            1 => 8,
            2 => varint(&mut bytes)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        let contents = bytes.split_off(..len)?;
        if let Some(inner) = message.field(tag >> 3).filter(|_| tag & 7 == 2) {
            walk(contents, inner, depth.checked_sub(1)?)?;
        }
    }
    Some(())
}

/// Whether every field ends within what holds it.
pub(super) fn is_whole(bytes: &[u8]) -> bool {
    walk(bytes, Message::Model, MAX_DEPTH).is_some()
}
