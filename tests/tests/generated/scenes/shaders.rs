//! Random shaders for scenes. They have no race, and use no value that Vulkan leaves undefined for a whole warp.

use fastrand::Rng;

/// The fragment shaders of a scene.
pub const FRAGMENT_SHADERS: usize = 3;

const RESOURCES: &str = "layout(binding = 0) uniform Numbers { vec4 numbers[8]; float nan; };
layout(binding = 1) uniform sampler2D flat_texture;
layout(binding = 2) uniform samplerCube cube_texture;
";

/// Each changes the colour `c`. `X` stands for a random number, `V` for a vector and `K` for a small constant.
const ARITHMETIC: [&str; 16] = [
    "c = fract(c * K + V);",
    "c.rg = c.gr * X;",
    "c.b = sin(X * K);",
    "c = mix(c, V, X);",
    "c.a = sqrt(X - 0.3);",
    "c.g = clamp(X / X, 0, 1);",
    "c.r = max(X, exp2(X));",
    "c.rgb = normalize(V.rgb);",
    "c.g = atan(X, X) + log2(X) + cos(X);",
    "c.b = smoothstep(0.2, 0.9, X) + step(0.5, X) * sign(X);",
    "c = unpackUnorm4x8(packUnorm4x8(V));",
    "c.rg = unpackHalf2x16(packHalf2x16(V.ba));",
    "c = textureLod(flat_texture, V.xy * K, X * K);",
    "c += textureGrad(flat_texture, V.xy, V.xy * 0.1, V.zw * 0.2) - 0.5;",
    "c *= textureGather(flat_texture, V.xy, 1) + texelFetch(flat_texture, ivec2(gl_FragCoord.xy) & 7, 1);",
    "c = textureLod(cube_texture, V.xyz - 0.5, X);",
];
const DERIVATIVES: [&str; 6] = [
    "c.r = abs(dFdx(X)) * K;",
    "c.g = fwidthFine(X) + dFdyCoarse(X);",
    "c = texture(flat_texture, V.xy * K);",
    "c *= texture(flat_texture, V.zw, X);",
    "c = texture(cube_texture, V.xyz - 0.5);",
    "c.b = subgroupQuadSwapDiagonal(X);",
];
const SUBGROUP_OPERATIONS: [&str; 5] = [
    "c.g = subgroupAdd(X) / 8;",
    "c.r = subgroupMax(X);",
    "c.b = subgroupBallotBitCount(subgroupBallot(X < 0.6)) / 8.0;",
    "c.a = subgroupBroadcastFirst(X);",
    "c.r = subgroupExclusiveAdd(X) / 4 + float(gl_HelperInvocation);",
];

const DEMOTE: &str = "if (X < 0.2) demote;";
const SHORT_LOOP: &str = "for (int k = 0; k < int(fract(value.y) * 9); k++) c.r = fract(c.r * 1.3 + 0.1);";

