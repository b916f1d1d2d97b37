//! Imports point one way, as docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A module may use only those before it.
const LAYERS: &str =
    "lazy pool limits stage machine json halt cancel budget spill schema index finding rules pending options report
                      pipeline validator across rewrite journal private internals";

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().into()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The code of a file, or of a folder's files, without comments and unit tests.
fn code(path: &Path) -> String {
    if path.is_dir() {
        return entries(path).iter().map(|path| code(path)).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|&line| line != "#[cfg(test)]");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The name after each `prefix`, or the first name of each item in the braces after it.
fn named_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let name = |text: &str| text.trim_start().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect();
    let names = |rest: &str| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').map(name).collect(),
        None => vec![name(rest)],
    };
    code.split(prefix).skip(1).flat_map(names).filter(|name: &String| !name.is_empty()).collect()
}

/// Each module of a folder, with those of the folder that it uses through `prefix`, directly or as `root` exports them.
fn imports(folder: &str, root: &str, prefix: &str) -> BTreeMap<String, BTreeSet<String>> {
    let paths: Vec<_> = entries(&source(folder)).into_iter().filter(|path| stem(path) != root).collect();
    let (modules, exports): (Vec<_>, _) =
        (paths.iter().map(|path| stem(path)).collect(), code(&source(&format!("{folder}/{root}.rs"))));
    let home = |name: String| {
        let is_home =
            |module: &&String| **module == name || named_after(&format!("use {module}::"), &exports).contains(&name);
        modules.iter().find(is_home).cloned()
    };
    let used = |path: &PathBuf| {
        named_after(prefix, &code(path)).into_iter().filter_map(home).filter(|it| *it != stem(path)).collect()
    };
    paths.iter().map(|path| (stem(path), used(path))).collect()
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let rank = |module: &str| LAYERS.split_whitespace().position(|layer| layer == module).expect(module);
    let imports = imports(".", "lib", "crate::");
    assert!(imports["pipeline"].contains("rules") && imports["rules"].contains("index"));
    for (module, used) in imports {
        let above: Vec<_> = used.iter().filter(|used| rank(used) > rank(&module)).collect();
        assert!(above.is_empty(), "{module} uses {above:?}");
    }
}

#[test]
fn the_files_of_the_rules_form_no_circle() {
    let mut left = imports("rules", "mod", "super::");
    assert!(left["graph"].contains("check"));
    while let Some(lowest) = left.iter().find(|(_, used)| used.iter().all(|it| !left.contains_key(it))) {
        left.remove(&lowest.0.clone());
    }
    assert!(left.is_empty(), "{left:?}");
}

/// `Lazy` takes no lock, so that a child of `fork` can check.
#[test]
fn no_static_is_made_under_a_lock() {
    let code = code(&source(""));
    let is_locked = |line: &&str| line.contains("LazyLock") || line.contains("static ") && line.contains("OnceLock");
    assert_eq!(code.lines().find(is_locked), None);
}
