//! Schemas and conditions are stored as text, and compiled once.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

const KEPT: usize = 1024;

pub(crate) struct Compiled<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T> Compiled<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, text: &str, compile: impl FnOnce(&str) -> Result<T, String>) -> Result<Arc<T>, String> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all.get(text) {
            return Ok(known.clone());
        }
        if all.len() >= KEPT {
            all.clear();
        }
        let new = Arc::new(compile(text)?);
        all.insert(text.into(), new.clone());
        Ok(new)
    }
}
