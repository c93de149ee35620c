//! The decision is a straight line: no files of `labels` import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A file's module, such as `["record", "format"]`.
type Module = Vec<String>;

fn read_modules(folder: &Path, parent: &[String], sources: &mut BTreeMap<Module, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let mut module = parent.to_vec();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name != "mod" && name != "lib" {
            module.push(name.to_owned());
        }
        if path.is_dir() {
            read_modules(&path, &module, sources);
        } else {
            let text = std::fs::read_to_string(&path).unwrap();
            sources.insert(module, text.split("#[cfg(test)]").next().unwrap().to_owned());
        }
    }
}

/// Returns the files that `module` declares, or names by a path from `crate` or `super`.
fn imports(module: &Module, sources: &BTreeMap<Module, String>) -> BTreeSet<Module> {
    let is_child = |other: &&Module| other.len() == module.len() + 1 && other.starts_with(module);
    let mut found: BTreeSet<Module> = sources.keys().filter(is_child).cloned().collect();
    let parent = &module[..module.len().saturating_sub(1)];
    for (prefix, base) in [("crate::", &[][..]), ("super::", parent)] {
        let lines = sources[module].lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.collect::<Vec<_>>().join(" ").replace("(in crate::", "(");
        for rest in code.split(prefix).skip(1) {
            let paths = match rest.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').map(str::trim).collect(),
                None => vec![rest],
            };
            for path in paths.into_iter().filter(|path| !path.is_empty()) {
                let mut target = base.to_vec();
                for segment in path.split("::") {
                    let name = segment
                        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                        .next();
                    target.push(name.unwrap().to_owned());
                    if !sources.contains_key(&target) {
                        target.pop();
                        break;
                    }
                }
                found.insert(target);
            }
        }
    }
    found.remove(module);
    found
}

#[test]
fn no_files_of_labels_import_each_other_in_a_circle() {
    let mut sources = BTreeMap::new();
    read_modules(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/labels/src"),
        &[],
        &mut sources,
    );
    let mut left: BTreeMap<_, _> =
        sources.keys().map(|module| (module.clone(), imports(module, &sources))).collect();
    assert!(
        left[&vec!["diff".to_owned()]].contains(&vec!["record".to_owned()]),
        "no import was found"
    );

    // A file that imports none of those that are left is in no circle.
    loop {
        let names: BTreeSet<Module> = left.keys().cloned().collect();
        left.retain(|_, imported| !imported.is_disjoint(&names));
        if left.len() == names.len() {
            break;
        }
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:?}", left.keys());
}
