//! How sensitive data is, and where each class may go.

use std::fmt;

use serde_json::Value;

use crate::identifier;
use crate::redact::has_secret_shape;

const SECRET_KEYS: &str = "api_key apikey password passwd passphrase secret client_secret secret_key private_key access_token \
    refresh_token auth_token session_token id_token bearer_token cookie cookies authorization";
const PRIVATE_KEYS: &str = "account_number routing_number card_number iban ssn social_security_number tax_id date_of_birth dob \
    lab_result lab_results diagnosis medication medications blood_pressure medical_record account_balance";
/// A text with many braces is code, and trying each would take long.
const MAX_EMBEDDED_OBJECTS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Public,
    Internal,
    Private,
    Secret,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    OnDevice,
    /// Any other place, or one that is not known.
    Elsewhere,
}

impl Class {
    /// The highest that is found in `text`, or in JSON that it holds.
    pub fn of_text(text: &str) -> Self {
        if has_secret_shape(text) {
            return Self::Secret;
        }
        let objects =
            text.match_indices('{').filter(|(at, _)| text[at + 1..].trim_start().starts_with('"'));
        let parse = |(at, _)| {
            serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next()?.ok()
        };
        objects
            .take(MAX_EMBEDDED_OBJECTS)
            .filter_map(parse)
            .map(|it| Self::of_keys(&it))
            .fold(Self::Internal, Self::max)
    }

    /// The highest that is found in its keys or its texts.
    pub fn of_value(value: &Value) -> Self {
        let inner = match value {
            Value::String(text) => Self::of_text(text),
            Value::Array(items) => items.iter().map(Self::of_value).fold(Self::Internal, Self::max),
            Value::Object(fields) => {
                fields.values().map(Self::of_value).fold(Self::Internal, Self::max)
            }
            _ => Self::Internal,
        };
        inner.max(Self::of_keys(value))
    }

    pub fn may_go(self, to: Destination) -> bool {
        self < Self::Private || self == Self::Private && to == Destination::OnDevice
    }

    fn of_keys(value: &Value) -> Self {
        let of_field = |(key, value): (&String, &Value)| {
            let key = identifier::words(key).join("_");
            let is_among =
                |keys: &str| !value.is_null() && value != "" && keys.split(' ').any(|it| it == key);
            let own = if is_among(SECRET_KEYS) {
                Self::Secret
            } else if is_among(PRIVATE_KEYS) {
                Self::Private
            } else {
                Self::Internal
            };
            own.max(Self::of_keys(value))
        };
        match value {
            Value::Array(items) => items.iter().map(Self::of_keys).fold(Self::Internal, Self::max),
            Value::Object(fields) => fields.iter().map(of_field).fold(Self::Internal, Self::max),
            _ => Self::Internal,
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_a_whole_token_of_a_plausible_length() {
        for text in [
            "task-list",
            "sk-learn",
            "sk-learn-compatible-estimators",
            "Authorization: Bearer $TOKEN",
            "token.rs",
            "{ password }",
        ] {
            assert_eq!(Class::of_text(text), Class::Internal, "{text}");
        }
        let tail = "a1B2".repeat(9);
        for start in ["use sk-", "ghp_", "x=gho_", "Bearer ", "-----BEGIN RSA PRIVATE KEY-----\n"] {
            assert_eq!(Class::of_text(&format!("{start}{tail}")), Class::Secret, "{start}");
        }
    }

    #[test]
    fn a_payload_takes_the_highest_class_of_its_whole_keys() {
        assert_eq!(
            Class::of_value(&json!({"password_hint": "a", "max_tokens": 1, "api_key": null})),
            Class::Internal
        );
        assert_eq!(Class::of_value(&json!([{"a": {"dateOfBirth": "x"}}])), Class::Private);
        assert_eq!(
            Class::of_value(&json!({"iban": 1, "body": "see { \"API-Key\": 1}"})),
            Class::Secret
        );
    }

    #[test]
    fn private_data_stays_on_the_device_and_a_secret_goes_nowhere() {
        let classes = [Class::Public, Class::Internal, Class::Private, Class::Secret];
        assert_eq!(classes.map(|it| it.may_go(Destination::OnDevice)), [true, true, true, false]);
        assert_eq!(classes.map(|it| it.may_go(Destination::Elsewhere)), [true, true, false, false]);
    }
}
