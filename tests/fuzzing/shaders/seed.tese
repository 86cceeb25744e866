#version 450
layout(triangles, fractional_odd_spacing) in;
layout(location = 0) in vec2 passed[];
layout(location = 0) out vec2 uv;
void main() {
    uv = mat3x2(passed[0], passed[1], passed[2]) * gl_TessCoord;
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
}
