//! What the crate's tests share.

use proptest::test_runner::{Config, RngSeed};

/// Settings that make a property test repeatable and leave no files behind.
pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
