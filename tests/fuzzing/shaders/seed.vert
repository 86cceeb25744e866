#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec2 uv;
layout(push_constant) uniform Push { mat2 turn; };
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
    gl_Position = vec4(uv * 2 - 1 + turn * position.xy, 0.5, 1);
    gl_ClipDistance[0] = 1.5 - uv.x;
    gl_PointSize = 3 + gl_InstanceIndex;
}
