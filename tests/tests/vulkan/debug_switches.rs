//! `TUFF_DEBUG` shows each pass, and its switches change the code. That they keep results is for `generated/`.

use crate::common::*;

/// Something for every pass to do.
const SHADER: &str = "layout(local_size_x = 8) in;
    layout(binding = 0) readonly buffer Source { uint count; uint source[]; };
    layout(binding = 1) buffer Target { uint whole[20]; uint target[]; };
    uint shuffle(uint x) { uint a[9]; a[x % 9] = x; a[x % 7] = 1; return a[count]; }
    uint pick(uint a[20], uint x) { return a[x]; }
    void main() {
        uint i = gl_GlobalInvocationID.x, x = source[i * i] * 1 + source[i * i + 1], sums[14];
        for (int k = 0; k < 14; k++) sums[k] = x * (x + k);
        for (uint k = 0; k < x; k++) for (int j = 0; j < 14; j++) sums[j] += (sums[13 - j] >> 1) + count * count;
        if (count == 3) { if (count == 3) x++; }
        uint unused = x * 77;
        target[i] = shuffle(x) + shuffle(sums[3] ^ sums[10]) + pick(whole, x) + (sums[0] ^ sums[1] ^ sums[2] ^ sums[4] ^ sums[5] ^ sums[6]);
    }";

/// What `tuff disasm` writes to its output and to its log.
fn disassemble(switches: &str, arguments: &[&str]) -> [String; 2] {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytemuck::cast_slice(&Stage::Compute.glsl(SHADER).words)).unwrap();
    let mut command = Driver::tuff().command(tuff_program());
    let output =
        command.arg("disasm").args(arguments).arg(file.path()).env("TUFF_DEBUG", switches).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap())
}

#[test]
fn the_code_is_printed_after_each_pass() {
    let [_, log] = disassemble("print,verify", &[]);
    let passes = "translate const-loads mem2reg trivial-params dce gvn-licm simplify-cfg unroll place-arrays load-merge vectorise";
    passes.split(' ').for_each(|pass| assert!(log.contains(&format!("; after {pass}\n")), "{pass}"));
}

#[test]
fn each_switch_of_the_compiler_changes_the_code() {
    let [plain, _] = disassemble("", &[]);
    for pass in
        "fold gvn licm dce simplify-cfg unroll copy-prop array-overlay const-loads load-merge".split(' ')
    {
        assert!(disassemble(&format!("no-{pass}"), &[])[0] != plain, "no-{pass}");
    }
}

#[test]
fn each_switch_of_the_translator_changes_the_machine_code() {
    let [plain, _] = disassemble("", &["--host"]);
    for switch in ["no-schedule", "spill", "general-memory"] {
        assert!(disassemble(switch, &["--host"])[0] != plain, "{switch}");
    }
}

#[test]
fn an_unknown_switch_is_named_beside_the_known_ones() {
    let [_, log] = disassemble("no-magic", &[]);
    assert!(log.contains("no-magic") && log.contains("no-gvn"), "{log}");
}
