//! The way out for types that need field names on the wire.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, de::DeserializeOwned, ser};
use serde_bytes::ByteBuf;

use super::inspection::is_inspector;

/// Carries a value with its field names, so that `skip_serializing_if`, `flatten`, `tag`, `untagged` and
/// `serde_json::Value` all work. It is larger and slower than a plain record.
///
/// As in JSON, `Some(None)` and `Some(())` read back as `None`.
///
/// ```
/// use firesteel_shuffle::{SelfDescribing, codec};
///
/// let json = serde_json::json!({"sizes": [1, 2.5, null]});
/// assert!(codec::encode_checked(&json).is_err());
///
/// let bytes = codec::encode_checked(&SelfDescribing(json.clone()))?;
/// assert_eq!(codec::decode::<SelfDescribing<serde_json::Value>>(&bytes)?.0, json);
/// # Ok::<_, firesteel_shuffle::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SelfDescribing<T>(pub T);

/// Tells the probe that what is inside may have any shape.
pub(super) const NAME: &str = "$firesteel::SelfDescribing";

impl<T: Serialize> Serialize for SelfDescribing<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if is_inspector::<S>() {
            return serializer.serialize_newtype_struct(NAME, &self.0);
        }
        serializer.serialize_bytes(&rmp_serde::to_vec_named(&self.0).map_err(ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for SelfDescribing<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        rmp_serde::from_slice(&ByteBuf::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

impl<T> Deref for SelfDescribing<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for SelfDescribing<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
