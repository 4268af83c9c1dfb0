//! From a review to its reply.

mod assess;

pub use assess::{Assessment, assess, produce};
