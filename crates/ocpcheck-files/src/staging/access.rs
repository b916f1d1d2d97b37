//! Who may open a file. Writing a target gives nobody access that they did not have.

use crate::Input;
use crate::input::InputSource;
use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use xattr::FileExt;

/// Linux keeps a file's ACL in this attribute. Elsewhere an ACL leaves the meaning of the mode as it is, and is not kept.
const ACL: &str = "system.posix_acl_access";
const OWNER_ONLY: u32 = 0o600;
const EVERYONE: u32 = 0o666;

/// A file's owner, group, mode and ACL.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    owner: u32,
    group: u32,
    mode: u32,
    acl: Option<Vec<u8>>,
}

impl Access {
    /// The access to the file at `path`, if that is a regular file.
    pub fn at(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Self::new(&metadata, xattr::get_deref(path, ACL).ok().flatten()))
    }

    /// The access to an open file, which may have no name any more.
    pub fn of_file(file: &File) -> Option<Self> {
        Some(Self::new(&file.metadata().ok()?, file.get_xattr(ACL).ok().flatten()))
    }

    fn new(metadata: &Metadata, acl: Option<Vec<u8>>) -> Self {
        Self { owner: metadata.uid(), group: metadata.gid(), mode: metadata.mode(), acl }
    }

    pub fn of_input(input: &Input) -> Option<Self> {
        match input.source {
            InputSource::File { .. } => Self::at(input.path()),
            InputSource::Stdin => Self::at("/dev/stdin".as_ref()),
            InputSource::Reader(_) | InputSource::Unreadable(_) => None,
        }
    }

    /// The access that both of two inputs allow.
    pub fn common(self, other: Self) -> Self {
        let mode = self.mode & other.mode;
        let mode = if self.group == other.group { mode } else { mode & 0o700 | for_any_group(mode) };
        Self { mode, acl: self.acl.or(other.acl), ..self }
    }

    /// Whether everyone may read the file.
    fn is_public(&self) -> bool {
        self.acl.is_none() && self.mode & 0o044 == 0o044
    }

    /// Options that create a file which is no more open than `limit`, nor than the umask allows. A replacement starts
    /// private, and gets its forerunner's access later.
    pub fn options(is_replacement: bool, limit: Option<&Self>) -> OpenOptions {
        let mut options = OpenOptions::new();
        options.mode(match limit {
            _ if is_replacement => OWNER_ONLY,
            Some(limit) if limit.is_public() => OWNER_ONLY | for_any_group(limit.mode) & EVERYONE,
            Some(_) => OWNER_ONLY,
            None => EVERYONE,
        });
        options
    }

    /// Gives a new file in `folder` this input's group, if that has rights which [`options`](Self::options) withheld.
    /// The group bits of an input with an ACL are not its group's, so its result stays private.
    pub fn share_with_group(&self, file: &File, folder: &Path) {
        let mode = self.mode & EVERYONE;
        if self.acl.is_some() || mode & 0o060 == for_any_group(mode) & 0o060 {
            return;
        }
        // The umask cannot be read without changing it, but a file that is made and removed again shows its effect.
        let probe = super::temporary_name().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
        if let Ok(allowed) = probe.and_then(|probe| probe.as_file().metadata())
            && fchown(file, None, Some(self.group)).is_ok()
            && set_acl(file, None)
        {
            drop(file.set_permissions(Permissions::from_mode(OWNER_ONLY | allowed.mode() & mode)));
        }
    }

    /// Gives this access to the private file that replaces its file. What cannot be kept is narrowed.
    pub fn pass_to(&self, file: &File) {
        // Only root can give a file away, and others can choose only a group that they are in.
        let keep_group = |owner| fchown(file, owner, Some(self.group)).is_ok();
        let has_group = keep_group(Some(self.owner)) || keep_group(None);
        let mode = match self.mode {
            mode if has_group && set_acl(file, self.acl.as_deref()) => mode,
            mode if self.acl.is_none() && set_acl(file, None) => mode & 0o700 | for_any_group(mode),
            mode => mode & 0o700,
        };
        // Some file systems have no permissions to set.
        drop(file.set_permissions(Permissions::from_mode(mode)));
    }
}

/// The rights that both the group and all others have, for both.
fn for_any_group(mode: u32) -> u32 {
    let shared = mode & (mode >> 3) & 0o007;
    shared << 3 | shared
}

/// Sets a file's ACL. `None` removes the one that a new file takes from its folder. Returns whether it worked.
fn set_acl(file: &File, acl: Option<&[u8]>) -> bool {
    match acl {
        Some(acl) => file.set_xattr(ACL, acl).is_ok(),
        None => !matches!(file.get_xattr(ACL), Ok(Some(_))) || file.remove_xattr(ACL).is_ok(),
    }
}
