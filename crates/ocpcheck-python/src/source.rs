//! A document as Python passes it.

use crate::job::SharedBytes;
use pyo3::prelude::*;
use std::path::PathBuf;

/// One document or journal. Python's `None` stands for the caller's file object.
#[derive(FromPyObject)]
pub enum Source {
    Bytes(SharedBytes),
    Path(PathBuf),
}

impl Source {
    pub fn bytes(source: &Option<Self>) -> Option<SharedBytes> {
        if let Some(Self::Bytes(bytes)) = source { Some(bytes.clone()) } else { None }
    }
}
