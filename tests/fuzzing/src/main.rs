//! `tuff-seeds FOLDER [FILE.spv...]` writes a corpus for each fuzz target, with these modules added.

use std::path::PathBuf;
use std::{env, fs, io};

use tuff_fuzzing::{ISA, PACKETS, SOCKET, SPIRV, STRUCTURES, shaders};

fn main() -> io::Result<()> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let folder = paths.next().ok_or_else(|| io::Error::other("usage: tuff-seeds FOLDER [FILE.spv...]"))?;
    let modules = paths.map(fs::read).collect::<io::Result<Vec<_>>>()?;
    let compiled = modules
        .iter()
        .filter_map(|module| shaders::compile(module))
        .map(|shader| shader.to_bytes())
        .collect();
    for (target, more) in [
        (SPIRV, modules),
        (ISA, compiled),
        (PACKETS, Vec::new()),
        (STRUCTURES, Vec::new()),
        (SOCKET, Vec::new()),
    ] {
        let folder = folder.join(target.name);
        fs::create_dir_all(&folder)?;
        for (index, seed) in (target.seeds)().iter().chain(&more).enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
