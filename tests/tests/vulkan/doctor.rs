//! `tuff doctor`.

use std::fs;

use crate::common::*;

/// Whether the doctor is content, and its report.
fn examine(variables: &[(&str, &str)]) -> (bool, String) {
    let mut command = Driver::tuff().command(tuff_program());
    command.arg("doctor").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("TUFF_SOCKET");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_sound_setup_passes_and_runs_its_shader() {
    let (server, daemon) = (Xvfb::start(), Daemon::start(&[], &[]));
    let (is_content, report) = examine(&[("DISPLAY", &server.display), daemon.variable()]);
    assert!(is_content && report.contains("square of 12 is 144"), "{report}");
    for check in ["library", "loader", "manifest", "display", "daemon"] {
        assert!(report.contains(&format!("ok    {check}")), "{report}");
    }
}

#[test]
fn each_thing_that_is_wrong_is_named_with_its_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let [absent, manifest] =
        ["absent", "tuff_icd.json"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&manifest, r#"{"ICD": {"library_path": "gone/libvulkan_tuff.so"}}"#).unwrap();
    for (variable, check, remedy) in [
        (("TUFF_SOCKET", &*absent), "daemon", "start `tuff daemon`"),
        (("WAYLAND_DISPLAY", &absent), "display", "unset WAYLAND_DISPLAY"),
        (("VK_DRIVER_FILES", &absent), "manifest", "unset it"),
        (("VK_DRIVER_FILES", &manifest), "manifest", "`tuff install` again"),
    ] {
        let (is_content, report) = examine(&[variable]);
        assert!(
            !is_content && report.contains(&format!("FAIL  {check}")) && report.contains(remedy),
            "{report}"
        );
    }
}
