//! A set of RLWE parameters, and the keys that instructions under it may use.

use client::rlwe::key_levels::KeyLevels;
use commons::rlwe::{Context, Digits};
use specification::prelude::{RlweError, RlweKeyUse};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// The gadget decomposition of each of some keys.
pub type KeyDigits = BTreeMap<RlweKeyUse, Arc<Digits>>;

/// The parameters and the keys that some values are under.
#[derive(Debug)]
pub struct Domain {
    context: Arc<Context>,
    keys: Option<KeyLevels>,
    /// The gadget decomposition of each kind of key, by whether it relinearizes and by its level.
    digits: Mutex<BTreeMap<(bool, usize), Arc<Digits>>>,
    /// The decompositions of keys that exist, which need not be the ones that the parameters give.
    made: KeyDigits,
}

impl Domain {
    /// Returns a domain that has only these keys.
    pub fn new(context: &Arc<Context>, keys: KeyLevels) -> Arc<Self> {
        Self::of_made_keys(context, keys, KeyDigits::new())
    }

    /// Returns a domain that has only these keys, which were made with these gadget decompositions.
    pub fn of_made_keys(context: &Arc<Context>, keys: KeyLevels, made: KeyDigits) -> Arc<Self> {
        let digits = Mutex::default();
        Arc::new(Self { context: context.clone(), keys: Some(keys), digits, made })
    }

    /// Returns a domain that has every key, made for just the level that it is used at. It is for finding out which
    /// keys a computation needs.
    pub fn with_any_key(context: &Arc<Context>) -> Arc<Self> {
        let digits = Mutex::default();
        Arc::new(Self { context: context.clone(), keys: None, digits, made: KeyDigits::new() })
    }

    /// Returns the parameters.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Returns whether there is a key for a use.
    pub fn has_key(&self, purpose: RlweKeyUse) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains_key(&purpose))
    }

    /// Returns the level of the key that serves a use at a level.
    pub fn key_level(&self, purpose: RlweKeyUse, level: usize) -> Result<usize, RlweError> {
        let Some(keys) = &self.keys else { return Ok(level) };
        let key_level = *keys.get(&purpose).ok_or(RlweError::MissingKey(purpose))?;
        if key_level < level {
            return Err(RlweError::KeyLevel { purpose, key_level, level });
        }
        Ok(key_level)
    }

    /// Returns the gadget decomposition of the key that serves a use at a level. Its noise and its cost follow from that.
    pub(crate) fn digits(
        &self,
        purpose: RlweKeyUse,
        level: usize,
    ) -> Result<Arc<Digits>, RlweError> {
        let key_level = self.key_level(purpose, level)?;
        if let Some(digits) = self.made.get(&purpose) {
            return Ok(digits.clone());
        }
        let mut known = self.digits.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = known.entry((purpose == RlweKeyUse::Relinearize, key_level));
        Ok(entry.or_insert_with(|| self.context.digits(purpose, key_level).into()).clone())
    }
}
