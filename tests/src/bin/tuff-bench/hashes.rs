//! The hashes of a set of frames, which `tests/frame-hashes.txt` stores.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tuff_tests::scenes::{Scale, Scene};
use tuff_tests::{Driver, Gpu};
use xxhash_rust::xxh3::xxh3_64;

use crate::compare::verdict;
use crate::report::Entry;

/// Between them they use every stage.
const SCENES: [&str; 12] = [
    "layers", "msaa", "terrain", "sprites", "ground", "shadow", "deferred", "matmul", "blur", "bounce",
    "paths", "meshlets",
];

#[derive(clap::Args)]
pub struct Options {
    /// First require that each frame agrees with this driver's
    #[arg(long, value_name = "MANIFEST")]
    against: Option<PathBuf>,
    /// Write each frame's bytes to this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Only these frames
    #[arg(value_parser = SCENES)]
    scenes: Vec<String>,
}

/// Prints a line for each frame, and says whether all agreed.
pub fn run(options: &Options) -> bool {
    let references = options.against.as_deref().map(frames_of);
    let mut all_agree = true;
    for name in SCENES
        .into_iter()
        .filter(|name| options.scenes.is_empty() || options.scenes.iter().any(|each| each == name))
    {
        let (scene, gpu) = (Scene::named(name).expect("it is a scene"), Gpu::open());
        let workload = (scene.prepare)(&gpu, Scale::Small);
        workload.frame.run();
        let result = workload.result();
        println!("{:016x} {name}", xxh3_64(&result));
        options
            .save
            .iter()
            .for_each(|folder| fs::write(folder.join(name), &result).expect("the folder is writable"));
        if let Some(folder) = &references {
            let reference = fs::read(folder.path().join(name)).expect("the other driver drew it");
            let [ours, theirs] = [result, reference].map(|result| Entry { result, ..Entry::default() });
            let (agrees, note) = verdict(scene.agreement, &ours, &theirs).expect("both have a result");
            eprintln!("{name}: {note}");
            all_agree &= agrees;
        }
    }
    all_agree
}

fn frames_of(manifest: &Path) -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut command =
        Driver::with_manifest(manifest).command(env::current_exe().expect("the program has a path"));
    let output = command.args(["hashes", "--save"]).arg(folder.path()).output().expect("the program starts");
    assert!(output.status.success(), "{output:?}");
    folder
}
