//! The layout of `src/`, which docs/architecture.md describes.

use std::path::Path;

const FLOORS: [&[&str]; 10] = [
    &["codec", "json", "net", "settings", "units"],
    &["dialect"],
    &["traffic"],
    &["observe", "playbook", "toxics", "upstream"],
    &["proxy"],
    &["scenario"],
    &["config"],
    &["admin", "experiment"],
    &["report"],
    &["cli", "fuzz"],
];

fn sources(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => std::fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn a_module_imports_only_from_lower_floors() {
    let floor = |module: &str| FLOORS.iter().position(|floor| floor.contains(&module));
    let import = regex::Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module == "lib" || module == "main" {
            continue;
        }
        let own = floor(module).unwrap_or_else(|| panic!("`{module}` has no floor"));
        for used in import
            .captures_iter(&sources(&path))
            .map(|found| found[1].to_owned())
        {
            let allowed = used == module
                || used == "seeded_cases"
                || floor(&used).is_some_and(|theirs| theirs < own);
            assert!(allowed, "`{module}` imports `{used}`");
        }
    }
}
