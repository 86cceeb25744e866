//! The `tuff` command, run from a tree of its own with a stand-in for the library.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

const LIBRARY: &str = "the library";

struct Tree(TempDir);

impl Tree {
    /// `bin/tuff`, and the library in the given folder.
    fn new(library_folder: &str) -> Self {
        let tree = Self(TempDir::with_prefix_in("a tree ", env!("CARGO_TARGET_TMPDIR")).unwrap());
        for folder in ["bin", "home", "tmp", library_folder] {
            fs::create_dir_all(tree.path(folder)).unwrap();
        }
        // A link, because a copy that another test's child still holds open cannot be executed.
        fs::hard_link(env!("CARGO_BIN_EXE_tuff"), tree.path("bin/tuff")).unwrap();
        fs::write(tree.path(library_folder).join("libvulkan_tuff.so"), LIBRARY).unwrap();
        tree
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn tuff(&self, arguments: &[&str]) -> Output {
        Command::new(self.path("bin/tuff"))
            .args(arguments)
            .current_dir(self.0.path())
            .env("HOME", self.path("home"))
            .env("XDG_RUNTIME_DIR", self.path("home/no such folder"))
            .env("TMPDIR", self.path("tmp"))
            .env_remove("XDG_DATA_HOME")
            .output()
            .unwrap()
    }

    fn succeed(&self, arguments: &[&str]) -> String {
        let output = self.tuff(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn fail(&self, arguments: &[&str], status: i32, cause: &str) {
        let output = self.tuff(arguments);
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

fn library_named_by(manifest: &Path) -> PathBuf {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(manifest).unwrap()).unwrap();
    let library = PathBuf::from(manifest["ICD"]["library_path"].as_str().unwrap());
    assert_eq!(fs::read_to_string(&library).unwrap(), LIBRARY);
    library
}

#[test]
fn run_points_the_loader_at_the_library_and_installs_nothing() {
    for folder in ["bin", "lib"] {
        let tree = Tree::new(folder);
        let manifest = tree.succeed(&["run", "--", "printenv", "VK_DRIVER_FILES"]);
        let library = library_named_by(Path::new(manifest.trim_end()));
        assert_eq!(library.parent().unwrap(), tree.path(folder).canonicalize().unwrap());
        assert_eq!(fs::read_dir(tree.path("home")).unwrap().count(), 0);
    }
}

#[test]
fn run_passes_on_arguments_and_the_exit_status() {
    let tree = Tree::new("bin");
    assert_eq!(tree.succeed(&["run", "printf", "%s|", "--help", "a b"]), "--help|a b|");
    assert_eq!(tree.tuff(&["run", "--", "sh", "-c", "exit 42"]).status.code(), Some(42));
    assert_eq!(tree.tuff(&["run", "--", "sh", "-c", "kill -TERM $$"]).status.signal(), Some(15));
    tree.fail(&["run", "--", "./no-such-application"], 127, "no-such-application");
    tree.fail(&["run", "--", "./home"], 126, "./home");
}

#[test]
fn a_missing_library_is_named() {
    let tree = Tree::new("elsewhere");
    tree.fail(&["run", "--", "true"], 1, "libvulkan_tuff.so");
    tree.fail(&["install"], 1, "libvulkan_tuff.so");
}

#[test]
fn uninstall_removes_what_install_made_and_nothing_else() {
    for (place, data) in [(&[][..], "home/.local/share"), (&["--prefix", "my prefix"], "my prefix/share")] {
        let tree = Tree::new("bin");
        let command = |name| tree.succeed(&[&[name], place].concat());
        command("install");
        command("install");
        let manifest = tree.path(data).join("vulkan/icd.d/tuff_icd.json");
        assert_eq!(fs::metadata(&manifest).unwrap().permissions().mode() & 0o777, 0o644);
        fs::remove_file(tree.path("bin/libvulkan_tuff.so")).unwrap();
        let library = library_named_by(&manifest);
        let neighbour = manifest.with_file_name("other.json");
        fs::write(&neighbour, "{}").unwrap();

        assert!(command("uninstall").starts_with("Removed"));
        assert!(!manifest.exists() && !library.exists() && neighbour.exists());
        assert!(command("uninstall").starts_with("Nothing to remove"));
    }
}

#[test]
fn install_names_a_place_that_it_cannot_write() {
    let tree = Tree::new("bin");
    tree.fail(&["install", "--prefix", "bin/tuff"], 1, "cannot write");
    tree.fail(&["install", "--system", "--prefix", "x"], 2, "--prefix");
}

const SHADER: &str = "#version 450
layout(local_size_x = 8) in;
layout(set = 1, binding = 3) buffer Data { float values[]; };
void main() { values[gl_GlobalInvocationID.x] = sqrt(values[gl_GlobalInvocationID.x]); }
";

/// A tree with [`SHADER`] compiled to `comp.spv`, whose entry point is `roots`.
fn tree_with_shader() -> Tree {
    let tree = Tree::new("bin");
    fs::write(tree.path("shader.comp"), SHADER).unwrap();
    let mut glslang = Command::new("glslangValidator");
    glslang
        .args(["-V", "-e", "roots", "--source-entrypoint", "main", "shader.comp"])
        .current_dir(tree.path(""));
    let output = glslang.output().expect("glslangValidator starts; `make test` installs it");
    assert!(output.status.success(), "{output:?}");
    tree
}

#[test]
fn disasm_prints_the_isa_from_either_byte_order() {
    let tree = tree_with_shader();
    let isa = tree.succeed(&["disasm", "comp.spv"]);
    assert!(isa.contains("roots") && isa.contains("sqrt"), "{isa}");
    let mut bytes = fs::read(tree.path("comp.spv")).unwrap();
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    fs::write(tree.path("swapped.spv"), bytes).unwrap();
    assert_eq!(tree.succeed(&["disasm", "--entry", "roots", "swapped.spv"]), isa);
}

#[test]
fn disasm_prints_vector_machine_code() {
    let code = tree_with_shader().succeed(&["disasm", "--host", "comp.spv"]);
    assert!(code.contains(if cfg!(target_arch = "aarch64") { "fsqrt v" } else { "vsqrtps ymm" }), "{code}");
}

#[test]
fn disasm_prints_the_module_as_spirv_assembly() {
    let text = tree_with_shader().succeed(&["disasm", "--spirv", "comp.spv"]);
    assert!(text.contains("OpEntryPoint GLCompute") && text.contains("Sqrt"), "{text}");
}

#[test]
fn disasm_names_what_is_wrong_with_its_input() {
    let tree = tree_with_shader();
    let bytes = fs::read(tree.path("comp.spv")).unwrap();
    tree.fail(&["disasm", "absent.spv"], 1, "absent.spv");
    tree.fail(&["disasm", "--entry", "main", "comp.spv"], 1, "roots");
    for (contents, cause) in
        [(&bytes[..30], "whole number"), (&bytes[..24], "OpCapability"), (&bytes[4..], "magic")]
    {
        fs::write(tree.path("bad.spv"), contents).unwrap();
        tree.fail(&["disasm", "bad.spv"], 1, cause);
    }
}

#[test]
fn run_passes_a_conformance_version_on() {
    let tree = Tree::new("bin");
    let printed = tree.succeed(&[
        "run",
        "--conformance-version",
        "1.3.0.0",
        "--",
        "printenv",
        "TUFF_CONFORMANCE_VERSION",
    ]);
    assert_eq!(printed, "1.3.0.0\n");
    tree.fail(&["run", "--conformance-version", "1.3", "--", "true"], 2, "four numbers");
}

#[test]
fn run_sets_the_switches_of_clients_unless_the_user_has() {
    let tree = Tree::new("bin");
    let value =
        |options: &[&str], name| tree.tuff(&[&["run"], options, &["--", "printenv", name]].concat()).stdout;
    assert_eq!(value(&[], "GGML_VK_VISIBLE_DEVICES"), b"0\n");
    assert_eq!(value(&[], "MESA_LOADER_DRIVER_OVERRIDE"), b"");
    assert_eq!(value(&["--opengl"], "MESA_LOADER_DRIVER_OVERRIDE"), b"zink\n");
    assert_eq!(value(&[], "TUFF_HINTS"), b"1\n");
    assert_eq!(value(&["--conformance-version", "1.3.0.0"], "TUFF_HINTS"), b"");
    let own =
        ["run", "env", "GGML_VK_VISIBLE_DEVICES=3", "bin/tuff", "run", "printenv", "GGML_VK_VISIBLE_DEVICES"];
    assert_eq!(tree.succeed(&own), "3\n");
}

#[test]
fn every_command_has_an_example_and_completions() {
    let tree = Tree::new("bin");
    let (help, completions) = (tree.succeed(&["--help"]), tree.succeed(&["completions", "fish"]));
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"doctor"), "{help}");
    for command in commands {
        let own = tree.succeed(&[command, "--help"]);
        assert!(
            own.split_once("Example:")
                .is_some_and(|(_, example)| example.contains(&format!("tuff {command}"))),
            "{own}"
        );
        assert!(completions.contains(command));
    }
}
