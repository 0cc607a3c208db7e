//! Short names for the types in signatures.

pub(crate) use crate::types::Sig::{A, B};
use crate::types::{Generic, Leaf, Sig};

pub(crate) const DYN: Sig = Sig::Is(Leaf::Dyn);
pub(crate) const BOOL: Sig = Sig::Is(Leaf::Bool);
pub(crate) const INT: Sig = Sig::Is(Leaf::Int);
pub(crate) const UINT: Sig = Sig::Is(Leaf::Uint);
pub(crate) const DOUBLE: Sig = Sig::Is(Leaf::Double);
pub(crate) const STRING: Sig = Sig::Is(Leaf::String);
pub(crate) const BYTES: Sig = Sig::Is(Leaf::Bytes);
pub(crate) const DURATION: Sig = Sig::Is(Leaf::Duration);
pub(crate) const TIME: Sig = Sig::Is(Leaf::Timestamp);
pub(crate) const LIST_A: Sig = Sig::Of(Generic::List, &[A]);
pub(crate) const MAP_AB: Sig = Sig::Of(Generic::Map, &[A, B]);
pub(crate) const OPTIONAL_A: Sig = Sig::Of(Generic::Optional, &[A]);
pub(crate) const OPTIONAL_B: Sig = Sig::Of(Generic::Optional, &[B]);

pub(crate) const DYNS: Sig = Sig::Of(Generic::List, &[DYN]);
pub(crate) const BOOLS: Sig = Sig::Of(Generic::List, &[BOOL]);
pub(crate) const INTS: Sig = Sig::Of(Generic::List, &[INT]);
pub(crate) const UINTS: Sig = Sig::Of(Generic::List, &[UINT]);
pub(crate) const DOUBLES: Sig = Sig::Of(Generic::List, &[DOUBLE]);
pub(crate) const STRINGS: Sig = Sig::Of(Generic::List, &[STRING]);
pub(crate) const BYTE_STRINGS: Sig = Sig::Of(Generic::List, &[BYTES]);
pub(crate) const DURATIONS: Sig = Sig::Of(Generic::List, &[DURATION]);
pub(crate) const TIMES: Sig = Sig::Of(Generic::List, &[TIME]);

/// `sortBy` takes a list and the list of its keys.
pub(crate) const SORT_BY: [(&[Sig], Sig); 8] = [
    (&[LIST_A, INTS], LIST_A),
    (&[LIST_A, UINTS], LIST_A),
    (&[LIST_A, DOUBLES], LIST_A),
    (&[LIST_A, BOOLS], LIST_A),
    (&[LIST_A, DURATIONS], LIST_A),
    (&[LIST_A, TIMES], LIST_A),
    (&[LIST_A, STRINGS], LIST_A),
    (&[LIST_A, BYTE_STRINGS], LIST_A),
];
