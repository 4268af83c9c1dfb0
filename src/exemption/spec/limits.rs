//! How large an exemption can be. The CRD and `validate` both take their figures from here.

/// Characters in `reason`.
pub const REASON: usize = 4096;
/// Characters in `owner`.
pub const OWNER: usize = 256;
/// Characters in `link`.
pub const LINK: usize = 2048;
/// Entries in `allow`, values in an entry, expressions in a selector, and pins.
pub const LIST: usize = 64;
/// Mounts in a pin.
pub const MOUNTS: usize = 128;
/// Characters in a value, and in each path of a pin's mount.
pub const VALUE: usize = 256;
