//! Finds which file imports which. A name that a `mod.rs` only passes on belongs to the file that
//! defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use syn::visit::{self, Visit};
use syn::{Attribute, ItemMod, ItemUse, Macro, UseTree};

use super::Sources;

/// The files that each file imports from, all by their modules' paths.
pub(super) struct Imports(BTreeMap<String, BTreeSet<String>>);

impl Imports {
    pub(super) fn of(sources: &Sources) -> Self {
        let mut files = BTreeMap::new();
        for (module, text) in sources {
            let mut paths = Paths::default();
            paths.visit_file(&syn::parse_file(text).unwrap());
            files.insert(module.clone(), paths);
        }

        let mut imports = BTreeMap::new();
        for (module, paths) in &files {
            let imported = paths
                .mentioned
                .iter()
                .filter_map(|path| defining_file(&files, module, path))
                .filter(|imported| imported != module);
            imports.insert(module.clone(), imported.collect());
        }
        Self(imports)
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0
            .iter()
            .flat_map(|(file, imported)| imported.iter().map(move |each| (file, each)))
    }

    /// The files of one loop, with the first repeated at the end.
    pub(super) fn find_loop(&self) -> Option<Vec<&str>> {
        let mut cleared = BTreeSet::new();
        self.0
            .keys()
            .find_map(|file| self.search(file, &mut Vec::new(), &mut cleared))
    }

    fn search<'a>(
        &'a self,
        file: &'a str,
        trail: &mut Vec<&'a str>,
        cleared: &mut BTreeSet<&'a str>,
    ) -> Option<Vec<&'a str>> {
        if let Some(start) = trail.iter().position(|earlier| *earlier == file) {
            return Some([&trail[start..], &[file]].concat());
        }
        if cleared.contains(file) {
            return None;
        }
        trail.push(file);
        let found = self.0[file]
            .iter()
            .find_map(|imported| self.search(imported, trail, cleared));
        trail.pop();
        cleared.insert(file);
        found
    }
}

/// Follows `path`, as the file `from` wrote it. A path into another crate, or to a local name,
/// gives `from` itself.
fn defining_file(files: &BTreeMap<String, Paths>, from: &str, path: &[String]) -> Option<String> {
    let mut module = from.to_owned();
    for (index, segment) in path.iter().enumerate() {
        let child = format!("{module}::{segment}");
        let child = child.trim_start_matches("::");
        module = match segment.as_str() {
            "crate" => String::new(),
            "self" => module,
            "super" => module.rsplit_once("::").unwrap_or_default().0.to_owned(),
            _ if files.contains_key(child) => child.to_owned(),
            _ => {
                let origin = files.get(&module)?.by_name.get(segment);
                return match origin {
                    Some(origin) if origin[0] != *segment => {
                        let whole = [origin, &path[index + 1..]].concat();
                        defining_file(files, &module, &whole)
                    }
                    _ => Some(module),
                };
            }
        };
    }
    files.contains_key(&module).then_some(module)
}

/// The paths that one file writes outside its tests.
#[derive(Default)]
struct Paths {
    mentioned: Vec<Vec<String>>,
    /// What each name of a `use` stands for.
    by_name: BTreeMap<String, Vec<String>>,
}

impl Paths {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |last: &syn::Ident| [prefix, &[last.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(path) => return self.add_use(&with(&path.ident), &path.tree),
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(prefix, item);
                }
                return;
            }
            UseTree::Glob(_) => return self.mentioned.push(prefix.to_vec()),
            UseTree::Name(name) if name.ident == "self" => {
                (prefix.last().unwrap().clone(), prefix.to_vec())
            }
            UseTree::Name(name) => (name.ident.to_string(), with(&name.ident)),
            UseTree::Rename(rename) => (rename.rename.to_string(), with(&rename.ident)),
        };
        self.mentioned.push(path.clone());
        self.by_name.insert(name, path);
    }
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.add_use(&[], &item.tree);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let segments = path.segments.iter().map(|each| each.ident.to_string());
            self.mentioned.push(segments.collect());
        }
        visit::visit_path(self, path);
    }

    /// A macro's arguments are not parsed, so its paths are found in its text.
    fn visit_macro(&mut self, call: &Macro) {
        static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+( :: \w+)+").unwrap());
        for path in PATH.find_iter(&call.tokens.to_string()) {
            let segments = path.as_str().split(" :: ").map(str::to_owned);
            self.mentioned.push(segments.collect());
        }
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let list = attribute.meta.require_list();
        list.is_ok_and(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}
