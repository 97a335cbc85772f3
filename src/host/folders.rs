//! What the OS can tell about a folder, in the same terms on every OS.

/// Who may enter a folder, besides this user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FolderRights {
    pub administrators: bool,
    /// A group that every user is in.
    pub everyone: bool,
}

/// Where a volume keeps its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Disk,
    Memory,
    Network,
}
