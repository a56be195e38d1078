//! Joins a Lua file and the files that it requires into one script.

/// Each Lua file under `src/store`, by its path without the ending. `build.rs` lists them.
static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/lua_files.rs"));

/// Scripts make up their keys' names, which Dragonfly allows only after this first line. To Redis
/// it is a comment.
const DRAGONFLY_FLAGS: &str = "--!df flags=allow-undeclared-keys\n";
const PRELUDE: &str = "transport/prelude";

/// Every file becomes one branch of the prelude's `run_file`, so a file that a run of the script
/// never requires costs it nothing.
pub(super) fn assemble(main: &'static str) -> String {
    let mut script = DRAGONFLY_FLAGS.to_owned();
    let mut starts = String::new();
    for name in [PRELUDE].into_iter().chain(required_by(main)) {
        if name != PRELUDE {
            script += &format!("if name == '{name}' then ");
        }
        starts += &format!("{{ {}, '{name}' }}, ", script.matches('\n').count());
        script += source_of(name);
        script += if name == PRELUDE { "function run_file(name)\n" } else { "\nend\n" };
    }
    script
        + &format!("end\nfunction file_starts() return {{ {starts}}} end\nreturn run('{main}')\n")
}

/// `main`, and every file that it may come to require.
fn required_by(main: &'static str) -> Vec<&'static str> {
    let (mut names, mut read) = (vec![main], 0);
    while let Some(name) = names.get(read) {
        let calls = source_of(name).split("require('").skip(1);
        for required in calls.filter_map(|rest| rest.split('\'').next()) {
            if !names.contains(&required) {
                names.push(required);
            }
        }
        read += 1;
    }
    names
}

fn source_of(name: &str) -> &'static str {
    let found = FILES.iter().find(|(known, _)| *known == name);
    found.unwrap_or_else(|| panic!("there is no src/store/{name}.lua")).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_required_file_exists() {
        for (name, source) in FILES {
            assert!(assemble(name).contains(source), "{name}");
        }
    }

    #[test]
    fn a_script_carries_only_the_files_that_it_requires() {
        assert_eq!(required_by("queue/due"), ["queue/due", "shared/lists"]);
    }

    #[test]
    fn each_file_is_listed_with_the_lines_before_it() {
        let script = assemble("queue/due");
        let first_line = source_of("shared/lists").lines().next().unwrap();
        let before = script.lines().position(|line| line.ends_with(first_line)).unwrap();
        assert!(script.contains(&format!("{{ {before}, 'shared/lists' }}")));
    }
}
