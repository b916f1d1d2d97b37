//! Imports point one way, as docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module may use only those before it.
const LAYERS: &str =
    "numbering pool limits stage machine json halt budget spill schema index finding rules options reader report
                      pipeline across rewrite show journal internals";

/// The names from a crate's root down to a module or an item.
type Names = Vec<String>;

/// The code of each of a crate's modules, without comments and unit tests.
fn modules(name: &str) -> BTreeMap<Names, String> {
    let (mut modules, crates) = (BTreeMap::new(), Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    let mut folders = vec![(crates.join(name).join("src"), Names::new())];
    while let Some((folder, parent)) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let mut module = parent.clone();
            module.extend((!["mod", "lib", "main"].contains(&stem)).then(|| stem.into()));
            if path.is_dir() {
                folders.push((path, module));
            } else if path.extension().is_some_and(|it| it == "rs") && stem != "tests" {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
                let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
                modules.insert(module, lines.join("\n"));
            }
        }
    }
    modules
}

/// Reads the path that starts `code`, whose braces make it several. Returns the rest of the code.
fn read_paths<'c>(code: &'c str, mut path: Names, paths: &mut Vec<Names>) -> &'c str {
    let mut rest = code.trim_start();
    if rest.starts_with('{') {
        while !rest.starts_with('}') {
            rest = read_paths(&rest[1..], path.clone(), paths);
            rest = &rest[rest.find([',', '}']).unwrap()..];
        }
        return &rest[1..];
    }
    let (name, rest) = rest.split_at(rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()));
    path.push(name.into());
    match rest.strip_prefix("::") {
        Some(rest) => return read_paths(rest, path, paths),
        None if !name.is_empty() => paths.push(path),
        None => {}
    }
    rest
}

/// The paths that a module imports or spells out, from the root of its crate.
fn paths(module: &Names, code: &str) -> Vec<Names> {
    let mut paths = Vec::new();
    let is_start = |&(at, _): &(usize, _)| !code[..at].ends_with(|it: char| it.is_alphanumeric() || "_:".contains(it));
    for (at, word) in ["crate::", "super::", "use "].iter().flat_map(|it| code.match_indices(it)).filter(is_start) {
        let is_statement = code[..at].rsplit('\n').next().is_some_and(|it| it.is_empty() || it.starts_with("pub"));
        match word {
            "use " if !is_statement => {}
            "use " => _ = read_paths(&code[at + word.len()..], module.clone(), &mut paths),
            _ => _ = read_paths(&code[at..], module.clone(), &mut paths),
        }
    }
    let from_root = |path: Names| {
        path.into_iter().fold(Names::new(), |mut names, name| {
            match &*name {
                "crate" => names.clear(),
                "super" => _ = names.pop(),
                "self" => {}
                _ => names.push(name),
            }
            names
        })
    };
    paths.into_iter().map(from_root).collect()
}

/// The module that defines what a path names, which its parents may re-export.
fn home(path: &[String], paths: &BTreeMap<Names, Vec<Names>>) -> Names {
    let length = (0..=path.len()).rfind(|&length| paths.contains_key(&path[..length])).unwrap();
    let module = &path[..length];
    let is_export = |it: &&Names| it.last() == path.get(length) && it.starts_with(module) && it.len() > length + 1;
    match paths[module].iter().find(|it| is_export(it) && paths.contains_key(&it[..=length])) {
        Some(export) => home(export, paths),
        None => module.to_vec(),
    }
}

/// For each folder of a crate, each of its files and subfolders with the others of that folder that it uses.
fn imports(name: &str) -> BTreeMap<Names, BTreeMap<String, BTreeSet<String>>> {
    let all: BTreeMap<_, _> =
        modules(name).iter().map(|(module, code)| (module.clone(), paths(module, code))).collect();
    let mut folders = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
    for (module, paths) in &all {
        for used in paths.iter().map(|path| home(path, &all)) {
            if let Some(depth) = module.iter().zip(&used).position(|(ours, theirs)| ours != theirs) {
                let folder = folders.entry(module[..depth].to_vec()).or_default();
                folder.entry(module[depth].clone()).or_default().insert(used[depth].clone());
            }
        }
    }
    folders
}

/// The modules that use themselves by way of others.
fn in_circles(imports: &BTreeMap<String, BTreeSet<String>>) -> Vec<&str> {
    let reaches_itself = |start: &&String| {
        let (mut due, mut seen) = (vec![*start], BTreeSet::new());
        while let Some(module) = due.pop() {
            due.extend(imports.get(module).into_iter().flatten().filter(|&used| seen.insert(used)));
        }
        seen.contains(start)
    };
    imports.keys().filter(reaches_itself).map(String::as_str).collect()
}

#[test]
fn imports_are_found_through_braces_parents_and_exports() {
    let imports = imports("ocpcheck");
    let uses = |folder: &[&str], module: &str, used: &str| {
        imports[&folder.iter().map(ToString::to_string).collect::<Names>()][module].contains(used)
    };
    assert!(uses(&[], "pipeline", "rules") && uses(&["rules"], "graph", "check"));
    assert!(uses(&["schema"], "templates", "walk") && uses(&["schema", "templates"], "learning", "steps"));
    let circle = [("a", "b"), ("b", "c"), ("c", "b")].map(|(module, used)| (module.into(), [used.into()].into()));
    assert_eq!(in_circles(&circle.into()), ["b", "c"]);
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let rank = |module: &str| LAYERS.split_whitespace().position(|layer| layer == module).expect(module);
    for (module, used) in &imports("ocpcheck")[&Names::new()] {
        let above: Vec<_> = used.iter().filter(|used| rank(used) > rank(module)).collect();
        assert!(above.is_empty(), "{module} uses {above:?}");
    }
}

#[test]
fn the_files_of_no_folder_form_a_circle() {
    let mut circles = Vec::new();
    for name in ["ocpcheck", "ocpcheck-files", "ocpcheck-cli", "ocpcheck-python"] {
        for (folder, imports) in imports(name) {
            let circle = in_circles(&imports);
            circles.extend((!circle.is_empty()).then(|| format!("{name}/{}: {}", folder.join("/"), circle.join(" "))));
        }
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn the_pipeline_knows_no_journal() {
    for (module, code) in modules("ocpcheck").iter().filter(|(module, _)| module.starts_with(&["pipeline".into()])) {
        assert!(!(module.join("/") + code).to_lowercase().contains("journal"), "{module:?}");
    }
}

/// A child of `fork` would wait for ever on a lock that another thread held at the fork. `once_cell::race` takes none.
#[test]
fn no_static_is_made_under_a_lock() {
    let code = modules("ocpcheck").into_values().collect::<Vec<_>>().join("\n");
    let is_locked = |line: &&str| line.contains("LazyLock") || line.contains("static ") && line.contains("OnceLock");
    assert_eq!(code.lines().find(is_locked), None);
}
