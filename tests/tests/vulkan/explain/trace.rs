//! One invocation, line by line.

use super::*;

/// Each step as its line and what it set, such as `3 sum=[1]`.
fn steps(trace: &Value) -> Vec<String> {
    let step = |step: &Value| {
        let values = step["values"].as_array().unwrap().iter().filter(|value| value["kind"] != "input");
        let values: String =
            values.map(|it| format!(" {}={}", it["name"].as_str().unwrap(), it["value"])).collect();
        format!("{}{values}", step["line"])
    };
    trace["steps"].as_array().unwrap().iter().map(step).collect()
}

fn values_of(trace: &Value, name: &str) -> Value {
    let values =
        trace["steps"].as_array().unwrap().iter().flat_map(|step| step["values"].as_array().unwrap());
    values.filter(|value| value["name"] == name).map(|value| value["value"].clone()).collect()
}

/// Neighbouring lanes take other branches, and leave the loop at other times.
const COLLATZ: &str = "layout(local_size_x = 16) in; layout(binding = 0) buffer Data { uint data[]; };
uint next(uint n) {
    if (n % 2 == 0)
        return n / 2;
    return 3 * n + 1;
}
void main() {
    uint value = gl_GlobalInvocationID.x + 1, turns = 0;
    while (value != 1) {
        value = next(value);
        turns++;
    }
    data[gl_GlobalInvocationID.x] = turns;
}";

fn collatz(gpu: &Gpu, shader: &Shader) -> Vec<u8> {
    let buffer = gpu.buffer(&[0u32; 32]);
    gpu.compute(shader, &[Binding::Storage(buffer)]).run([2, 1, 1]);
    buffer.read()
}

#[test]
fn a_divergent_loop_is_traced_through_its_calls() {
    let Some(application) = Application::new(|gpu| collatz(gpu, &Stage::Compute.modern_glsl(&[], COLLATZ)))
    else {
        return;
    };
    let trace = &application.json("--dispatch 1 --invocation 19")["trace"];
    assert_eq!(values_of(trace, "value"), json!([[20], [10], [5], [16], [8], [4], [2], [1]]));
    assert_eq!(values_of(trace, "turns"), json!([[0], [1], [2], [3], [4], [5], [6], [7]]));
    let lines = each(&trace["steps"], "/line");
    let returns: Vec<_> =
        lines.as_array().unwrap().iter().filter(|line| **line == 4 || **line == 5).collect();
    assert_eq!(json!(returns), json!([4, 4, 5, 4, 4, 4, 4]));
    let conditions = trace["steps"].as_array().unwrap().iter().filter(|step| step["line"] == 3);
    let evens: Value = conditions
        .map(|step| step["values"].as_array().unwrap().last().unwrap()["value"][0].clone())
        .collect();
    assert_eq!(evens, json!([true, true, false, true, true, true, true]));
    let odd = trace["steps"].as_array().unwrap().iter().find(|step| step["line"] == 5).unwrap();
    assert_eq!(odd["callers"][0]["line"], 10);
    assert!(steps(trace).last().unwrap().ends_with("data[19]=[7]"), "{:#?}", steps(trace));
    assert_eq!(application.file("result"), application.own_result());

    // 27 takes 111 turns.
    let cut = &application.json("--dispatch 1 --invocation 26 --steps 20")["trace"];
    assert!(steps(cut).len() == 20 && cut["left_out"].as_u64() > Some(111), "{cut}");
    assert!(
        application
            .text("--dispatch 1 --invocation 26 --steps 20")
            .contains("The trace is cut after 20 steps")
    );
    application
        .assert_refuses("explain --dispatch 1 --invocation 32", &["no invocation (32, 0, 0)", "32x1x1"]);
    application.assert_refuses("explain --dispatch 2", &["no dispatch 2", "dispatch 1, 32x1x1"]);
}

#[test]
fn debug_info_gives_lines_and_names_too() {
    let source = format!("#version 450\n{COLLATZ}");
    let Some(application) =
        Application::new(|gpu| collatz(gpu, &Stage::Compute.glsl_with_debug_info(&source)))
    else {
        return;
    };
    let trace = &application.json("--dispatch 1 --invocation 3")["trace"];
    assert_eq!(values_of(trace, "value"), json!([[4], [2], [1]]));
    assert!(application.text("--dispatch 1 --invocation 3").contains("source:11  value = next(value);"));
}

