//! The JSON Schema of a settings file, and the descriptions that it holds. Both come from the settings' types.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::config::Settings;
use crate::config::leaf::to_value;

/// What stands in a described setting's keys for a name of the user's own.
const OWN_NAME: &str = "NAME";

/// One top-level section of the settings, as users are told of it.
pub struct DescribedSection {
    pub name: String,
    pub description: String,
    pub settings: Vec<DescribedSetting>,
}

/// One setting, as users are told of it.
pub struct DescribedSetting {
    pub keys: Vec<String>,
    pub description: String,
    /// The values that it takes, in words that can follow "expected".
    pub accepts: String,
    pub default: Value,
    pub is_list: bool,
}

impl DescribedSetting {
    pub(super) fn describes(&self, keys: &[String]) -> bool {
        self.keys.len() == keys.len()
            && self.keys.iter().zip(keys).all(|(own, key)| own == key || own == OWN_NAME)
    }
}

/// Returns the JSON Schema with which an editor completes and checks a settings file.
pub fn json_schema() -> Value {
    let mut schema = schema_of_types();
    loosen(&mut schema);
    schema
}

/// Returns every section with its settings, in the order in which they are declared.
pub fn described_sections() -> Vec<DescribedSection> {
    let mut sections = Vec::new();
    for (name, schema) in children(&schema_of_types()) {
        let mut settings = Vec::new();
        describe(vec![name.to_owned()], schema, "", &mut settings);
        let description = description_of(schema).unwrap_or_default();
        sections.push(DescribedSection { name: name.to_owned(), description, settings });
    }
    sections
}

fn schema_of_types() -> Value {
    let options = SchemaSettings::draft07().with(|options| options.inline_subschemas = true);
    let mut schema = options.into_generator().into_root_schema_for::<Settings>().to_value();
    add_defaults(&mut schema, &to_value(&Settings::default()));
    schema
}

fn add_defaults(schema: &mut Value, defaults: &Value) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (key, property) in properties {
            add_defaults(property, &defaults[key]);
        }
    } else if !defaults.is_object() && !defaults.is_null() {
        schema["default"] = defaults.clone();
    }
}

/// Makes a section's `schema` fit a file, in which a section may be empty, any setting may be left out,
/// and `a.b: 1` stands for `a: {b: 1}`.
fn loosen(schema: &mut Value) {
    let Some(section) = schema.as_object_mut() else { return };
    if section.get("type") != Some(&json!("object")) {
        return;
    }
    section.insert("type".to_owned(), json!(["object", "null"]));
    section.shift_remove("required");
    if let Some(entry) = section.get_mut("additionalProperties") {
        return loosen(entry);
    }
    section.insert("additionalProperties".to_owned(), false.into());
    let Some(Value::Object(properties)) = section.get_mut("properties") else { return };
    let (mut dotted, mut patterns) = (Map::new(), Map::new());
    for (key, property) in properties.iter_mut() {
        loosen(property);
        if property["additionalProperties"].is_object() {
            patterns.insert(format!(r"^{key}\."), true.into());
        }
        for pattern in property["patternProperties"].as_object().into_iter().flat_map(Map::keys) {
            patterns.insert(pattern.replacen('^', &format!(r"^{key}\."), 1), true.into());
        }
        for (inner_key, inner) in property["properties"].as_object().into_iter().flatten() {
            dotted.insert(format!("{key}.{inner_key}"), inner.clone());
        }
    }
    properties.extend(dotted);
    if !patterns.is_empty() {
        section.insert("patternProperties".to_owned(), patterns.into());
    }
}

/// Adds the settings in `schema` to `found`. An entry of an open section has that section's description.
fn describe(keys: Vec<String>, schema: &Value, inherited: &str, found: &mut Vec<DescribedSetting>) {
    let description = match keys.last() {
        Some(key) if key == OWN_NAME => inherited.to_owned(),
        _ => description_of(schema).unwrap_or_default(),
    };
    let children = children(schema);
    if children.is_empty() {
        let (accepts, default) = (accepted_values(schema), schema["default"].clone());
        let is_list = schema["type"] == "array";
        return found.push(DescribedSetting { keys, description, accepts, default, is_list });
    }
    for (key, child) in children {
        describe([&keys[..], &[key.to_owned()]].concat(), child, &description, found);
    }
}

/// Returns the settings and sections right below `schema`, by their keys.
fn children(schema: &Value) -> Vec<(&str, &Value)> {
    if schema["additionalProperties"].is_object() {
        return vec![(OWN_NAME, &schema["additionalProperties"])];
    }
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(key, property)| (key.as_str(), property)).collect()
}

fn description_of(schema: &Value) -> Option<String> {
    Some(schema["description"].as_str()?.replace('\n', " "))
}

fn accepted_values(schema: &Value) -> String {
    if let [others @ .., last] = &choices(schema)[..] {
        return format!("`{}` or `{last}`", others.join("`, `"));
    }
    // The type of an optional setting is a list, which ends with `null`.
    let type_name = |schema: &Value| schema["type"].get(0).unwrap_or(&schema["type"]).clone();
    let items = &schema["items"];
    match type_name(schema).as_str() {
        Some("boolean") => "`true` or `false`".to_owned(),
        Some("integer") => "a whole number".to_owned(),
        Some("number") => "a number".to_owned(),
        Some("array") if !choices(items).is_empty() => {
            format!("a list of {}", accepted_values(items))
        }
        Some("array") if type_name(items) == "number" => "a list of numbers".to_owned(),
        Some("array") => "a list of texts".to_owned(),
        _ => "a text".to_owned(),
    }
}

/// Returns the words among which an enum's `schema` lets one choose.
fn choices(schema: &Value) -> Vec<&str> {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let own = listed("enum").chain([&schema["const"]]).filter_map(Value::as_str);
    own.chain(listed("oneOf").chain(listed("anyOf")).flat_map(choices)).collect()
}
