//! Stands in for `access.rs` where files have no Unix mode, and take their rights from their folder.

use crate::Input;
use std::fs::{File, OpenOptions};
use std::path::Path;

#[derive(Clone, Debug)]
pub(crate) enum Access {}

impl Access {
    pub fn at(_: &Path) -> Option<Self> {
        None
    }

    pub fn of_file(_: &File) -> Option<Self> {
        None
    }

    pub fn of_input(_: &Input) -> Option<Self> {
        None
    }

    pub fn common(self, _: Self) -> Self {
        self
    }

    pub fn options(_is_replacement: bool, _limit: Option<&Self>) -> OpenOptions {
        OpenOptions::new()
    }

    pub fn share_with_group(&self, _: &File, _folder: &Path) {}

    pub fn pass_to(&self, _: &File) {}
}
