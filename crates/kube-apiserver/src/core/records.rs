//! Objects that servers keep in the store for one another, and that no resource serves.

use bytes::Bytes;
use keelson_apimachinery::codec::protobuf::{self, Envelope};
use keelson_apimachinery::meta::TypedObject;

pub(super) fn encode<T: TypedObject>(record: &T) -> Bytes {
    protobuf::to_vec(T::API_VERSION, T::KIND, record).into()
}

/// `None` if the bytes cannot be read. Every record can be made anew.
pub(super) fn decode<T: TypedObject>(bytes: &[u8]) -> Option<T> {
    let mut record = T::default();
    protobuf::read(Envelope::open(bytes).ok()?.message, &mut record).ok()?;
    Some(record)
}
