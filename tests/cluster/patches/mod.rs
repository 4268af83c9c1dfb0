//! Findings about operating systems and volumes, and the patches that are safe to make.

mod debugging;
mod declining;
mod hardening;
mod ownership;
mod placement;
mod properties;
mod windows;
