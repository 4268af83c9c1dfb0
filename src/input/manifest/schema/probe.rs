//! A deserializer that learns the schema from the type being deserialized.
//!
//! It reads as Go does, for which null is any type's zero value, and it sees each struct's list of
//! fields, which is what a misspelling is compared with.

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor};
use serde_json::Value;

use super::stray::{self, Stray};

/// Judged elsewhere, or not the author's.
const SKIPPED: [&str; 3] = ["apiVersion", "kind", "status"];

/// The stray fields of `value` as a `T`, or the path and cause of its first wrong type.
pub fn probe<T: DeserializeOwned>(value: &Value) -> Result<Vec<Stray>, (Vec<String>, Error)> {
    if value.is_null() {
        return Ok(Vec::new());
    }
    let mut trail = Trail::default();
    match T::deserialize(Probe { value, trail: &mut trail }) {
        Ok(_) => Ok(trail.strays),
        Err(cause) => Err((trail.path(), cause)),
    }
}

/// Whether a value is left for a tool such as `envsubst`, Flux or SOPS to fill in.
pub fn is_placeholder(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let variable = text.strip_prefix('$').unwrap_or_default();
    text.starts_with("ENC[")
        || variable.starts_with('{') && variable.ends_with('}')
        || variable.starts_with('(') && variable.ends_with(')')
        || variable.starts_with(|c: char| c.is_ascii_alphabetic())
            && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[derive(Clone, Copy)]
enum Step<'v> {
    Key(&'v str),
    Index(usize),
}

#[derive(Default)]
struct Trail<'v> {
    /// After an error, this still leads to it.
    steps: Vec<Step<'v>>,
    strays: Vec<Stray>,
}

impl<'v> Trail<'v> {
    fn path(&self) -> Vec<String> {
        let segment = |step: &Step| match *step {
            Step::Key(key) => key.to_owned(),
            Step::Index(index) => index.to_string(),
        };
        self.steps.iter().map(segment).collect()
    }

    fn descend<S: DeserializeSeed<'v>>(
        &mut self,
        step: Step<'v>,
        value: &'v Value,
        seed: S,
    ) -> Result<S::Value, Error> {
        self.steps.push(step);
        let read = seed.deserialize(Probe { value, trail: self })?;
        self.steps.pop();
        Ok(read)
    }
}

struct Probe<'t, 'v> {
    value: &'v Value,
    trail: &'t mut Trail<'v>,
}

fn mismatch(value: &Value, expected: &str) -> Error {
    let found = match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "a mapping".to_owned(),
        Value::String(text) => format!("the text {text:?}"),
        scalar if expected == "text" => format!("{scalar}; quote it"),
        scalar => scalar.to_string(),
    };
    Error::custom(format!("expected {expected}, found {found}"))
}

// The generic methods are compiled once for each of the API's several hundred types. So each calls
// one method of its visitor, and leaves all else to functions that are compiled once.
impl<'t, 'v> Probe<'t, 'v> {
    #[inline(never)]
    fn members(self, fields: Option<&'static [&'static str]>) -> Result<Members<'t, 'v>, Error> {
        let members = self.value.as_object().ok_or_else(|| mismatch(self.value, "a mapping"))?;
        if let Some(fields) = fields {
            for key in members.keys().filter(|key| !fields.contains(&key.as_str())) {
                let mut path = self.trail.path();
                if let Some(advice) = stray::advice(&path, key, fields) {
                    path.push(key.clone());
                    self.trail.strays.push(Stray { path, advice });
                }
            }
        }
        Ok(Members { members: members.iter(), current: None, trail: self.trail })
    }
}

macro_rules! scalars {
    ($($method:ident: $visit:ident, $read:expr, $expected:literal;)*) => {$(
        fn $method<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Error> {
            match $read(self.value) {
                Some(scalar) => visitor.$visit(scalar),
                None if is_placeholder(self.value) => visitor.$visit(Default::default()),
                None => Err(mismatch(self.value, $expected)),
            }
        }
    )*};
}

impl<'v> de::Deserializer<'v> for Probe<'_, 'v> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
            scalar => scalar.deserialize_any(visitor).map_err(Error::custom),
        }
    }

    fn deserialize_struct<V: Visitor<'v>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_map(self.members(Some(fields))?)
    }

    fn deserialize_map<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self.members(None)?)
    }

    fn deserialize_seq<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Array(items) => {
                visitor.visit_seq(Items { items: items.iter().enumerate(), trail: self.trail })
            }
            other => Err(mismatch(other, "a list")),
        }
    }

    fn deserialize_option<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'v>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    scalars! {
        deserialize_bool: visit_bool, Value::as_bool, "true or false";
        deserialize_i32: visit_i32, |value: &Value| value.as_i64()?.try_into().ok(), "a whole number of 32 bits";
        deserialize_i64: visit_i64, Value::as_i64, "a whole number";
        deserialize_str: visit_str, Value::as_str, "text";
        deserialize_string: visit_str, Value::as_str, "text";
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'v>>
        i8 i16 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct enum identifier
    }
}

struct Items<'t, 'v> {
    items: std::iter::Enumerate<std::slice::Iter<'v, Value>>,
    trail: &'t mut Trail<'v>,
}

impl<'v> de::SeqAccess<'v> for Items<'_, 'v> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'v>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let next = self.items.find(|(_, item)| !item.is_null());
        next.map(|(index, item)| self.trail.descend(Step::Index(index), item, seed)).transpose()
    }
}

struct Members<'t, 'v> {
    members: serde_json::map::Iter<'v>,
    current: Option<(&'v String, &'v Value)>,
    trail: &'t mut Trail<'v>,
}

impl<'v> Members<'_, 'v> {
    #[inline(never)]
    fn advance(&mut self) -> Option<&'v str> {
        let skipped = |key: &str| self.trail.steps.is_empty() && SKIPPED.contains(&key);
        self.current = self.members.find(|(key, value)| !value.is_null() && !skipped(key));
        self.current.map(|(key, _)| key.as_str())
    }
}

impl<'v> de::MapAccess<'v> for Members<'_, 'v> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'v>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        match self.advance() {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => Ok(None),
        }
    }

    #[inline(never)]
    fn next_value_seed<S: DeserializeSeed<'v>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let (key, value) =
            self.current.take().ok_or_else(|| Error::custom("a value with no key"))?;
        self.trail.descend(Step::Key(key), value, seed)
    }
}
