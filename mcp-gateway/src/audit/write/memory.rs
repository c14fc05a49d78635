//! Keeps a run's lines in memory, for tests.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use super::chain::Sink;
use crate::audit::line::RecordPosition;

#[derive(Clone, Default)]
pub(crate) struct Memory(Arc<Mutex<Vec<Value>>>);

impl Memory {
    pub(crate) fn records(&self) -> Vec<Value> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Sink for Memory {
    fn append(&mut self, _: RecordPosition<'_>, line: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(serde_json::from_slice(line)?);
        Ok(())
    }

    fn folds_floods(&self) -> bool {
        false
    }
}
