//! The engines that evaluate, for either width of word.

mod bootstrap;
mod conversion;
mod keyswitch;
mod linear;
mod refusals;

pub use {bootstrap::*, conversion::*, keyswitch::*, linear::*, refusals::*};

use crate::support::*;
use crate::{Backend, HostGlwe, HostLwe, HostTables, HostVector};
use commons::gadget::Gadget;
use commons::noise;
use commons::word::Word;
use pozzolan::prelude::*;
