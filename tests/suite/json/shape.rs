//! The fields and types that some JSON values have between them, written much as TypeScript would.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

const LINE_WIDTH: usize = 100;

/// The objects whose keys are data, such as models or signals. Those are shown as `*`.
const MAPS: [&str; 12] = [
    "cost_by_model",
    "cost_by_subagent",
    "cost_by_task",
    "counts",
    "fault_counts",
    "fault_summary",
    "faults",
    "milestones",
    "routes",
    "skipped",
    "task_uids",
    "usage_by_model",
];

#[derive(Default)]
pub(super) struct Shape {
    values: usize,
    scalars: BTreeSet<&'static str>,
    items: Option<Box<Shape>>,
    objects: usize,
    fields: BTreeMap<String, Shape>,
}

impl Shape {
    /// Adds what a program printed, which may be no JSON.
    pub(super) fn add_output(&mut self, stdout: &str) {
        match serde_json::from_str(stdout) {
            Ok(value) => self.add(&value),
            Err(_) if stdout.is_empty() => drop(self.scalars.insert("(nothing)")),
            Err(_) => drop(self.scalars.insert("(plain text)")),
        }
    }

    pub(super) fn add(&mut self, value: &Value) {
        self.add_as("", value);
    }

    fn add_as(&mut self, own_name: &str, value: &Value) {
        self.values += 1;
        let scalar = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(items) => {
                let shape = self.items.get_or_insert_default();
                return items.iter().for_each(|item| shape.add(item));
            }
            Value::Object(fields) => {
                self.objects += 1;
                for (name, value) in fields {
                    let shown = if MAPS.contains(&own_name) { "*" } else { name };
                    self.fields.entry(shown.to_owned()).or_default().add_as(name, value);
                }
                return;
            }
        };
        self.scalars.insert(scalar);
    }

    /// A field that some of the objects lack has a `?`.
    pub(super) fn text(&self) -> String {
        let object = (self.objects > 0).then(|| {
            let field = |(name, shape): (&String, &Self)| {
                let mark = if shape.values < self.objects && name != "*" { "?" } else { "" };
                format!("{name}{mark}: {}", shape.text())
            };
            let fields: Vec<_> = self.fields.iter().map(field).collect();
            match fields.join(", ") {
                line if line.len() <= LINE_WIDTH && !line.contains('\n') => format!("{{{line}}}"),
                _ => format!("{{\n  {}\n}}", fields.join("\n").replace('\n', "\n  ")),
            }
        });
        let list = self.items.as_ref().map(|items| format!("[{}]", items.text()));
        let scalars = self.scalars.iter().rev().map(|&it| it.to_owned());
        object.into_iter().chain(list).chain(scalars).collect::<Vec<_>>().join(" | ")
    }
}

#[test]
fn a_shape_is_the_sum_of_its_values() {
    let mut shape = Shape::default();
    shape.add_output(r#"[{"a": 1, "b": [0.0]}, {"a": null, "routes": {"x": true}}]"#);
    shape.add_output("Done.");
    assert_eq!(
        shape.text(),
        "[{a: null | integer, b?: [number], routes?: {*: boolean}}] | (plain text)"
    );
}
