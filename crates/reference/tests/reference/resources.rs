//! The resources' fields, from their CRDs.

use serde_json::{Value, json};

use crate::page::{Page, code};

#[test]
fn resources_are_current() {
    let crds = json!(paddock_api::crds());
    let kind = |crd: &Value| crd["spec"]["names"]["kind"].as_str().unwrap().to_owned();
    let crds = crds.as_array().unwrap();
    let links: Vec<_> = crds.iter().map(kind).map(|it| format!("[{it}](#{})", it.to_lowercase())).collect();
    let mut page = Page::new("Resource fields", &links.join(" · "));

    let mut fields = Fields::default();
    for crd in crds {
        let version = &crd["spec"]["versions"][0];
        let schema = &version["schema"]["openAPIV3Schema"];
        let api_version = code(format!("{}/{}", text(&crd["spec"]["group"]), text(&version["name"])));
        fields.kind = kind(crd);
        page.add(format!("## {}", fields.kind));
        page.add(format!("{api_version}. {}", text(&schema["description"])));
        for part in ["spec", "status"] {
            fields.add_children(part, &schema["properties"][part]);
        }
        page.table(["Field", "Type", "Meaning"], std::mem::take(&mut fields.rows));
    }
    page.assert_current("resources.md");
}

#[derive(Default)]
struct Fields<'a> {
    kind: String,
    rows: Vec<[String; 3]>,
    /// The properties of each object that has been spelt out, and where.
    known: Vec<(&'a Value, String)>,
}

impl<'a> Fields<'a> {
    fn add_children(&mut self, path: &str, schema: &'a Value) {
        let Some(children) = schema["properties"].as_object() else { return };
        if let Some((_, place)) = self.known.iter().find(|(known, _)| **known == schema["properties"]) {
            return self.rows.push([code(format!("{path}.*")), String::new(), format!("As {place}")]);
        }
        self.known.push((&schema["properties"], format!("{} of {}", code(format!("{path}.*")), self.kind)));
        for (name, child) in children {
            let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let (path, note) = (format!("{path}.{name}"), if is_required { ", required" } else { "" });
            self.rows.push([
                code(&path),
                format!("{}{note}", type_of(child)),
                text(&child["description"]).into(),
            ]);
            self.add_children(&path, child);
            self.add_children(&format!("{path}[]"), &child["items"]);
            self.add_children(&format!("{path}.KEY"), &child["additionalProperties"]);
        }
    }
}

fn type_of(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().filter_map(Value::as_str).map(code).collect::<Vec<_>>().join(" or ");
    }
    match text(&schema["type"]) {
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        "string" if schema["format"] == "date-time" => "time".into(),
        "" if schema["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        "" => "any".into(),
        plain => plain.into(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
