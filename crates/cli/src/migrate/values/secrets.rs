//! What Paddock needs a copy of, because ARC's release takes its own along when it is uninstalled.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::pods;
use super::variables::{self, CREDENTIALS, PRIVATE_KEY, WEBHOOK_FLAG, WEBHOOK_VARIABLE};
use crate::migrate::arc::{self, Part, Program, memory};
use crate::migrate::cluster::edit::Edit;
use crate::migrate::cluster::survey::Survey;
use crate::migrate::setup::Setup;
use crate::object::{Address, Json, Object, kind};

pub type Keys = BTreeMap<&'static str, String>;

pub fn has_credentials(program: &Program) -> bool {
    CREDENTIALS.iter().any(|(flag, variable, _)| program.setting(flag, variable).is_some())
}

/// `None` unless they are complete. ARC takes the App's key as text, or as the path of a file.
pub fn credentials_of(survey: &Survey, program: &Program) -> Option<Keys> {
    let read = |(flag, variable, key): (&str, &str, &'static str)| {
        let value = program.setting(flag, variable)?;
        let is_path = key == PRIVATE_KEY && value.starts_with('/');
        Some((key, if is_path { program.file(survey, value)? } else { value.to_owned() }))
    };
    let keys: Keys = CREDENTIALS.into_iter().filter_map(read).collect();
    let count = |prefix| keys.keys().filter(|it| it.starts_with(prefix)).count();
    (count("github_token") == 1 || count("github_app") == 3 || count("github_basicauth") == 2).then_some(keys)
}

pub fn credentials_address(setup: &Setup) -> Address {
    kind::SECRET.at(&setup.paddock.namespace, &format!("{}-github", setup.paddock.name))
}

/// The classic controller's credentials. If they cannot be read, the user may have made the Secret by hand.
pub fn credentials(survey: &Survey, setup: &Setup) -> Option<Object> {
    let address = credentials_address(setup);
    match credentials_of(survey, setup.of(Part::Classic).next()?) {
        Some(keys) => Some(secret(address, keys)),
        None => survey.get(&address).cloned(),
    }
}

/// The secret of each URL that GitHub delivers to, one to a line. `None` if any takes unsigned deliveries.
pub fn webhook_secret(setup: &Setup) -> Option<Object> {
    let all = setup.receivers().map(|it| it.setting(WEBHOOK_FLAG, WEBHOOK_VARIABLE));
    let mut all = all.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())?;
    all.dedup();
    let address =
        kind::SECRET.at(&setup.paddock.namespace, &format!("{}-github-webhook", setup.paddock.name));
    Some(secret(address, [("github_webhook_secret_token", all.join("\n"))]))
}

/// A receiver that takes unsigned deliveries, if another does not. One server cannot do both.
pub fn unsigned_among_signed(setup: &Setup) -> Option<&Program> {
    let is_signed = |it: &Program| it.setting(WEBHOOK_FLAG, WEBHOOK_VARIABLE).is_some();
    setup.receivers().find(|it| !is_signed(it)).filter(|_| setup.receivers().any(is_signed))
}

/// `None` if none of the user's variables may hold a credential.
fn variables_secret(setup: &Setup) -> Option<Object> {
    let entries: Vec<_> = setup.programs.iter().flat_map(variables::sensitive).collect();
    (!entries.is_empty()).then(|| secret(variables::address(setup), entries))
}

fn secret(address: Address, keys: impl IntoIterator<Item = (impl Into<String>, String)>) -> Object {
    let data: Value = keys.into_iter().map(|(key, value)| (key, BASE64_STANDARD.encode(value))).collect();
    Object { address, json: json!({ "data": data }) }
}

/// The Secrets that are put together for Paddock.
fn made(survey: &Survey, setup: &Setup) -> impl Iterator<Item = Object> + use<> {
    [credentials(survey, setup), webhook_secret(setup), variables_secret(setup)].into_iter().flatten()
}

/// What Paddock's pods read as ARC's did, if Paddock is in another namespace.
pub fn moved<'a>(survey: &'a Survey, setup: &Setup) -> Vec<&'a Object> {
    let elsewhere = setup.programs.iter().filter(|it| it.namespace() != setup.paddock.namespace);
    let inputs = elsewhere.flat_map(|it| arc::references(it.namespace(), &pods::equipment(it, setup)));
    inputs.filter_map(|it| survey.get(&it)).collect()
}

/// Every object that is written for Paddock, unless the user has one of that name there.
pub fn copies(survey: &Survey, setup: &Setup) -> impl Iterator<Item = Edit> {
    let moved = moved(survey, setup).into_iter().map(|it| Object {
        address: it.address.kind.at(&setup.paddock.namespace, it.name()),
        json: it.json.clone(),
    });
    let all = made(survey, setup).chain(moved);
    let all: BTreeMap<_, _> = all.map(|it| (it.address, it.json)).collect();
    let is_the_users =
        |address: &Address| survey.get(address).is_some_and(|it| it.label(memory::LABEL).is_none());
    all.into_iter().filter(move |(address, _)| !is_the_users(address)).map(|(address, source)| {
        let fields =
            ["type", "data", "binaryData"].into_iter().filter_map(|it| Some((it, source.get(it)?.clone())));
        let metadata = ("metadata", json!({"labels": {memory::LABEL: setup.paddock.name}}));
        Edit::put(address, fields.chain([metadata]).collect::<Value>())
    })
}

/// Where those objects go. What is there already decides what is written.
pub fn destinations(survey: &Survey, setup: &Setup) -> Vec<Address> {
    let moved =
        moved(survey, setup).into_iter().map(|it| it.address.kind.at(&setup.paddock.namespace, it.name()));
    moved.chain([credentials_address(setup)]).chain(made(survey, setup).map(|it| it.address)).collect()
}

/// An object of the user's that has the name of a copy, and other content.
pub fn in_the_way(survey: &Survey, setup: &Setup) -> Option<Address> {
    let mut wanted = made(survey, setup);
    let differs = |wanted: &Object, found: &Object| {
        found.label(memory::LABEL).is_none() && found.at("/data") != wanted.at("/data")
    };
    wanted.find(|it| survey.get(&it.address).is_some_and(|found| differs(it, found))).map(|it| it.address)
}

/// Each copy and its source, in words.
pub fn sources(survey: &Survey, setup: &Setup) -> impl Iterator<Item = String> {
    let keys = |secret: &Object| secret.labels("/data").into_keys().collect::<Vec<_>>().join(", ");
    let credentials = credentials(survey, setup).map(|it| format!("{it}, with ARC's {}", keys(&it)));
    let webhook = webhook_secret(setup)
        .map(|it| format!("{it}, with ARC's {}, one to a line if it has two", keys(&it)));
    let variables = variables_secret(setup).map(|it| format!("{it}, with ARC's variables {}", keys(&it)));
    let namespace = setup.paddock.namespace.clone();
    let moved = moved(survey, setup).into_iter().map(move |it| format!("a copy of {it} in {namespace}"));
    credentials.into_iter().chain(webhook).chain(variables).chain(moved)
}
