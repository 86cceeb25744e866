//! Runs `filetests/PASS/*`: an input for that pass, with `filecheck` directives on what it must leave.
//!
//! An `.isa` file goes through the one pass. A `.comp` file is GLSL, and is compiled as far as the pass.

use std::fs;
use std::path::Path;

use tuff_compiler::Marks;
use tuff_isa::cfg::Cfg;
use tuff_isa::{Function, passes, verify};

use super::*;

fn run_alone(pass: &str, text: &str) -> String {
    let mut function: Function = text.parse().unwrap();
    verify::draft(&function).unwrap();
    let cfg = Cfg::new(&function);
    match pass {
        "mem2reg" => passes::mem2reg(&mut function, &cfg),
        "trivial-params" => _ = passes::trivial_params(&mut function, &cfg),
        "dce" => passes::dce(&mut function),
        "gvn-licm" => _ = passes::gvn_licm(&mut function, &cfg),
        "simplify-cfg" => _ = passes::simplify_cfg(&mut function),
        "unroll" => function = passes::unroll(&function).unwrap_or(function),
        "pair" => function = passes::pair(&function).unwrap_or(function),
        _ => panic!("no pass {pass} takes ISA"),
    }
    verify::draft(&function).unwrap();
    function.to_string()
}

fn compile_up_to(pass: &str, text: &str) -> String {
    let (words, mut listing) = (words(Stage::Compute, text), None);
    let request = Request {
        words: &words,
        stage: Stage::Compute,
        entry: "main",
        specialization: &[],
        is_view_device_index: false,
        layout: &layout,
    };
    let mut observe =
        |name: &str, shader: &Shader| _ = (name == pass).then(|| listing = Some(shader.to_string()));
    tuff_compiler::compile_observed(&request, Marks::None, &mut observe).unwrap();
    listing.unwrap_or_else(|| panic!("{pass} did not run"))
}

fn check(pass: &str, path: &Path) -> Result<(), String> {
    let text = fs::read_to_string(path).unwrap();
    let is_isa = path.extension().is_some_and(|extension| extension == "isa");
    let listing = if is_isa { run_alone(pass, &text) } else { compile_up_to(pass, &text) };
    let checker =
        filecheck::CheckerBuilder::new().text("regex: V=%\\d+").unwrap().text(&text).unwrap().finish();
    assert!(text.contains("check:"), "{path:?} checks nothing");
    let (holds, explanation) = checker.explain(&listing, filecheck::NO_VARIABLES).unwrap();
    if holds { Ok(()) } else { Err(format!("{path:?}:\n{explanation}")) }
}

#[test]
fn each_pass_leaves_what_its_files_say() {
    let entries =
        |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let (folders, mut failures) =
        (entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests")), Vec::new());
    for folder in &folders {
        let pass = folder.file_name().unwrap().to_str().unwrap();
        failures.extend(entries(folder).iter().filter_map(|path| check(pass, path).err()));
    }
    assert!(!folders.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}
