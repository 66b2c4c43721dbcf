//! Rules that the source tree keeps: dependencies run one way, and imports name what they bring in.
//!
//! A test that finds no source tree, as when its binary was copied to another machine, checks nothing.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The crates from the lowest, with the facade as `pozzolan`. Each may use only those before it.
const LAYERS: &str = "specification commons gpu-sys backend-default backend-gpu client ir integer vector compiler \
                      runtime simulation inference multiparty training tables pozzolan server cli python stand-in tests";

/// A crate of the workspace.
struct Crate {
    name: String,
    /// Its folder, from the root of the tree.
    folder: PathBuf,
    /// The crates of ours that it uses outside its tests.
    uses: Vec<String>,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn crates() -> Vec<Crate> {
    if !root().join("Cargo.toml").is_file() {
        eprintln!("skipped: there is no source tree at {}", root().display());
        return Vec::new();
    }
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let name =
        |package: &serde_json::Value| package["name"].as_str().unwrap().replace("pozzolan-", "");
    let mut crates = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let manifest = Path::new(package["manifest_path"].as_str().unwrap());
        let manifest = manifest.strip_prefix(metadata["workspace_root"].as_str().unwrap()).unwrap();
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let ours = dependencies.filter(|used| used["path"].is_string() && used["kind"] != "dev");
        let folder = manifest.parent().unwrap().into();
        crates.push(Crate { name: name(package), folder, uses: ours.map(name).collect() });
    }
    crates
}

/// A path in an import or in other code, such as `crate::plan::Plan` or `super::*`.
struct Mention {
    file: String,
    /// The module that the path is written in, from the crate's root.
    module: Vec<String>,
    path: Vec<String>,
}

impl Mention {
    /// Returns the path from the crate's root, if it starts with `crate`, `super` or `self`.
    fn absolute(&self) -> Option<Vec<String>> {
        if !["crate", "super", "self"].contains(&self.path[0].as_str()) {
            return None;
        }
        let mut absolute = self.module.clone();
        for segment in &self.path {
            match segment.as_str() {
                "crate" => absolute.clear(),
                "super" => _ = absolute.pop(),
                "self" => {}
                _ => absolute.push(segment.clone()),
            }
        }
        Some(absolute)
    }

    fn describe(&self) -> String {
        format!("{}: {}", self.file, self.path.join("::"))
    }
}

/// The paths and the modules of one crate's code, without its tests and comments.
#[derive(Default)]
struct Source {
    mentions: Vec<Mention>,
    modules: BTreeSet<Vec<String>>,
}

impl Source {
    fn of(package: &Crate) -> Self {
        let folder = package.folder.join("src");
        let top = if root().join(&folder).join("lib.rs").is_file() { "lib.rs" } else { "main.rs" };
        let mut source = Self::default();
        source.read(&folder.join(top), &folder, &[]);
        source
    }

    /// Reads the file of a module, whose children are in `folder`.
    fn read(&mut self, file: &Path, folder: &Path, module: &[String]) {
        let tokens = fs::read_to_string(root().join(file)).unwrap().parse().unwrap();
        self.scan(tokens, &file.display().to_string(), folder, module);
    }

