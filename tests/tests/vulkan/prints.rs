//! `debugPrintfEXT`.

use crate::common::*;

fn printed(groups: u32, body: &str) -> Vec<Vec<String>> {
    let child = Child::new(|| {
        let source = format!(
            "layout(local_size_x = 10) in; void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        );
        Gpu::open()
            .compute(&Stage::Compute.modern_glsl(&["EXT_debug_printf"], &source), &[])
            .run([groups, 1, 1]);
        Vec::new()
    });
    let lines = |output: &ChildOutput| {
        output.stderr.lines().map(|line| line.split_once("shader ").unwrap().1.to_owned()).collect()
    };
    on_both_hosts(&child, &[("TUFF_THREADS", "3")]).iter().map(lines).collect()
}

#[test]
fn prints_come_by_themselves_and_in_order() {
    for lines in
        printed(30, r#"if (i % 7 == 0) debugPrintfEXT("%03u: %d %1.1v2f", i, -int(i), vec2(i, 0.5));"#)
    {
        assert_eq!(
            lines,
            (0..300).step_by(7).map(|i: i32| format!("{i:03}: {} {i}.0, 0.5", -i)).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_submissions_prints_are_bounded() {
    for lines in printed(500, r#"debugPrintfEXT("%u", i);"#) {
        assert_eq!((lines.len(), &lines[4096][..15]), (4097, "904 more prints"));
    }
}
