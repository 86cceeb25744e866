#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 12) in;
layout(buffer_reference) buffer Words { uint words[]; };
layout(push_constant) uniform Push { vec4 unused; Words raw; };
layout(binding = 0) buffer Data { uint count; double total; float values[]; };
layout(binding = 1, rgba8) uniform image2D picture;
shared float partial[12];
float shaped(float x) { return x > 1 ? sqrt(x) : exp(x); }
void main() {
    uint i = gl_LocalInvocationIndex;
    float recent[5] = float[](0, 1, 2, 3, 4);
    for (uint k = 0; k < min(values.length(), 9 + i); k++) recent[k % 5] += shaped(values[k]);
    partial[i] = subgroupAdd(recent[i % 5]);
    barrier();
    switch (i) {
        case 0: total = partial[count % 12]; break;
        case 1: imageStore(picture, ivec2(gl_WorkGroupID), vec4(partial[3])); break;
        default: raw.words[i] = atomicAdd(count, 1);
    }
}
