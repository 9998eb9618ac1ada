//! Within a crate, imports between top-level modules go one way.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use paddock_tests::checkout;

/// The text of each source file, by its path below `src`.
type Sources = BTreeMap<String, String>;
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_crate_has_an_import_cycle() {
    let mut faults = Vec::new();
    let crates = entries(&checkout::path("crates")).into_iter().chain([checkout::path("tests")]);
    for folder in crates.filter(|folder| folder.join("src").is_dir()) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let cycles = cycles(&imports(&sources(&folder.join("src"), "")));
        faults
            .extend((!cycles.is_empty()).then(|| format!("{name} has import cycles: {}", cycles.join(", "))));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn migrate_has_no_import_cycle() {
    for module in ["migrate", "migrate/cluster", "migrate/values"] {
        let sources = sources(&checkout::path("crates/cli/src").join(module), "");
        assert_eq!(cycles(&imports(&as_crate(module, &sources))), [""; 0], "in {module}");
    }
}

#[test]
fn a_cycle_is_found_below_a_module() {
    let with = |text: &str| {
        let files = [("mod.rs", "mod a; mod b;"), ("a.rs", "use super::b;"), ("b/inner.rs", text)];
        cycles(&imports(&as_crate("m", &files.map(|(path, text)| (path.to_owned(), text.to_owned())).into())))
    };
    assert_eq!(with("use crate::m::a::A;"), ["a > b > a"]);
    assert_eq!(with("use crate::a::A;"), [""; 0]);
}

/// Its `lib.rs` lists the modules from the bottom up, with a blank line after each layer.
#[test]
fn the_controller_imports_only_from_lower_layers() {
    let sources = sources(&checkout::path("crates/reconciler/src"), "");
    let layer_of = |module: &str| {
        let declaration = format!("mod {module};");
        sources["lib.rs"].split("\n\n").position(|layer| layer.lines().any(|line| line == declaration))
    };
    let mut upward = Vec::new();
    for (module, imported) in imports(&sources).iter().filter(|(module, _)| layer_of(module).is_some()) {
        upward.extend(
            imported
                .iter()
                .filter(|it| layer_of(it) >= layer_of(module))
                .map(|it| format!("{module} > {it}")),
        );
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn a_cycle_is_found_however_its_imports_are_written() {
    let with = |path: &str, text: &str| {
        let root = "mod a; mod b; pub use a::{First, Second}; pub use a::*; fn f() { g(a) }";
        let files = [("lib.rs", root), ("a.rs", "use crate::b::B; pub struct Third;"), (path, text)];
        cycles(&imports(&files.map(|(path, text)| (path.to_owned(), text.to_owned())).into()))
    };
    for (path, text) in [
        ("b.rs", "fn f() { crate::a::f() }"),
        ("b.rs", "use crate::{c::{D, E}, a::A};"),
        ("b.rs", "use crate::Second;"),
        ("b.rs", "use crate::Third;"),
        ("b/mod.rs", "use super::a;"),
        ("b/inner.rs", "use super::super::a;"),
    ] {
        assert_eq!(with(path, text), ["a > b > a"], "{text}");
    }
    for (path, text) in [
        ("b.rs", "use crate::{c::{a, E}};"),
        ("b.rs", "pub(crate) struct B;"),
        ("b.rs", "/// See [`crate::a`]."),
        ("b.rs", "#[cfg(test)]\nmod tests {\n use crate::a; }"),
        ("b/inner.rs", "use super::a;"),
    ] {
        assert_eq!(with(path, text), [""; 0], "{text}");
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Tests may import anything, so they are left out.
fn sources(folder: &Path, prefix: &str) -> Sources {
    let mut found = Sources::new();
    for path in entries(folder).iter().filter(|path| path.file_stem().unwrap() != "tests") {
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            found.extend(sources(path, &format!("{name}/")));
        } else if path.extension().is_some_and(|it| it == "rs") {
            found.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    found
}

/// Rewrites a module's files as if the module were a crate of its own.
fn as_crate(module: &str, sources: &Sources) -> Sources {
    let own_path = format!("outside::{}::", module.replace('/', "::"));
    let rewritten = sources.iter().map(|(path, text)| {
        let path = if path == "mod.rs" { "lib.rs" } else { path };
        (path.to_owned(), text.replace("crate::", "outside::").replace(&own_path, "crate::"))
    });
    rewritten.collect()
}

fn imports(sources: &Sources) -> Imports {
    let module_of = |path: &str| path.split(['/', '.']).next().unwrap().to_owned();
    let mut code = BTreeMap::<String, Vec<&str>>::new();
    let mut mentions = Imports::new();
    for (path, text) in sources {
        let (tokens, depth) = (tokens(text), path.trim_end_matches("/mod.rs").split('/').count());
        let roots = [vec!["crate"], vec!["super"; depth]];
        let names = roots.iter().flat_map(|root| names_after(root, &tokens));
        // What follows `pub(crate` is no name.
        let names = names.filter(|name| *name != ")").map(str::to_owned);
        mentions.entry(module_of(path)).or_default().extend(names);
        code.entry(module_of(path)).or_default().extend(tokens);
    }
    let root = code.remove("lib").or_else(|| code.remove("main")).unwrap_or_default();
    let home_of = |name: &String| {
        let exports = |module: &str, tokens: &[&str]| {
            let exported = names_after(&[module], &root);
            exported.contains(&name.as_str()) || (exported.contains(&"*") && defines(tokens, name))
        };
        let exporter = || code.iter().find(|(module, tokens)| exports(module, tokens));
        code.get_key_value(name).or_else(exporter).map(|(module, _)| module.clone())
    };
    let resolved = mentions.iter().map(|(module, names)| {
        (module.clone(), names.iter().filter_map(home_of).filter(|home| home != module).collect())
    });
    resolved.collect()
}

/// The words and punctuation before a file's tests, without comments and colons.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let lines = text.split("#[cfg(test)]\nmod tests {").take(1).flat_map(str::lines);
    let code = lines.filter(|line| !line.trim_start().starts_with("//"));
    let pieces = code.flat_map(|line| line.split_inclusive(|c| !is_word(c)));
    let split = pieces
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len())));
    split.filter(|token| !token.trim().is_empty() && *token != ":").collect()
}

/// The next segment of each path that begins with `root`, or of each path in braces there.
fn names_after<'a>(root: &[&str], tokens: &[&'a str]) -> Vec<&'a str> {
    let mut names = Vec::new();
    let rests = (0..tokens.len()).map(|start| tokens.split_at(start).1);
    for rest in rests.filter(|rest| rest.starts_with(root)) {
        let (mut depth, mut previous) = (0, "");
        for &token in rest.iter().skip(root.len()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ if depth == 0 || (depth == 1 && ["{", ","].contains(&previous)) => names.push(token),
                _ => {}
            }
            if depth <= 0 {
                break;
            }
            previous = token;
        }
    }
    names
}

fn defines(tokens: &[&str], name: &str) -> bool {
    let keywords = ["struct", "enum", "trait", "type", "fn", "const", "static", "mod"];
    tokens
        .windows(3)
        .any(|it| matches!(it, ["pub", keyword, item] if keywords.contains(keyword) && *item == name))
}

/// The shortest cycle through each module that is in one, leaving out those that an earlier cycle names.
fn cycles(imports: &Imports) -> Vec<String> {
    let (mut cycles, mut named) = (Vec::new(), BTreeSet::new());
    for start in imports.keys() {
        if let Some(cycle) = shortest_cycle(imports, start).filter(|_| !named.contains(start.as_str())) {
            cycles.push(cycle.join(" > "));
            named.extend(cycle);
        }
    }
    cycles
}

fn shortest_cycle<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut paths, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(path) = paths.pop_front() {
        for next in imports.get(*path.last()?).into_iter().flatten().filter(|next| seen.insert(*next)) {
            let longer = [path.as_slice(), &[next.as_str()]].concat();
            if next == start {
                return Some(longer);
            }
            paths.push_back(longer);
        }
    }
    None
}
