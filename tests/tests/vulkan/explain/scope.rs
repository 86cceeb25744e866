//! Ranges of submissions and labels, and the names of shaders.

use super::*;

/// Six submissions of one dispatch each. The fourth has a label and a race, and the fifth divides by zero.
fn simulate(gpu: &Gpu) -> Vec<u8> {
    let data = gpu.buffer(&[0u32; 64]);
    let kernel = |body: &str| {
        let source = format!(
            "layout(local_size_x = 64) in; layout(binding = 0) buffer Data {{ uint data[]; }};
            void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        );
        gpu.compute(&Stage::Compute.modern_glsl(&[], &source), &[Binding::Storage(data)])
    };
    let [add, race, divide] = ["data[i] += 1;", "data[0] = i;", "data[i] /= i;"].map(kernel);
    gpu.set_name(add.raw, c"add");
    (0..3).for_each(|_| add.run([1; 3]));
    gpu.run(|cmd| {
        cmd.bind(&race);
        cmd.region(c"outer", || cmd.region(c"gather", || cmd.dispatch([1; 3])));
    });
    [divide, add].iter().for_each(|pipeline| pipeline.run([1; 3]));
    Vec::new()
}

#[test]
fn the_list_shows_what_there_is_and_a_range_or_label_chooses() {
    let Some(application) = Application::new(simulate) else { return };
    let list = application.text("--list");
    assert!(
        list.contains("the same again up to submission 3") && list.contains("inside \"outer\" > \"gather\""),
        "{list}"
    );
    let listed =
        |options: &str| each(&application.json(&format!("--list {options}"))["events"], "/submission");
    assert_eq!(listed("--submissions 2-3"), json!([2, 3]));
    assert_eq!(listed("--submissions 5-"), json!([5, 6]));
    assert_eq!([listed("--label gather"), listed("--label outer")], [json!([4]), json!([4])]);
    // Two submissions ran before the range, at full speed.
    assert!(application.text("--submissions 3 --dispatch 1 --invocation 9").contains("data[9] = 3"));
    application
        .assert_refuses("explain --list --label gahter", &["no work ran", "\"gather\"", "6 submissions"]);
    application
        .assert_refuses("profile --submissions 7-9", &["no work ran in submissions 7-9", "6 submissions"]);
    application.assert_refuses("check --label nothing", &["no work ran", "\"outer\""]);
    application.assert_refuses("profile --submissions 3-2", &["3-2"]);
}

#[test]
fn profile_and_check_watch_only_what_is_chosen() {
    let Some(application) = Application::new(simulate) else { return };
    let read = |name: &str| serde_json::from_slice::<Value>(&application.file(name)).unwrap();
    let profiled = |options: &str| {
        assert_eq!(application.tuff(&format!("profile -o out {options}"), &[]).0, 0);
        let profile = read("out/profile.json");
        (profile["dispatches"].as_array().unwrap().len(), profile["shaders"].as_array().unwrap().len())
    };
    assert_eq!([profiled("--submissions 2-5"), profiled("--label gather")], [(4, 3), (1, 1)]);
    let checked = |options: &str| {
        application.tuff(&format!("check --json found.json {options}"), &[]);
        each(&read("found.json")["findings"], "/check")
    };
    assert_eq!(checked("--submissions 1-"), json!(["race", "nan"]));
    assert_eq!([checked("--label gather"), checked("--submissions 5-6")], [json!(["race"]), json!(["nan"])]);
    assert_eq!(checked("--submissions 1-3"), json!([]));
}

#[test]
fn a_shader_has_one_id_in_every_output() {
    let Some(application) = Application::new(simulate) else { return };
    let ids = each(&application.json("--list")["events"], "/shaders/0/id");
    let [add, race, divide] = [0, 3, 4].map(|index| ids[index].as_str().unwrap());
    assert!(ids[5] == add && add != race && add != divide && race != divide, "{ids}");
    let settings = [("TUFF_LOG", "debug"), ("TUFF_STATS", "stats.json"), ("TUFF_TRACE", "trace.json")];
    let log = application.tuff("run", &settings).2;
    let finding = application.tuff("check --only race", &[]).2;
    application.tuff("profile -o out", &[]);
    let files = ["stats.json", "trace.json", "out/profile.json", "out/report.html"];
    let texts = files.map(|name| String::from_utf8(application.file(name)).unwrap());
    for (text, name) in texts.iter().zip(files).chain([(&log, "the log"), (&finding, "the finding")]) {
        assert!(text.contains(race), "{name} lacks {race}");
    }
    let running = application.child.start(&[("TUFF_PERF_MAP", "1")]);
    let map = format!("/tmp/perf-{}.map", running.pid());
    running.finish();
    assert!(std::fs::read_to_string(&map).unwrap().contains(race));
    std::fs::remove_file(map).unwrap();
}
