//! Lists the Lua files under `src/store`, so that a script can require any of them by its path.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/store");
    let mut rows = Vec::new();
    list(Path::new("src/store"), "", &mut rows)?;
    rows.sort();
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("lua_files.rs"), format!("&[\n{}]\n", rows.concat()))
}

fn list(folder: &Path, prefix: &str, rows: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            list(&entry.path(), &format!("{path}/"), rows)?;
        } else if let Some(name) = path.strip_suffix(".lua") {
            let file = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/{path}")"#);
            rows.push(format!("({name:?}, include_str!({file})),\n"));
        }
    }
    Ok(())
}
