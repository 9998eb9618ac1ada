//! Credentials that ARC has as plain variables. The values are printed and committed, so these go into a Secret.

use serde_json::{Value, json};

use super::{pods, secrets};
use crate::migrate::arc::Program;
use crate::migrate::setup::Setup;
use crate::object::{Address, Json, Object, kind};

const TELLING_WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "AUTH"];

/// `None` if there is no such variable.
pub fn secret(setup: &Setup) -> Option<Object> {
    let variables = setup.programs.iter().flat_map(|program| {
        let sensitive = pods::users_variables(program).filter(|it| may_hold_a_credential(it));
        sensitive.map(move |it| (key(it, program), it.text("/value").to_owned()))
    });
    let variables: Vec<_> = variables.collect();
    (!variables.is_empty()).then(|| secrets::secret(address(setup), variables))
}

/// The variable as the values have it.
pub fn concealed(variable: &Value, program: &Program, setup: &Setup) -> Value {
    if !may_hold_a_credential(variable) {
        return variable.clone();
    }
    let reference = json!({"name": address(setup).name, "key": key(variable, program)});
    json!({"name": variable.at("/name"), "valueFrom": {"secretKeyRef": reference}})
}

/// An `@` follows the login in a URL. `$(NAME)` is expanded only in a plain value, and keeps its secret elsewhere.
fn may_hold_a_credential(variable: &Value) -> bool {
    let (name, value) = (variable.text("/name").to_uppercase(), variable.text("/value"));
    let is_telling = value.contains('@') || TELLING_WORDS.iter().any(|word| name.contains(word));
    is_telling && !value.is_empty() && !value.contains("$(")
}

fn key(variable: &Value, program: &Program) -> String {
    let component = if program.part.is_controller() { "controller" } else { "webhook" };
    format!("{component}.{}", variable.text("/name"))
}

fn address(setup: &Setup) -> Address {
    kind::SECRET.at(&setup.paddock.namespace, &format!("{}-variables", setup.paddock.name))
}
