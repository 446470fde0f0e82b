//! A [`Value`] as JSON text, and through serde. A binary format gets the JSON text as bytes.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::{Map, Value};
use crate::{Code, Error, Name, Result};

/// Comments and trailing commas become spaces, so positions hold. A broken one is left for the parser to report.
pub(crate) fn without_comments(text: &str) -> String {
    let mut bare = text.as_bytes().to_vec();
    if json_strip_comments::strip_slice(&mut bare).is_err() {
        return text.to_owned();
    }
    // A block comment loses its line ends too.
    text.bytes().zip(&mut bare).filter(|(was, _)| *was == b'\n').for_each(|(_, is)| *is = b'\n');
    String::from_utf8_lossy_owned(bare)
}

impl Value {
    /// Reads JSON text, which may start with a byte order mark.
    pub fn from_json(text: &[u8]) -> Result<Self> {
        serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))
            .map_err(|error| Error::new(Code::InvalidJson, format_args!("invalid JSON: {error}")))
    }

    /// Reads JSON as people save it, with comments and trailing commas.
    pub fn from_commented_json(text: &str) -> Result<Self> {
        Self::from_json(without_comments(text).as_bytes())
    }

    /// Compact JSON text.
    pub fn to_json(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, self).expect("a value has only text keys");
        text
    }

    /// A hash of the content, which ignores key order. It is stored, so it never changes.
    pub(crate) fn digest(&self) -> u64 {
        use xxhash_rust::xxh3::xxh3_64_with_seed as hash;
        match self {
            Self::Null => 0,
            Self::Bool(value) => 1 + u64::from(*value),
            Self::Int(value) => hash(&value.to_le_bytes(), 3),
            Self::Float(value) => hash(&value.to_le_bytes(), 4),
            Self::String(text) => hash(text.as_bytes(), 5),
            Self::Array(items) => items.iter().fold(6, |sum, item| hash(&item.digest().to_le_bytes(), sum)),
            Self::Object(members) => {
                members.iter().fold(7, |sum, (key, value)| sum.wrapping_add(hash(key.as_bytes(), value.digest())))
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if f.alternate() { serde_json::to_string_pretty(self) } else { serde_json::to_string(self) };
        f.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return serializer.serialize_bytes(&self.to_json());
        }
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => match u64::try_from(*value) {
                Ok(value) => serializer.serialize_u64(value),
                Err(_) => serializer.serialize_i64(*value as i64),
            },
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items.iter()),
            Self::Object(members) => serializer.collect_map(members.iter()),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(AnyJson)
        } else {
            deserializer.deserialize_bytes(AnyJson)
        }
    }
}

struct AnyJson;

macro_rules! visit {
    ($($method:ident($source:ty)),*) => {$(
        fn $method<E>(self, value: $source) -> std::result::Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyJson {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    visit!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bytes<E: serde::de::Error>(self, text: &[u8]) -> std::result::Result<Value, E> {
        serde_json::from_slice(text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element::<Value>()? {
            items.push(item);
        }
        Ok(items.into())
    }

    /// The members are counted first, so that the map is made once, and no larger than it has to be.
    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        let mut members = SmallVec::<(Name, Value), 8>::new();
        while let Some(member) = access.next_entry()? {
            members.push(member);
        }
        Ok(Map::from_iter(members.drain(..)).into())
    }
}
