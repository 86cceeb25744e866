#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT vec4 color;
layout(location = 1) callableDataEXT vec2 weights;
layout(shaderRecordEXT) buffer Record { float scale; };
hitAttributeEXT vec2 barycentrics;
void main() {
    weights = barycentrics * scale;
    executeCallableEXT(0, 1);
    color.xyz = gl_ObjectToWorldEXT * vec4(weights, gl_PrimitiveID, gl_InstanceCustomIndexEXT);
}
