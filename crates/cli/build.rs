//! Lists the files of `charts/paddock`, so that `paddock migrate` can install it from any folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const CHART: &str = "../../charts/paddock";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={CHART}");
    let mut entries = Vec::new();
    for file in files(Path::new(CHART))? {
        let name = file.strip_prefix(CHART)?.to_string_lossy().replace('\\', "/");
        entries.push(format!(
            "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{CHART}/\", {name:?})))"
        ));
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("chart.rs"), format!("&[{}]", entries.join(",\n")))?)
}

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    Ok(found)
}