    fn scan(&mut self, tokens: TokenStream, file: &str, folder: &Path, module: &[String]) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            rest = match rest {
                [hash, TokenTree::Group(attribute), after @ ..]
                    if is(hash, "#") && attribute.to_string().replace(' ', "") == "[cfg(test)]" =>
                {
                    let end =
                        after.iter().position(|token| is(token, ";") || braced(token).is_some());
                    &after[end.map_or(after.len(), |end| end + 1)..]
                }
                [keyword, TokenTree::Ident(name), body, after @ ..] if is(keyword, "mod") => {
                    let child = [module, &[name.to_string()]].concat();
                    let folder = folder.join(name.to_string());
                    let own_file = folder.with_extension("rs");
                    match braced(body) {
                        Some(body) => self.scan(body, file, &folder, &child),
                        None if root().join(&own_file).is_file() => {
                            self.read(&own_file, &folder, &child)
                        }
                        None => self.read(&folder.join("mod.rs"), &folder, &child),
                    }
                    self.modules.insert(child);
                    after
                }
                [TokenTree::Ident(_), first, second, ..] if is(first, ":") && is(second, ":") => {
                    let mut paths = Vec::new();
                    let after = read_paths(rest, Vec::new(), &mut paths);
                    for path in paths {
                        self.mentions.push(Mention {
                            file: file.into(),
                            module: module.into(),
                            path,
                        });
                    }
                    after
                }
                [TokenTree::Group(group), after @ ..] => {
                    self.scan(group.stream(), file, folder, module);
                    after
                }
                _ => &rest[1..],
            };
        }
    }

    /// Returns the top-level module that a path from the root leads into. A name that the root or the prelude
    /// exports leads to the module that it comes from.
    fn home(&self, path: &[String]) -> Option<String> {
        let name = path.iter().find(|segment| !["prelude", "*"].contains(&segment.as_str()))?;
        if self.modules.contains(std::slice::from_ref(name)) {
            return Some(name.clone());
        }
        let is_export = |mention: &&Mention| {
            mention.module.iter().all(|module| module == "prelude")
                && mention.path.last() == Some(name)
        };
        let export = self.mentions.iter().find(is_export)?;
        let origin = export.absolute().unwrap_or_else(|| export.path.clone());
        self.modules.contains(&origin[..1]).then(|| origin[0].clone())
    }

    /// Returns the imports along a shortest cycle of top-level modules, if there is a cycle.
    fn cycle(&self) -> Option<Vec<String>> {
        let mut edges = BTreeMap::new();
        for mention in &self.mentions {
            if let Some(from) = mention.module.first().filter(|from| *from != "prelude")
                && let Some(to) = mention.absolute().and_then(|path| self.home(&path))
                && to != *from
            {
                edges.entry((from.clone(), to)).or_insert(mention);
            }
        }
        // A breadth-first search from every module at once, each walk with its start, its end and its steps.
        let mut walks = VecDeque::from_iter(edges.keys().map(|(from, _)| (from, from, Vec::new())));
        let mut seen = BTreeSet::new();
        while let Some((start, end, steps)) = walks.pop_front() {
            for ((from, to), mention) in edges.iter().filter(|((from, _), _)| from == end) {
                let steps =
                    [&steps[..], &[format!("{from} -> {to} ({})", mention.describe())]].concat();
                if to == start {
                    return Some(steps);
                }
                if seen.insert((start, to)) {
                    walks.push_back((start, to, steps));
                }
            }
        }
        None
    }

    /// Returns the globs outside preludes that import an enum, a module of this crate, or one of `crates`.
    fn globs(&self, crates: &[String]) -> Vec<&Mention> {
        let is_ours = |mention: &Mention| {
            let [first, ..] = &mention.path[..] else { return false };
            let child = [&mention.module[..], std::slice::from_ref(first)].concat();
            mention.absolute().is_some()
                || crates.contains(first)
                || first.starts_with(char::is_uppercase)
                || self.modules.contains(&child)
        };
        let is_glob = |mention: &Mention| mention.path.last().is_some_and(|last| last == "*");
        let is_in_prelude = |mention: &Mention| mention.module.iter().any(|name| name == "prelude");
        Vec::from_iter(
            self.mentions
                .iter()
                .filter(|path| is_glob(path) && is_ours(path) && !is_in_prelude(path)),
        )
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(sign) => text.chars().eq([sign.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

fn braced(token: &TokenTree) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    }
}

/// Reads one path, or a tree such as `a::{b, c::*}`, and returns the tokens after it.
fn read_paths<'a>(
    tokens: &'a [TokenTree],
    mut prefix: Vec<String>,
    paths: &mut Vec<Vec<String>>,
) -> &'a [TokenTree] {
    let [segment, after @ ..] = tokens else { return tokens };
    if let Some(branches) = braced(segment) {
        for branch in Vec::from_iter(branches).split(|token| is(token, ",")) {
            read_paths(branch, prefix.clone(), paths);
        }
        return after;
    }
    prefix.push(segment.to_string());
    match after {
        [first, second, rest @ ..] if is(first, ":") && is(second, ":") => {
            read_paths(rest, prefix, paths)
        }
        _ => {
            paths.push(prefix);
            after
        }
    }
}

