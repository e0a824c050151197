//! A serde reader over a JSON value.
//!
//! Unlike serde_json's own, it ignores the case of keys and of named choices, takes `null` as "not
//! set", reads a number as text and text as a number where that is wanted, and says where an error
//! is.

use std::cell::RefCell;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Value;

use super::invalid::{Invalid, Within, unknown_name};
use super::text::whole_number;

/// Reads settings, and refuses any unknown key.
pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Invalid> {
    T::deserialize(Reader::new(value))
}

/// Like [`read`], but unknown keys of the outermost map go into `ignored`, as Toxiproxy lets them
/// pass.
pub(crate) fn read_tolerantly<T: DeserializeOwned>(
    value: &Value,
    ignored: &mut Vec<Invalid>,
) -> Result<T, Invalid> {
    let unknown = RefCell::default();
    let result = T::deserialize(Reader {
        value,
        unknown: Some(&unknown),
    });
    ignored.append(&mut unknown.into_inner());
    result
}

struct Reader<'a> {
    value: &'a Value,
    unknown: Option<&'a RefCell<Vec<Invalid>>>,
}

impl<'a> Reader<'a> {
    fn new(value: &'a Value) -> Self {
        Self {
            value,
            unknown: None,
        }
    }

    /// Strings are not quoted back: a misplaced one may be a credential.
    fn expected(&self, wanted: &str) -> Invalid {
        let found = match self.value {
            Value::Null => "nothing".to_owned(),
            Value::String(_) => "text".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "a map".to_owned(),
            scalar => format!("`{scalar}`"),
        };
        Invalid::new(format!("expected {wanted}, found {found}"))
    }

    fn whole<'de, V: Visitor<'de>>(self, max: u64, visitor: V) -> Result<V::Value, Invalid> {
        match whole_number(self.value) {
            Some(number) if number <= max => visitor.visit_u64(number),
            Some(number) => Err(Invalid::new(format!("`{number}` is too large"))),
            None => Err(self.expected("a whole number, 0 or more")),
        }
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value {
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
            scalar => scalar
                .clone()
                .deserialize_any(visitor)
                .map_err(|error| Invalid::new(error.to_string())),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match (
            self.value,
            self.value
                .as_str()
                .map(|text| text.trim().to_lowercase())
                .as_deref(),
        ) {
            (Value::Bool(true), _) | (_, Some("true" | "yes" | "on")) => visitor.visit_bool(true),
            (Value::Bool(false), _) | (_, Some("false" | "no" | "off")) => {
                visitor.visit_bool(false)
            }
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    fn deserialize_u16<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.whole(u16::MAX.into(), visitor)
    }

    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.whole(u8::MAX.into(), visitor)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.whole(u32::MAX.into(), visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.whole(u64::MAX, visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let number = self
            .value
            .as_f64()
            .or_else(|| self.value.as_str()?.trim().parse().ok());
        visitor.visit_f64(
            number
                .filter(|number| number.is_finite())
                .ok_or_else(|| self.expected("a number"))?,
        )
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value {
            Value::String(text) => visitor.visit_str(text),
            Value::Number(_) | Value::Bool(_) => visitor.visit_string(self.value.to_string()),
            _ => Err(self.expected("text")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let items = self
            .value
            .as_array()
            .ok_or_else(|| self.expected("a list"))?;
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let map = self
            .value
            .as_object()
            .ok_or_else(|| self.expected("a map of keys and values"))?;
        visitor.visit_map(Members::new(
            map.iter()
                .map(|(key, value)| (key.as_str(), key.as_str(), value))
                .collect(),
        ))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        let map = self
            .value
            .as_object()
            .ok_or_else(|| self.expected("a map of keys and values"))?;
        let mut members = Vec::new();
        for (key, value) in map {
            match fields
                .iter()
                .find(|field| field.eq_ignore_ascii_case(key.trim()))
            {
                Some(_) if value.is_null() => {}
                Some(field) => members.push((*field, key.as_str(), value)),
                None => {
                    let unknown = Invalid::new(unknown_name("key", key, fields)).at(key.as_str());
                    self.unknown
                        .ok_or_else(|| unknown.clone())?
                        .borrow_mut()
                        .push(unknown);
                }
            }
        }
        visitor.visit_map(Members::new(members))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        let given = self
            .value
            .as_str()
            .ok_or_else(|| self.expected(&format!("one of `{}`", choices.join("`, `"))))?;
        let name = given.trim().replace('-', "_");
        match choices
            .iter()
            .find(|choice| choice.eq_ignore_ascii_case(&name))
        {
            Some(choice) => visitor.visit_enum(StrDeserializer::new(choice)),
            None => Err(Invalid::new(unknown_name("value", given, choices))),
        }
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u128 f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Invalid;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Invalid> {
        self.0
            .next()
            .map(|(index, value)| seed.deserialize(Reader::new(value)).within(index))
            .transpose()
    }
}

/// The field's own name, the key as it was written, and the value.
type Member<'a> = (&'a str, &'a str, &'a Value);

struct Members<'a> {
    rest: std::vec::IntoIter<Member<'a>>,
    current: (&'a str, &'a Value),
}

impl<'a> Members<'a> {
    fn new(members: Vec<Member<'a>>) -> Self {
        Self {
            rest: members.into_iter(),
            current: ("", &Value::Null),
        }
    }
}

impl<'de> MapAccess<'de> for Members<'_> {
    type Error = Invalid;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Invalid> {
        let Some((field, written, value)) = self.rest.next() else {
            return Ok(None);
        };
        self.current = (written, value);
        seed.deserialize(StrDeserializer::<Invalid>::new(field))
            .within(written)
            .map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Invalid> {
        seed.deserialize(Reader::new(self.current.1))
            .within(self.current.0)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, Deserialize, PartialEq)]
    #[serde(default)]
    struct Sample {
        name: String,
        count: u64,
        inner: Vec<Self>,
        side: Option<Side>,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Side {
        FarLeft,
    }

    #[test]
    fn forgives_case_nulls_and_numbers_as_text() {
        let sample: Sample = read(&json!({"Name": 7, "count": null, "side": "Far-Left"})).unwrap();
        assert_eq!(
            sample,
            Sample {
                name: "7".into(),
                side: Some(Side::FarLeft),
                ..Sample::default()
            }
        );
    }

    #[test]
    fn errors_name_the_place_and_the_fix() {
        let error = |value| read::<Sample>(&value).unwrap_err().to_string();
        assert_eq!(
            error(json!({"inner": [{}, {"cuont": 1}]})),
            "inner[1].cuont: unknown key `cuont`: did you mean `count`?"
        );
        assert_eq!(
            error(json!({"count": 1.5})),
            "count: expected a whole number, 0 or more, found `1.5`"
        );
        assert_eq!(
            error(json!({"name": "a", "NAME": "b"})),
            "name: is given twice: keep one"
        );
    }

    #[test]
    fn tolerance_stops_at_the_outermost_map() {
        let mut ignored = Vec::new();
        assert_eq!(
            read_tolerantly(&json!({"nmae": 1}), &mut ignored),
            Ok(Sample::default())
        );
        assert_eq!(ignored.len(), 1);
        assert!(read_tolerantly::<Sample>(&json!({"inner": [{"nmae": 1}]}), &mut ignored).is_err());
    }
}
