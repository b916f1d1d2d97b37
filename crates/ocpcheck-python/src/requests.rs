//! What a job asks Python to deliver or to look up, and the answers that it waits for.

use crossbeam_channel::Sender;
use pyo3::prelude::*;
use std::path::PathBuf;

/// Bytes for one of the caller's two file objects. The job waits until they are written, so that no document counts as
/// passed on, and no file is replaced, after a write has failed.
#[pyclass(frozen, module = "ocpcheck._native")]
pub struct Delivery {
    #[pyo3(get)]
    pub is_rejected: bool,
    #[pyo3(get)]
    pub data: Vec<u8>,
    pub reply: Sender<()>,
}

#[pymethods]
impl Delivery {
    fn confirm(&self) {
        let _ = self.reply.try_send(());
    }
}

/// Asks what is at a URL.
#[pyclass(frozen, module = "ocpcheck._native")]
pub struct Question {
    #[pyo3(get)]
    pub url: String,
    /// Whether a folder is to be listed.
    #[pyo3(get)]
    pub wants_listing: bool,
    pub reply: Sender<Place>,
}

#[pymethods]
impl Question {
    fn give(&self, place: Place) {
        drop(self.reply.try_send(place));
    }
}

/// What is at a URL.
#[derive(FromPyObject)]
pub struct Place {
    /// The URL without its secrets.
    pub shown: PathBuf,
    /// The part of the URL that is the path of the file or folder.
    pub name: PathBuf,
    pub is_folder: bool,
    /// A folder's files at any depth, and the folders that could not be listed.
    pub entries: Vec<ListedFile>,
}

/// A file in the folder that a URL names, or a subfolder that could not be listed.
#[derive(FromPyObject)]
pub struct ListedFile {
    pub within: PathBuf,
    pub url: String,
    pub shown: PathBuf,
    pub size: Option<u64>,
    /// Why a folder could not be listed.
    pub fault: Option<String>,
}