#[test]
fn crates_depend_one_way() {
    let layer = |name: &str| {
        let found = LAYERS.split_whitespace().position(|layer| layer == name);
        found.unwrap_or_else(|| panic!("{name} has no place in LAYERS"))
    };
    let mut faults = Vec::new();
    for Crate { name, folder, uses } in crates() {
        let own_layer = layer(&name);
        for used in uses {
            let rule = match (name.as_str(), used.as_str()) {
                _ if layer(&used) >= own_layer => "a crate uses only those below it",
                ("vector", "integer") => "integer and vector do not know each other",
                (user, "gpu-sys") if user != "backend-gpu" => {
                    "only the GPU backend calls the driver"
                }
                (_, "backend-default") => continue,
                _ if used.starts_with("backend-") && folder.starts_with("frontends") => {
                    "a frontend names no backend but the default"
                }
                _ => continue,
            };
            faults.push(format!("{name} uses {used}, but {rule}"));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_modules_of_a_frontend_import_each_other_without_a_cycle() {
    let mut faults = Vec::new();
    for package in crates().iter().filter(|package| package.folder.starts_with("frontends")) {
        if let Some(steps) = Source::of(package).cycle() {
            faults.push(format!("{} has a cycle:\n  {}", package.name, steps.join("\n  ")));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// The crates below the frontends are left out, since macros make most of the names that they export.
#[test]
fn the_frontends_and_the_facade_import_our_code_by_name() {
    let crates = crates();
    let names = Vec::from_iter(crates.iter().map(|package| package.name.replace('-', "_")));
    let mut faults = Vec::new();
    for package in &crates {
        if package.folder.starts_with("frontends") || package.name == "pozzolan" {
            let source = Source::of(package);
            // A shell over the facade may use its prelude, as any user does.
            let globs = source
                .globs(&names)
                .into_iter()
                .filter(|glob| glob.path != ["pozzolan", "prelude", "*"]);
            faults.extend(globs.map(Mention::describe));
        }
    }
    assert!(faults.is_empty(), "these globs hide where names come from:\n{}", faults.join("\n"));
}

#[test]
fn cycles_and_globs_are_found_in_code_but_not_in_tests_or_comments() {
    let scan = |closing: &str| {
        let text = format!(
            "pub use a::A; pub mod prelude {{ pub use crate::a::*; }}
             mod a {{ use crate::{{b::B, c}}; use rayon::prelude::*; }}
             mod b {{ mod inner {{ fn f() {{ super::super::c::g::<u8>() }} }} }}
             mod c {{ {closing} }}"
        );
        let mut source = Source::default();
        source.scan(text.parse().unwrap(), "lib.rs", Path::new("src"), &[]);
        (source.cycle().map(|steps| steps.len()), source.globs(&["commons".into()]).len())
    };
    assert_eq!(scan("/// [`crate::a`]\n #[cfg(test)] mod tests { use crate::a::*; }"), (None, 0));
    assert_eq!(scan("fn f(_: Vec<crate::b::B>) {}"), (Some(2), 0));
    assert_eq!(scan("use crate::A;"), (Some(2), 0));
    assert_eq!(scan("use super::*; use Kind::*; use {commons::rlwe::*, std::io::*};"), (None, 3));
}
