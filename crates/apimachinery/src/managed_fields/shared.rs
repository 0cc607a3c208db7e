//! Sets of fields that are decoded once. The objects of one writer mostly have the same, and a write seldom changes them.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use super::encoding;
use super::set::FieldSet;
use crate::meta::FieldsV1;

/// The bounds on what one endpoint remembers. Bytes are those of the text.
const MAX_RECENT: usize = 16;
const MAX_RECENT_BYTES: usize = 24 << 10;

/// A set that is copied only when it changes, and keeps its encoding until then.
#[derive(Debug, Clone, Default)]
pub(super) struct SharedSet {
    set: Arc<FieldSet>,
    encoded: Option<FieldsV1>,
}

impl SharedSet {
    pub(super) fn add(&mut self, other: FieldSet) {
        if !other.is_subset(self) {
            self.edit().add(other);
        }
    }

    pub(super) fn subtract(&mut self, other: &FieldSet) {
        if other.overlaps(self) {
            self.edit().subtract(other);
        }
    }

    pub(super) fn edit(&mut self) -> &mut FieldSet {
        self.encoded = None;
        Arc::make_mut(&mut self.set)
    }

    pub(super) fn into_set(self) -> FieldSet {
        Arc::unwrap_or_clone(self.set)
    }

    pub(super) fn encode(self) -> FieldsV1 {
        self.encoded.unwrap_or_else(|| encoding::encode(&self.set))
    }

    /// Its encoding, which its later clones share.
    pub(super) fn encoded(&mut self) -> &FieldsV1 {
        self.encoded.get_or_insert_with(|| encoding::encode(&self.set))
    }
}

impl From<FieldSet> for SharedSet {
    fn from(set: FieldSet) -> Self {
        Self { set: Arc::new(set), encoded: None }
    }
}

impl Deref for SharedSet {
    type Target = FieldSet;

    fn deref(&self) -> &FieldSet {
        &self.set
    }
}

/// The sets that were last decoded, oldest first.
#[derive(Default)]
pub(super) struct RecentSets(Mutex<VecDeque<Recent>>);

struct Recent {
    api_version: String,
    text: FieldsV1,
    set: SharedSet,
}

impl RecentSets {
    /// What `decode` makes of `text`, which must always be the same for one version.
    pub(super) fn get(
        &self,
        api_version: &str,
        text: &FieldsV1,
        decode: impl FnOnce() -> Option<FieldSet>,
    ) -> Option<SharedSet> {
        let recent = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = recent().iter().find(|known| known.text == *text && known.api_version == api_version) {
            return Some(known.set.clone());
        }
        let mut set = SharedSet::from(decode()?);
        if text.text().len() <= MAX_RECENT_BYTES {
            let text = Some(set.encoded()).filter(|encoded| *encoded == text).unwrap_or(text).clone();
            let mut recent = recent();
            recent.push_back(Recent { api_version: api_version.into(), text, set: set.clone() });
            while recent.len() > MAX_RECENT
                || recent.iter().map(|known| known.text.text().len()).sum::<usize>() > MAX_RECENT_BYTES
            {
                recent.pop_front();
            }
        }
        Some(set)
    }
}
