//! What the targets in `fuzz/` run. Besides not panicking, each has properties to keep.

mod manifests;
mod reviews;
mod world;

pub use manifests::{fix, manifest};
pub use reviews::review;

/// An input that once failed joins the seeds.
#[test]
fn the_seeds_keep_the_properties() {
    let seeds = |folder| {
        let files = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        files.map(|file| std::fs::read(file.unwrap().path()).unwrap())
    };
    seeds("fuzz/seeds/review").for_each(|seed| review(&seed));
    for seed in seeds("fuzz/seeds/manifest").chain(seeds("examples")) {
        manifest(&seed);
        fix(&seed);
    }
}
