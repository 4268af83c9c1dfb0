//! The pieces that borrowed views of Kubernetes objects are made of.
//!
//! A derived `Deserialize` copies strings inside `Option` and `Vec`, rejects `null`, and takes an
//! array for a struct. The API server does none of that, so views come from [`view!`] instead.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// Declares a struct that reads the named keys of a JSON object and skips the rest.
///
/// An absent key and `null` both give the field's default. A closing `_ => field` is offered
/// every key that was not named.
macro_rules! view {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident $(<$borrow:lifetime>)? {
            $($(#[$field_doc:meta])* $key:literal => $field:ident: $type:ty,)*
            $(_ => $other:ident: $other_type:ty,)?
        }
    )+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $name $(<$borrow>)? {
            $($(#[$field_doc])* pub $field: $type,)*
            $(pub $other: $other_type,)?
        }

        impl<'a> serde::Deserialize<'a> for $name $(<$borrow>)? {
            fn deserialize<D: serde::Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
                struct Fields;
                impl<'a> serde::de::Visitor<'a> for Fields {
                    type Value = $name $(<$borrow>)?;

                    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                        out.write_str("an object")
                    }

                    fn visit_map<M: serde::de::MapAccess<'a>>(
                        self,
                        mut map: M,
                    ) -> Result<Self::Value, M::Error> {
                        let mut view = Self::Value::default();
                        $(let mut $field = false;)*
                        while let Some(key) = map.next_key::<$crate::pod::Text>()? {
                            match &*key {
                                $($key => {
                                    if std::mem::replace(&mut $field, true) {
                                        return Err(serde::de::Error::duplicate_field($key));
                                    }
                                    if let Some(value) = map.next_value()? {
                                        view.$field = value;
                                    }
                                })*
                                _ => {
                                    let _value: $crate::pod::view!(@skipped $($other)?) =
                                        map.next_value()?;
                                    $(if _value.is_some() {
                                        view.$other.offer(key);
                                    })?
                                }
                            }
                        }
                        Ok(view)
                    }
                }
                json.deserialize_map(Fields)
            }
        }
    )+};
    (@skipped) => { serde::de::IgnoredAny };
    (@skipped $other:ident) => { Option<serde::de::IgnoredAny> };
}
pub(crate) use view;

/// A field whose presence is all that matters.
pub type Present = Option<IgnoredAny>;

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

fn push_bounded<T, E: de::Error>(items: &mut Vec<T>, item: T) -> Result<(), E> {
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

impl<'a, T: Deserialize<'a> + Default> Deserialize<'a> for List<T> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);
        impl<'a, T: Deserialize<'a> + Default> Visitor<'a> for Items<T> {
            type Value = List<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list")
            }

            fn visit_seq<S: SeqAccess<'a>>(self, mut seq: S) -> Result<List<T>, S::Error> {
                let mut items = Vec::new();
                while let Some(item) = seq.next_element::<Option<T>>()? {
                    push_bounded(&mut items, item.unwrap_or_default())?;
                }
                Ok(List(items))
            }
        }
        json.deserialize_seq(Items(PhantomData))
    }
}

/// A JSON object with free keys, in the order given.
#[derive(Clone, Debug, Default)]
pub struct Map<'a, V = Text<'a>>(pub Vec<(Text<'a>, V)>);

impl<V> Map<'_, V> {
    pub fn get(&self, wanted: &str) -> Option<&V> {
        let entry = self.0.iter().rev().find(|(key, _)| *key == wanted);
        entry.map(|(_, value)| value)
    }
}

impl Map<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).map(|value| &**value)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl<'a, V: Deserialize<'a> + Default> Deserialize<'a> for Map<'a, V> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);
        impl<'a, V: Deserialize<'a> + Default> Visitor<'a> for Entries<V> {
            type Value = Map<'a, V>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Map<'a, V>, M::Error> {
                let mut entries = Vec::new();
                while let Some((key, value)) = map.next_entry::<Text, Option<V>>()? {
                    push_bounded(&mut entries, (key, value.unwrap_or_default()))?;
                }
                Ok(Map(entries))
            }
        }
        json.deserialize_map(Entries(PhantomData))
    }
}
