//! The checks that several kinds share.

pub(crate) mod data;
pub(crate) mod fields;
pub(crate) mod lists;
pub(crate) mod metadata;
pub(crate) mod network;
pub(crate) mod paths;
pub(crate) mod resources;
pub(crate) mod scheduling;
pub(crate) mod storage;
pub(crate) mod volume_sources;
pub(crate) mod workloads;
