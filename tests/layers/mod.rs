//! The rules for `src/` that docs/architecture.md gives.

mod imports;

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;

use imports::Imports;

/// From the bottom up.
const LAYERS: [&[&str]; 10] = [
    &["codec", "json", "net", "settings", "units"],
    &["dialect"],
    &["traffic"],
    &["judge", "playbook", "telemetry", "toxics", "upstream"],
    &["proxy"],
    &["scenario"],
    &["config"],
    &["admin", "experiment"],
    &["report"],
    &["cli", "fuzz"],
];

/// The text of each file that is no test, by its module's path, such as `net::pool`.
type Sources = BTreeMap<String, String>;

fn sources() -> Sources {
    let mut sources = Sources::new();
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    read_folder(Path::new(root), "", &mut sources);
    sources
}

fn read_folder(folder: &Path, module: &str, sources: &mut Sources) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let child = match path.file_stem().unwrap().to_str().unwrap() {
            "lib" | "main" | "tests" => continue,
            "mod" => module.to_owned(),
            name if module.is_empty() => name.to_owned(),
            name => format!("{module}::{name}"),
        };
        if path.is_dir() {
            read_folder(&path, &child, sources);
        } else if path.extension() == Some("rs".as_ref()) {
            sources.insert(child, std::fs::read_to_string(path).unwrap());
        }
    }
}

fn top_module(path: &str) -> &str {
    path.split("::").next().unwrap()
}

fn layer(path: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&top_module(path)))
        .unwrap_or_else(|| panic!("`{path}` has no layer"))
}

fn upward_imports(imports: &Imports) -> Vec<String> {
    let mut found = Vec::new();
    for (file, imported) in imports.edges() {
        let is_own_module = top_module(file) == top_module(imported);
        if !is_own_module && layer(imported) >= layer(file) {
            found.push(format!("{file} imports {imported}"));
        }
    }
    found
}

#[test]
fn a_module_imports_only_from_lower_layers() {
    let imports = Imports::of(&sources());
    assert_eq!(upward_imports(&imports), [""; 0]);
}

#[test]
fn no_file_imports_another_in_a_loop() {
    assert_eq!(Imports::of(&sources()).find_loop(), None);
}

#[test]
fn the_checks_see_through_re_exports_and_inline_paths() {
    let files = [
        ("net", "mod a; mod b; pub use a::A; pub use b::B as Bee;"),
        ("net::a", "use super::{Bee}; pub struct A(Bee);"),
        (
            "net::b",
            "pub struct B; fn f() { g!(crate::net::A::new()) }",
        ),
        ("json", "fn f(_: crate::net::A) {}"),
        ("units", "#[cfg(test)] mod tests { use crate::json::f; }"),
    ];
    let sources = files.map(|(module, text)| (module.to_owned(), text.to_owned()));
    let imports = Imports::of(&sources.into());
    assert_eq!(upward_imports(&imports), ["json imports net::a"]);
    assert_eq!(imports.find_loop().unwrap(), ["net::a", "net::b", "net::a"]);
}

/// What a toxic did is told by its typed effect, so that a new toxic needs no change elsewhere.
#[test]
fn no_module_but_toxics_matches_on_a_toxics_name() {
    // These build toxics by name, as a user does.
    let builders = [
        "experiment::faults::catalog",
        "experiment::faults::modes",
        "experiment::plan",
        "experiment::sweep",
        "fuzz",
    ];
    // These are also fields of providers' replies, a playbook's conditions, or words in tools' names.
    let ordinary_words = ["error", "patch", "timeout"];

    let sources = sources();
    let entry = Regex::new(r#"Entry::of::<.+>\("(\w+)"\)"#).unwrap();
    let names: Vec<_> = entry
        .captures_iter(&sources["toxics::registry"])
        .map(|entry| entry[1].to_owned())
        .filter(|name| !ordinary_words.contains(&name.as_str()))
        .collect();
    assert!(names.contains(&"broken_stream".to_owned()));
    let name = Regex::new(&format!(r#""({})""#, names.join("|"))).unwrap();
    let comparison =
        Regex::new(r#"r#type(\.as_str\(\))? [=!]= "|match(es!\(| )[\w.&*]*r#type"#).unwrap();

    for (module, text) in &sources {
        if top_module(module) == "toxics" {
            continue;
        }
        assert_eq!(comparison.find(text), None, "in {module}");
        if !builders.contains(&module.as_str()) {
            assert_eq!(name.find(text), None, "in {module}");
        }
    }
}

/// The judge takes its time from events, and owns all of its state.
#[test]
fn the_judge_has_no_socket_clock_lock_or_task() {
    let impure = Regex::new(
        r"::now\(|\.elapsed\(|Mutex|RwLock|Atomic|spawn|\basync\b|\bnet::|\bfs::|\bthread::",
    )
    .unwrap();
    for (module, text) in &sources() {
        if top_module(module) == "judge" {
            assert_eq!(impure.find(text), None, "in {module}");
        }
    }
}
