#version 450
layout(binding = 0) uniform sampler2D pictures[2];
layout(binding = 1) uniform Tint { vec4 tint; int which; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    color = texture(pictures[0], uv) + textureGather(pictures[which], uv) + texelFetch(pictures[1], ivec2(gl_FragCoord), 0);
    if (dFdx(uv.x) > 0.9) discard;
    color = mix(color, tint, sin(uv.y));
}
