//! Joins Lua files, and the files that they require, into scripts.
//!
//! Redis keeps every script in one Lua heap, and the larger that is, the slower all of them run. So
//! the many files that use the lifecycle, and would each carry most of it, share one script.

use std::sync::{Arc, LazyLock};

use sha1_smol::Sha1;

/// Each Lua file under `src/store`. A file's *number* is its index here.
static FILES: &[LuaFile] = include!(concat!(env!("OUT_DIR"), "/lua_files.rs"));

/// As `build.rs` writes it.
struct LuaFile {
    /// Its path, without the ending.
    name: &'static str,
    /// It has numbers for the names that it requires, and no comments for Redis to skip. Every line
    /// keeps its place.
    code: &'static str,
    lines: usize,
    requires: &'static [usize],
}

/// Scripts make up their keys' names, which Dragonfly allows only after this first line. To Redis
/// it is a comment.
const DRAGONFLY_FLAGS: &str = "--!df flags=allow-undeclared-keys\n";
const PRELUDE: &str = "transport/prelude";

pub(super) struct Assembled {
    pub source: String,
    pub digest: String,
}

impl Assembled {
    fn new(body: &str) -> Arc<Self> {
        let source = [DRAGONFLY_FLAGS, body].concat();
        Arc::new(Self { digest: Sha1::from(&source).digest().to_string(), source })
    }
}

/// A script that can run this file. It runs the file whose number is its last argument.
pub(super) fn assemble(main: usize) -> Arc<Assembled> {
    static SHARED: LazyLock<Arc<Assembled>> =
        LazyLock::new(|| join(&with_required((0..FILES.len()).filter(|it| uses_lifecycle(*it)))));
    if uses_lifecycle(main) { Arc::clone(&SHARED) } else { join(&with_required([main])) }
}

/// A script that is this file and no more.
pub(super) fn alone(file: usize) -> Arc<Assembled> {
    Assembled::new(FILES[file].code)
}

pub(super) fn number_of(name: &str) -> usize {
    let found = FILES.iter().position(|file| file.name == name);
    found.unwrap_or_else(|| panic!("there is no src/store/{name}.lua"))
}

fn uses_lifecycle(file: usize) -> bool {
    static LIFECYCLE: LazyLock<usize> = LazyLock::new(|| number_of("lifecycle/hooks"));
    with_required([file]).contains(&LIFECYCLE)
}

/// These files, and every file that they may come to require, in order.
fn with_required(files: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let (mut is_found, mut unread) = (vec![false; FILES.len()], Vec::from_iter(files));
    while let Some(file) = unread.pop() {
        if !std::mem::replace(&mut is_found[file], true) {
            unread.extend(FILES[file].requires);
        }
    }
    (0..FILES.len()).filter(|file| is_found[*file]).collect()
}

/// Every file becomes one branch of the prelude's `run_file`, so a file that a run of the script
/// never requires costs it nothing.
fn join(files: &[usize]) -> Arc<Assembled> {
    let mut joined = Joined { code: String::new(), lines: 1, starts: String::new() };
    joined.add(number_of(PRELUDE));
    joined.code += "function run_file(number) ";
    joined.add_branches(files);
    let Joined { code, starts, .. } = joined;
    Assembled::new(&format!(
        "{code}end\nfunction file_starts() return {{ {starts}}} end\nreturn run(table.remove(ARGV) + 0)\n"
    ))
}

struct Joined {
    code: String,
    /// The lines so far, with that of the flags.
    lines: usize,
    starts: String,
}

impl Joined {
    fn add(&mut self, file: usize) {
        let LuaFile { name, code, lines, .. } = FILES[file];
        self.starts += &format!("{{ {}, '{name}' }}, ", self.lines);
        self.code += code;
        self.lines += lines;
    }

    /// A binary search for the file.
    fn add_branches(&mut self, files: &[usize]) {
        let (lower, higher) = files.split_at(files.len() / 2);
        if lower.is_empty() {
            return self.add(higher[0]);
        }
        self.code += &format!("if number < {} then ", higher[0]);
        self.add_branches(lower);
        self.code += "else ";
        self.add_branches(higher);
        self.code += "end ";
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script_of(name: &str) -> Arc<Assembled> {
        assemble(number_of(name))
    }

    #[test]
    fn every_file_is_in_its_script() {
        for (number, file) in FILES.iter().enumerate() {
            assert!(assemble(number).source.contains(file.code), "{}", file.name);
        }
    }

    #[test]
    fn the_lifecycle_is_loaded_once_and_plain_jobs_do_without_it() {
        for name in ["queue/settle", "lifecycle/read_cancels", "admin/page"] {
            assert_eq!(script_of(name).digest, script_of("queue/enqueue").digest);
        }
        let of_queues = ["queue/exchange", "queue/open", "queue/due", "queue/schedule"];
        for name in of_queues.into_iter().chain(["fleet/beat", "fleet/reap"]) {
            assert!(!uses_lifecycle(number_of(name)), "{name}");
        }
        assert_eq!(
            with_required([number_of("queue/due")]),
            ["queue/due", "shared/lists"].map(number_of)
        );
    }

    #[test]
    fn each_file_is_listed_with_the_lines_before_it() {
        let (script, name) = (&script_of("queue/due").source, "shared/lists");
        let is_last = |line: &str| line.starts_with("call_all = call_all");
        let source = include_str!("../shared/lists.lua");
        let in_file = source.lines().map(str::trim_start).position(is_last).unwrap();
        let before = script.lines().position(is_last).unwrap() - in_file;
        assert!(script.contains(&format!("{{ {before}, '{name}' }}")));
    }
}
