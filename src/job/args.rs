//! Maps a Rust value to the `args` array and back, by the shape of its type.

use std::fmt;

use serde::Serialize;
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

#[derive(Clone, Copy, Debug)]
enum Shape {
    Unit,
    Positional,
    Single,
}

pub(crate) fn encode<T: Serialize + DeserializeOwned>(value: &T) -> serde_json::Result<String> {
    match shape_of::<T>() {
        Shape::Unit => Ok("[]".to_owned()),
        Shape::Positional => serde_json::to_string(value),
        Shape::Single => serde_json::to_string(&[value]),
    }
}

pub(crate) fn decode<T: DeserializeOwned>(args: &str) -> serde_json::Result<T> {
    match shape_of::<T>() {
        Shape::Unit => {
            elements::<0>(args)?;
            T::deserialize(().into_deserializer())
        }
        Shape::Positional => serde_json::from_str(args),
        Shape::Single => match serde_json::from_str::<(T,)>(args) {
            Ok((value,)) => Ok(value),
            // A wrong count is the clearer complaint, so look for it first.
            Err(error) => elements::<1>(args).and(Err(error)),
        },
    }
}

/// The whole array as one value: a tuple, a `Vec`, or `()` for none.
pub(crate) fn decode_array<T: DeserializeOwned>(args: &str) -> serde_json::Result<T> {
    serde_json::from_str(args).or_else(|error| {
        let unit = || T::deserialize(().into_deserializer());
        elements::<0>(args).and_then(|()| unit()).or(Err(error))
    })
}

fn elements<const N: usize>(args: &str) -> serde_json::Result<()> {
    match serde_json::from_str::<Vec<de::IgnoredAny>>(args)?.len() {
        found if found == N => Ok(()),
        found => Err(de::Error::custom(format!("expected {N} argument(s), found {found}"))),
    }
}

/// Asks the type's `Deserialize`, which has no value at hand and so cannot depend on one.
fn shape_of<T: DeserializeOwned>() -> Shape {
    T::deserialize(Probe).err().unwrap_or(Shape::Single)
}

/// Answers any request with the shape that was asked for, in the guise of an error.
struct Probe;

impl<'de> Deserializer<'de> for Probe {
    type Error = Shape;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Single)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Unit)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        _: V,
    ) -> Result<V::Value, Shape> {
        Err(Shape::Positional)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit newtype_struct seq tuple map struct enum identifier ignored_any
    }
}

impl de::Error for Shape {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Single
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Shape {}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;
    use serde_json::{Value, json};

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Unit;
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Named {
        text: String,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Pair(i64, String);
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Wrapper<T>(T);
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Pair(Pair),
        Unit(Unit),
    }

    #[track_caller]
    fn maps<T: Serialize + DeserializeOwned + PartialEq + fmt::Debug>(value: T, expected: Value) {
        let args = encode(&value).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&args).unwrap(), expected);
        assert_eq!(decode::<T>(&args).unwrap(), value);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn args_follow_the_type_and_never_the_value(n: i64, text: String, list: Vec<u64>, maybe: Option<bool>) {
            maps(Unit, json!([]));
            maps(Named { text: text.clone() }, json!([{ "text": text }]));
            maps(Pair(n, text.clone()), json!([n, text]));
            maps(Wrapper(list.clone()), json!([list]));
            maps(Wrapper(maybe), json!([maybe]));
            maps(Wrapper(Pair(n, text.clone())), json!([[n, text]]));
            maps(Either::Pair(Pair(n, text.clone())), json!([[n, text]]));
            maps(Either::Unit(Unit), json!([null]));
        }
    }

    #[test]
    fn a_wrong_count_is_named() {
        assert!(decode::<Unit>("[1]").unwrap_err().to_string().contains("expected 0"));
        assert!(decode::<Wrapper<u8>>("[1,2]").unwrap_err().to_string().contains("found 2"));
    }
}
