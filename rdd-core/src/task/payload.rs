//! A value on its way from a task to the driver, encoded only if it leaves the process.

use std::{any::Any, fmt};

use firesteel_shuffle::{Error, codec};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned, ser::Error as _};
use serde_bytes::{ByteBuf, Bytes};

/// A task's result or accumulator update, with its type erased.
pub struct Payload {
    form: Form,
    size: u64,
}

enum Form {
    Value(Box<dyn Encodable>),
    Encoded(Vec<u8>),
}

trait Encodable: Any + Send {
    fn encode(&self) -> Result<Vec<u8>, Error>;
}

impl<T: Serialize + DeserializeOwned + Send + 'static> Encodable for T {
    fn encode(&self) -> Result<Vec<u8>, Error> {
        codec::encode_to_send(self)
    }
}

impl Payload {
    /// Wraps a value.
    pub fn new<T: Serialize + DeserializeOwned + Send + 'static>(value: T) -> Self {
        Self { size: codec::memory_size(&value) as u64, form: Form::Value(Box::new(value)) }
    }

    /// About how many bytes of the driver's memory the value takes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Encodes the value now, so that serializing the payload later runs none of the user's code.
    pub fn encode(&mut self) -> Result<(), Error> {
        if let Form::Value(value) = &self.form {
            self.form = Form::Encoded(value.encode()?);
        }
        Ok(())
    }

    /// Takes the value back out.
    ///
    /// # Panics
    /// If it was made in this process from another type.
    pub fn into_value<T: DeserializeOwned + 'static>(self) -> Result<T, Error> {
        match self.form {
            Form::Value(value) => Ok(*(value as Box<dyn Any>).downcast().expect("a payload keeps its type")),
            Form::Encoded(bytes) => codec::decode(&bytes),
        }
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.form {
            Form::Value(value) => {
                (self.size, ByteBuf::from(value.encode().map_err(S::Error::custom)?)).serialize(serializer)
            }
            Form::Encoded(bytes) => (self.size, Bytes::new(bytes)).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (size, bytes) = <(u64, ByteBuf)>::deserialize(deserializer)?;
        Ok(Self { size, form: Form::Encoded(bytes.into_vec()) })
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payload").field("size", &self.size).finish_non_exhaustive()
    }
}
