//! The pieces that borrowed views of Kubernetes objects are made of.
//!
//! A derived `Deserialize` rejects `null` and takes an array for a struct, unlike the API server.
//! And it can notice an unknown key only by buffering its value. So views come from [`view!`].

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Declares a struct that reads the named keys of a JSON object and skips the rest.
///
/// An absent key and `null` both give the field's default. A closing `_ => field` is offered
/// every key that was not named.
macro_rules! view {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident $(<$borrow:lifetime $(, $part:ident)?>)? {
            $($(#[$field_doc:meta])* $key:literal => $field:ident: $type:ty,)*
            $(_ => $other:ident: $other_type:ty,)?
        }
    )+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $name $(<$borrow $(, $part)?>)? {
            $($(#[$field_doc])* pub $field: $type,)*
            $(pub $other: $other_type,)?
        }

        impl<'a $($(, $part: serde::Deserialize<'a> + Default)?)?> serde::de::Visitor<'a>
            for $name $(<$borrow $(, $part)?>)?
        {
            type Value = Self;

            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<M: serde::de::MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
                // Whether each key has come yet.
                $(let mut $field = false;)*
                while let Some(key) = map.next_key::<$crate::pod::Text>()? {
                    match &*key {
                        $($key if $field => return Err(serde::de::Error::duplicate_field($key)),
                        $key => {
                            $field = true;
                            if let Some(value) = map.next_value()? {
                                self.$field = value;
                            }
                        })*
                        _ => if map.next_value::<$crate::pod::Present>()?.is_some() {
                            $(self.$other.offer(key);)?
                        },
                    }
                }
                Ok(self)
            }
        }

        impl<'a $($(, $part: serde::Deserialize<'a> + Default)?)?> serde::Deserialize<'a>
            for $name $(<$borrow $(, $part)?>)?
        {
            fn deserialize<D: serde::Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
                json.deserialize_map(Self::default())
            }
        }
    )+};
}
pub(crate) use view;

/// A field whose presence is all that matters.
pub type Present = Option<IgnoredAny>;

/// A field that only pins read. Copying its JSON costs little more than skipping it.
pub type Unparsed = Option<Box<RawValue>>;

/// A string that is borrowed from the input unless it has escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text<'a>(pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(Cow::Borrowed(text))
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self)
    }
}

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        struct Str;
        impl<'a> Visitor<'a> for Str {
            type Value = Text<'a>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string")
            }

            fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Text<'a>, E> {
                Ok(text.into())
            }

            fn visit_str<E>(self, text: &str) -> Result<Text<'a>, E> {
                Ok(Text(Cow::Owned(text.to_owned())))
            }
        }
        json.deserialize_str(Str)
    }
}

/// Three bytes of JSON, `{},`, can ask for a whole container, so the body limit alone does not
/// bound a view. This is room for more containers than etcd can store in one pod.
const LIST_BYTES: usize = 16 << 20;

thread_local! {
    static LIST_BYTES_LEFT: Cell<usize> = const { Cell::new(LIST_BYTES) };
}

/// Runs one parse, with a fresh allowance for its lists.
pub fn bounded<T>(parse: impl FnOnce() -> T) -> T {
    LIST_BYTES_LEFT.set(LIST_BYTES);
    parse()
}

fn push_bounded<T, E: Error>(items: &mut Vec<T>, item: T) -> Result<(), E> {
    if items.len() == items.capacity() {
        let more = items.capacity().max(4);
        let left = LIST_BYTES_LEFT.get().checked_sub(more * size_of::<T>());
        LIST_BYTES_LEFT.set(left.ok_or_else(|| E::custom("too many list entries"))?);
        items.reserve_exact(more);
    }
    items.push(item);
    Ok(())
}

/// A JSON array.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl List<Text<'_>> {
    pub fn has(&self, wanted: &str) -> bool {
        self.iter().any(|item| *item == wanted)
    }
}

impl<'a, T: Deserialize<'a> + Default> Visitor<'a> for List<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut items: S) -> Result<Self, S::Error> {
        while let Some(item) = items.next_element::<Option<T>>()? {
            push_bounded(&mut self.0, item.unwrap_or_default())?;
        }
        Ok(self)
    }
}

impl<'a, T: Deserialize<'a> + Default> Deserialize<'a> for List<T> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_seq(Self::default())
    }
}

/// A JSON object with free keys, sorted by them so that a pod's many lookups stay cheap.
#[derive(Clone, Debug, Default)]
pub struct Map<'a, V = Text<'a>>(pub Vec<(Text<'a>, V)>);

impl<'a, V> Map<'a, V> {
    /// Of a key that is repeated, the last counts.
    pub fn get(&self, wanted: &str) -> Option<&V> {
        let (key, value) = self.0[..self.place_after(wanted)].last()?;
        (*key == wanted).then_some(value)
    }

    pub fn insert(&mut self, key: Text<'a>, value: V) {
        self.0.insert(self.place_after(&key), (key, value));
    }

    fn place_after(&self, wanted: &str) -> usize {
        self.0.partition_point(|(key, _)| **key <= *wanted)
    }
}

impl Map<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).map(|value| &**value)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl<'a, V: Deserialize<'a> + Default> Visitor<'a> for Map<'a, V> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((key, value)) = map.next_entry::<Text, Option<V>>()? {
            push_bounded(&mut self.0, (key, value.unwrap_or_default()))?;
        }
        self.0.sort_by(|(a, _), (b, _)| str::cmp(a, b));
        Ok(self)
    }
}

impl<'a, V: Deserialize<'a> + Default> Deserialize<'a> for Map<'a, V> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}