#[test]
fn without_debug_information_instructions_and_ids_are_shown() {
    let source = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %1 "main" %2
        OpExecutionMode %1 LocalSize 8 1 1
        OpDecorate %2 BuiltIn LocalInvocationIndex
        %3 = OpTypeVoid
        %4 = OpTypeFunction %3
        %5 = OpTypeInt 32 0
        %6 = OpTypePointer Input %5
        %2 = OpVariable %6 Input
        %1 = OpFunction %3 None %4
        %7 = OpLabel
        %8 = OpLoad %5 %2
        %9 = OpIMul %5 %8 %8
        OpReturn
        OpFunctionEnd"#;
    let run = |gpu: &Gpu| {
        gpu.compute(&Stage::Compute.assembly(source), &[]).run([1; 3]);
        Vec::new()
    };
    let Some(application) = Application::new(run) else { return };
    let text = application.text("--dispatch 1 --invocation 5");
    assert!(
        text.contains("OpIMul") && text.contains("%9 = 25") && text.contains("glslangValidator -g"),
        "{text}"
    );
}

#[test]
fn a_fragments_traced_output_has_the_pixels_bits() {
    let Some(application) = Application::new(|gpu| {
        let vertex = "layout(location = 0) out vec2 uv;
            void main() {
                uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
                gl_Position = vec4(uv * 2 - 1, 0.25 * gl_InstanceIndex, 1);
            }";
        let fragment = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
            layout(binding = 0) uniform sampler2D picture;
            void main() {
                vec4 texel = texture(picture, uv); // </script><b>
                float slope = dFdx(uv.x), sum = 0;
                for (int i = 0; i < int(gl_FragCoord.x) % 5; i++)
                    sum += sin(uv.y * i) * uv.x + slope;
                color = texel * pow(sum, 1.3) + uv.x * uv.y + 0.1 / sqrt(uv.y);
            }";
        let shaders = [Stage::Vertex.modern_glsl(&[], vertex), Stage::Fragment.modern_glsl(&[], fragment)];
        let texture =
            gpu.image_with(ImageDesc::new(RGBA32F, 2, 2), &[RED, [0.25, 0.5, 0.75, 1.0], BLUE, WHITE]);
        let bindings = [Binding::Texture(
            texture.view(),
            gpu.sampler(Filter::NEAREST, SamplerAddressMode::REPEAT, |it| it),
        )];
        let graphics = Graphics { bindings: &bindings, ..Graphics::new(&shaders) };
        bytes_of(gpu.canvas(SIDE, SIDE).draw(&graphics, |cmd| cmd.draw_instanced(0..3, 0..2)), 103, 21)
    }) else {
        return;
    };
    let trace = &application.json("--pixel 103,21 --fragment last")["trace"];
    assert_eq!((&trace["fragment"], &trace["outputs"][0]["name"]), (&json!(2), &json!("color")));
    assert_eq!(
        bytemuck::cast_slice::<f32, u8>(&floats(&trace["outputs"][0]["value"])),
        application.own_result()
    );
    assert_eq!(floats(&values_of(trace, "uv")[0]), [centre(103), centre(21)]);
    assert_eq!(values_of(trace, "texel"), json!([[0.25, 0.5, 0.75, 1.0]]));
    assert_eq!(values_of(trace, "slope"), json!([[1.0 / 128.0]]));
    assert_eq!(values_of(trace, "i"), json!([[0], [1], [2], [3]]));
    let read = trace["steps"].as_array().unwrap().iter().flat_map(|step| step["values"].as_array().unwrap());
    assert!(
        read.clone()
            .any(|value| value["kind"] == "texture" && value["value"] == json!([0.25, 0.5, 0.75, 1.0])),
        "{trace}"
    );

    let vertex = &application.json("--vertex 2 --instance 1")["trace"];
    assert_eq!(values_of(vertex, "gl_Position"), json!([[-1.0, 3.0, 0.25, 1.0]]));
    application.assert_refuses("explain --vertex 3", &["shades no vertex 3"]);
    application.assert_refuses("explain --vertex 0 --draw 2", &["no draw 2", "1 draw"]);

    application.text("--pixel 103,21 --html page.html");
    let page = String::from_utf8(application.file("page.html")).unwrap();
    assert!(page.contains("texture(picture, uv)") && !page.contains("</script><b>"));
}
