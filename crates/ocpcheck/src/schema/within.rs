/// Where a value stands with respect to `ext`, which any object may have at any depth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Within {
    Document,
    /// The value is that of an `ext` member, so its keys are extensions' names.
    Ext,
    /// The value is inside an extension, where an `ext` is somebody else's business.
    Payload,
}

impl Within {
    /// Where the value of this member of an object stands.
    #[inline]
    pub fn member(self, key: &[u8]) -> Self {
        match self {
            Within::Document if key == b"ext" => Within::Ext,
            Within::Document => Within::Document,
            Within::Ext | Within::Payload => Within::Payload,
        }
    }

    /// Where an item of an array stands.
    #[inline]
    pub fn item(self) -> Self {
        if self == Within::Document { Within::Document } else { Within::Payload }
    }
}
