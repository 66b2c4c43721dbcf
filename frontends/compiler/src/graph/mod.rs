//! The tensor IR: what to compute, as a list of nodes, each after its operands.
//!
//! A node is a flat list of elements. Where an operation goes element by element, an operand may be shorter than the
//! result, and then repeats. Whatever moves elements about is a [`Map`].
//!
//! | File | Job |
//! |---|---|
//! | [`op`], [`function`], [`map`], [`forest`], [`flag`] | the operations |
//! | [`node`], [`dag`], [`table`] | a node, the graph of them, and side tables |
//! | [`clear`] | what each operation means, which defines the right answer |
//! | [`verify`], [`text`], [`mod@file`] | the verifier, the text form and the stored form |
//! | [`aligned`] | a graph whose rows are settled |

mod aligned;
mod clear;
mod dag;
pub(crate) mod file;
mod flag;
mod forest;
mod function;
mod map;
mod node;
mod op;
mod table;
mod text;
mod verify;

pub use aligned::AlignedGraph;
pub(crate) use clear::evaluate;
pub use dag::Graph;
pub(crate) use dag::{MAX_WORK, lcm};
pub(crate) use flag::Flag;
pub(crate) use forest::Turn;
pub use forest::{Forest, MAX_TREE_DEPTH, Scores, Test, Tree, TreeNode};
pub(crate) use function::Function;
pub use ir::NodeId;
pub(crate) use map::{Map, Term};
pub use node::Node;
pub(crate) use node::{Exit, Output};
pub use op::{Approximant, Op};
pub use table::ByNode;
