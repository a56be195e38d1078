//! Lists the Lua files under `src/store`, for `assembly.rs` to join into scripts.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const REQUIRE: &str = "require('";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/store");
    let mut names = Vec::new();
    list(Path::new("src/store"), "", &mut names)?;
    names.sort();
    let rows: String = names.iter().map(|name| row(name, &names)).collect::<io::Result<_>>()?;
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("lua_files.rs"), format!("&[\n{rows}]\n"))
}

fn list(folder: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            list(&entry.path(), &format!("{path}/"), names)?;
        } else if let Some(name) = path.strip_suffix(".lua") {
            names.push(name.to_owned());
        }
    }
    Ok(())
}

/// The Rust for one `LuaFile`.
fn row(name: &str, names: &[String]) -> io::Result<String> {
    let source = fs::read_to_string(format!("src/store/{name}.lua"))?;
    let (mut code, mut requires) = (String::new(), Vec::new());
    for line in source.lines().map(str::trim_start) {
        let mut rest = if line.starts_with("--") { "" } else { line };
        while let Some((before, call)) = rest.split_once(REQUIRE) {
            let required;
            (required, rest) = call.split_once('\'').unwrap_or_default();
            let number = names.iter().position(|known| known == required).ok_or_else(|| {
                io::Error::other(format!(
                    "{name}.lua requires {required}.lua, which does not exist"
                ))
            })?;
            code += &format!("{before}require({number}");
            requires.push(number);
        }
        code.extend([rest, "\n"]);
    }
    let lines = source.lines().count();
    Ok(format!(
        "LuaFile {{ name: {name:?}, code: {code:?}, lines: {lines}, requires: &{requires:?} }},\n"
    ))
}