struct Writer {
    rng: Rng,
    inputs: Vec<&'static str>,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    /// The text, one time in so many.
    fn sometimes(&mut self, chances: u32, text: &'static str) -> &'static str {
        if self.rng.u32(..chances) == 0 { text } else { "" }
    }

    fn vector(&mut self) -> String {
        match self.rng.u32(..24) {
            0 => "mix(value, vec4(nan), lessThan(value.yzwx, vec4(0.3)))".to_owned(),
            1..3 => format!("numbers[{}]", self.rng.u32(..8)),
            3 => "numbers[int(gl_FragCoord.x) & 7]".to_owned(),
            4..12 => "c".to_owned(),
            _ => self.inputs[self.rng.usize(..self.inputs.len())].to_owned(),
        }
    }

    fn fill(&mut self, template: &str) -> String {
        let (mut text, mut previous) = (String::new(), ' ');
        for letter in template.chars() {
            match letter {
                _ if previous.is_alphanumeric() || previous == '_' => text.push(letter),
                'X' => text += &format!("{}[{}]", self.vector(), self.rng.u32(..4)),
                'V' => text += &self.vector(),
                'K' => text += &format!("{:.1}", self.rng.f32() * 5.0),
                _ => text.push(letter),
            }
            previous = letter;
        }
        text + "\n"
    }

    /// Derivatives come only where `depth` is zero, which is in uniform control flow.
    fn statement(&mut self, depth: u32, kinds: [bool; 3]) -> String {
        let [has_derivatives, has_subgroups, demotes] = kinds;
        let template = match self.rng.u32(..12) {
            0 | 1 if has_derivatives && depth == 0 => self.pick(&DERIVATIVES),
            2 | 3 if has_subgroups => self.pick(&SUBGROUP_OPERATIONS),
            4 if demotes => DEMOTE,
            5..8 if depth < 2 => {
                let head =
                    self.pick(&["if (X < 0.5) {", "for (int k = 0; k < int(fract(value.x) * 6); k++) {"]);
                let (head, body) = (self.fill(head), self.statement(depth + 1, kinds));
                return format!("{head}{body}}}\n");
            }
            8 => SHORT_LOOP,
            _ => self.pick(&ARITHMETIC),
        };
        self.fill(template)
    }

    fn fragment(&mut self, qualifier: &str) -> String {
        let extensions =
            ["KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_ballot", "KHR_shader_subgroup_quad"];
        let extensions = extensions.map(|name| format!("#extension GL_{name} : require\n")).concat();
        self.inputs = vec!["value", "value", "other"];
        let rare = [
            "fract(gl_FragCoord * 0.13)",
            "vec4(gl_FrontFacing)",
            "vec4(gl_SampleMaskIn[0] / 15.0)",
            "vec4(gl_SampleID / 4.0)",
        ];
        for input in rare {
            self.inputs.extend((self.rng.u32(..6) == 0).then_some(input));
        }
        let kinds = [2, 2, 4].map(|chances| self.rng.u32(..chances) == 0);
        let mut body: Vec<String> = (0..self.rng.u32(..4)).map(|_| self.statement(0, kinds)).collect();
        // Each chosen kind is there at least once, so that every combination of kinds is common.
        let has_loop = self.rng.bool();
        let each = [&DERIVATIVES[..], &SUBGROUP_OPERATIONS, &[DEMOTE], &[SHORT_LOOP]];
        for (templates, _) in each.into_iter().zip(kinds.into_iter().chain([has_loop])).filter(|it| it.1) {
            let template = self.pick(templates);
            body.push(self.fill(template));
        }
        self.rng.shuffle(&mut body);
        let body = body.concat();
        let early = self.sometimes(8, "layout(early_fragment_tests) in;");
        let ends = [
            self.sometimes(3, "if (X < 0.15) discard;"),
            if early.is_empty() {
                self.sometimes(6, "gl_FragDepth = gl_FragCoord.z + (X - 0.5) * 0.1;")
            } else {
                ""
            },
            self.sometimes(10, "gl_SampleMask[0] = X < 0.5 ? 5 : 15;"),
            self.sometimes(8, "atomicAdd(counts[int(gl_FragCoord.y) & 3], X < 0.5 ? 1 : 3);"),
        ];
        let ends = self.fill(&ends.join("\n"));
        format!(
            "#version 460\n{extensions}#extension GL_EXT_demote_to_helper_invocation : require\n{RESOURCES}{early}
layout(binding = 3) buffer Counts {{ uint counts[4]; }};
layout(location = 0) in vec4 value;
layout(location = 1) {qualifier} in vec4 other;
layout(location = 0) out vec4 color;
void main() {{
vec4 c = value;
{body}{ends}color = c;
}}
"
        )
    }
}

pub fn vertex_name(seed: u64) -> String {
    format!("{seed}.vert")
}

pub fn fragment_name(seed: u64, index: usize) -> String {
    format!("{seed}-{index}.frag")
}

/// The names and texts of a scene's shaders.
pub fn sources(seed: u64) -> Vec<(String, String)> {
    let mut writer = Writer { rng: Rng::with_seed(!seed), inputs: Vec::new() };
    let clipping = writer.sometimes(5, "gl_ClipDistance[0] = data.w - 0.2;");
    let other = writer.pick(&[
        "data.wzyx",
        "textureLod(flat_texture, data.xy, data.z * 3)",
        "numbers[gl_VertexIndex & 7] * subgroupMin(data.x)",
    ]);
    let vertex = format!(
        "#version 460\n#extension GL_KHR_shader_subgroup_arithmetic : require\n{RESOURCES}
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 data;
layout(location = 0) out vec4 value;
layout(location = 1) out vec4 other;
void main() {{
gl_Position = position + vec4(0.05, 0.02, -0.01, 0) * gl_InstanceIndex;
gl_PointSize = 1 + data.x * 6;
value = data;
other = {other};
{clipping}
}}
"
    );
    let fragment = |index| {
        let qualifier = writer.pick(&["", "", "", "flat", "noperspective", "centroid", "sample"]);
        (fragment_name(seed, index), writer.fragment(qualifier))
    };
    (0..FRAGMENT_SHADERS).map(fragment).chain([(vertex_name(seed), vertex)]).collect()
}
