//! The imports of the source against the layers in `docs/internals/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use syn::visit::{self, Visit};

use crate::support::files;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PURE: [&str; 2] = ["analysis", "report"];
const IMPURE: [&str; 5] = [
    "host",
    "firebird",
    "support::files",
    "support::process",
    "support::ui",
];

/// A module's names from the top of the crate, and perhaps an item's after them.
type ModulePath = Vec<String>;

/// One use of something in this crate, outside the tests.
struct Import {
    by: ModulePath,
    of: ModulePath,
}

/// Collects the paths of one file, in `use` lines and in the code.
#[derive(Default)]
struct PathFinder(Vec<ModulePath>);

impl PathFinder {
    fn add_tree(&mut self, tree: &syn::UseTree, prefix: &[String]) {
        match tree {
            syn::UseTree::Path(path) => self.add_tree(&path.tree, &joined(prefix, &path.ident)),
            syn::UseTree::Name(name) => self.0.push(joined(prefix, &name.ident)),
            syn::UseTree::Rename(name) => self.0.push(joined(prefix, &name.ident)),
            syn::UseTree::Glob(_) => self.0.push(prefix.to_vec()),
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.add_tree(item, prefix);
                }
            }
        }
    }
}

impl Visit<'_> for PathFinder {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_for_tests = module.attrs.iter().any(|attribute| {
            let condition = attribute.parse_args::<syn::Ident>();
            attribute.path().is_ident("cfg") && condition.is_ok_and(|word| word == "test")
        });
        if module.ident != "tests" && !is_for_tests {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_use(&mut self, line: &syn::ItemUse) {
        self.add_tree(&line.tree, &[]);
    }

    /// `pub(super)` is no import.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(
            path.segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect(),
        );
        visit::visit_path(self, path);
    }
}

fn joined(prefix: &[String], name: &syn::Ident) -> ModulePath {
    [prefix, &[name.to_string()]].concat()
}

/// The module of a file below `src`. The folders of both systems are the module `os`.
fn module_of(file: &Path) -> ModulePath {
    let file = file.with_extension("");
    let names = file.iter().map(|name| match name.to_str().unwrap() {
        "linux" | "windows" if file.starts_with("host") => "os".to_owned(),
        name => name.to_owned(),
    });
    names.filter(|name| name != "mod").collect()
}

/// Gives `None` for a path into another crate.
fn from_the_top(path: &[String], module: &[String]) -> Option<ModulePath> {
    match path.first()?.as_str() {
        "crate" => Some(path[1..].to_vec()),
        "super" => {
            let ups = path.iter().take_while(|name| *name == "super").count();
            Some([&module[..module.len() - ups], &path[ups..]].concat())
        }
        _ => None,
    }
}

/// Each module that is no test, with its file's text.
fn modules() -> BTreeMap<ModulePath, Vec<String>> {
    let source = Path::new(ROOT).join("src");
    let mut modules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files::below(&source).unwrap() {
        let module = module_of(file.strip_prefix(&source).unwrap());
        let is_test = module
            .iter()
            .any(|name| name == "tests" || name == "fixtures");
        if !is_test && file.extension().is_some_and(|ending| ending == "rs") {
            modules
                .entry(module)
                .or_default()
                .push(std::fs::read_to_string(file).unwrap());
        }
    }
    modules
}

fn imports() -> Vec<Import> {
    let mut imports = Vec::new();
    for (module, texts) in modules() {
        let mut finder = PathFinder::default();
        for text in texts {
            finder.visit_file(&syn::parse_file(&text).unwrap());
        }
        for of in finder
            .0
            .iter()
            .filter_map(|path| from_the_top(path, &module))
        {
            imports.push(Import {
                by: module.clone(),
                of,
            });
        }
    }
    assert!(imports.len() > 1000);
    imports
}

/// The row of each folder in the table of layers.
fn layers() -> BTreeMap<String, usize> {
    let page =
        std::fs::read_to_string(Path::new(ROOT).join("docs/internals/architecture.md")).unwrap();
    let folder = Regex::new(r"`(\w+)/`").unwrap();
    let first_cells = page
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    let mut layers = BTreeMap::new();
    for (row, cell) in first_cells.enumerate() {
        for found in folder.captures_iter(cell) {
            layers.insert(found[1].to_owned(), row);
        }
    }
    layers
}

#[test]
fn a_folder_imports_only_from_the_rows_below_it() {
    let layers = layers();
    for Import { by, of } in imports() {
        let described = format!("{} imports {}", by.join("::"), of.join("::"));
        let [Some(own_row), Some(other_row)] = [&by[0], &of[0]].map(|name| layers.get(name)) else {
            panic!("{described}, and docs/internals/architecture.md does not list both");
        };
        assert!(by[0] == of[0] || own_row < other_row, "{described}");
        let is_impure = IMPURE.iter().any(|name| of.join("::").starts_with(name));
        assert!(
            !(PURE.contains(&by[0].as_str()) && is_impure),
            "{described}"
        );
    }
}

/// Which files and folders import which, among those that lie side by side.
fn imports_between_siblings() -> BTreeMap<String, BTreeSet<String>> {
    let modules = modules();
    let mut graph: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for Import { by, of } in imports() {
        let shared = by
            .iter()
            .zip(&of)
            .take_while(|(own, other)| own == other)
            .count();
        if shared == by.len() {
            // A folder's `mod.rs` offers what is inside it.
            continue;
        }
        let sibling = &of[..of.len().min(shared + 1)];
        assert!(
            sibling.len() > shared && modules.contains_key(sibling),
            "{} imports {} through a mod.rs above it",
            by.join("::"),
            of.join("::")
        );
        graph
            .entry(by[..=shared].join("::"))
            .or_default()
            .insert(sibling.join("::"));
    }
    graph
}

#[test]
fn no_imports_form_a_circle() {
    let mut graph = imports_between_siblings();
    // A module that imports none of those that are left is in no circle.
    loop {
        let left: BTreeSet<String> = graph.keys().cloned().collect();
        graph.retain(|_, imported| !imported.is_disjoint(&left));
        if graph.len() == left.len() {
            break;
        }
    }
    assert!(
        graph.is_empty(),
        "these are in a circle, or import one: {graph:#?}"
    );
}
