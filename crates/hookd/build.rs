//! Generates the hook API from `proto/`. protox does the parsing, so the build needs no protoc.

use std::path::Path;
use std::{env, fs};

const ROOT: &str = "../../proto";
const FILE: &str = "paddock/hook/v1/hook.proto";

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed={ROOT}");
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("hook.binpb");
    fs::write(&descriptors, protox::Compiler::new([ROOT])?.open_file(FILE)?.encode_file_descriptor_set())?;
    connectrpc_build::Config::new()
        .descriptor_set(descriptors)
        .files(&[FILE])
        .include_file("_connectrpc.rs")
        .emit_rerun_directives(false)
        .compile()
}
