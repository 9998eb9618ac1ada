//! Runner groups. All organisations share one list of them, and all enterprises another.

use super::{Scope, World};
use crate::RunnerGroup;

const DEFAULT_NAME: &str = "Default";
const ORGANISATION_DEFAULT: i64 = 1;
const ENTERPRISE_DEFAULT: i64 = 1_000_001;

pub(crate) struct Group {
    pub id: i64,
    pub name: String,
    /// Whether it belongs to the enterprise.
    pub inherited: bool,
    /// In lower case. `None` admits every repository.
    pub repositories: Option<Vec<String>>,
}

impl Group {
    pub fn is_default(&self) -> bool {
        [ORGANISATION_DEFAULT, ENTERPRISE_DEFAULT].contains(&self.id)
    }

    /// `repository` is `owner/name`, in lower case.
    pub fn admits(&self, repository: &str) -> bool {
        self.repositories.as_ref().is_none_or(|selected| selected.iter().any(|name| name == repository))
    }
}

pub(super) struct Groups(Vec<Group>);

impl Default for Groups {
    fn default() -> Self {
        let default = |id, inherited| Group { id, name: DEFAULT_NAME.into(), inherited, repositories: None };
        Self(vec![default(ORGANISATION_DEFAULT, false), default(ENTERPRISE_DEFAULT, true)])
    }
}

impl Groups {
    pub fn get(&self, id: i64) -> Option<&Group> {
        self.0.iter().find(|group| group.id == id)
    }

    /// Any group exists from the moment that somebody names it.
    fn named(&mut self, name: &str, inherited: bool) -> Option<&mut Group> {
        let is_it =
            |group: &Group| group.inherited == inherited && group.name.to_lowercase() == name.to_lowercase();
        if !self.0.iter().any(is_it) {
            let last = self.0.iter().rfind(|group| group.inherited == inherited)?.id;
            self.0.push(Group { id: last + 1, name: name.to_owned(), inherited, repositories: None });
        }
        self.0.iter_mut().find(|group| is_it(group))
    }
}

impl World {
    pub fn set_group(&mut self, new: RunnerGroup) {
        if let Some(group) = self.groups.named(&new.name, new.enterprise) {
            let lower = |names: Vec<String>| names.iter().map(|name| name.trim().to_lowercase()).collect();
            group.repositories = new.repositories.map(lower);
        }
        self.dispatch_to_classic_runners();
    }

    pub fn find_group(&mut self, name: &str, inherited: bool) -> Option<&Group> {
        if self.faults.hides_group(name) {
            None
        } else {
            self.groups.named(name, inherited).map(|group| &*group)
        }
    }

    /// The groups of organisations and of enterprises.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.0.iter().filter(|group| !self.faults.hides_group(&group.name))
    }

    /// The groups that a runner of this scope can join.
    pub fn groups_in(&self, scope: &Scope) -> impl Iterator<Item = &Group> {
        self.groups().filter(|group| {
            group.inherited == scope.is_enterprise() && (group.is_default() || !scope.is_repository())
        })
    }
}
