#version 450
layout(triangles, invocations = 2) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec2 passed[];
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec2 uv;
void main() {
    for (int corner = 0; corner < 3; corner++) {
        uv = passed[corner];
        gl_Position = gl_in[corner].gl_Position;
        gl_Layer = gl_InvocationID;
        EmitVertex();
    }
}
