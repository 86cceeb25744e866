"""wgpu offscreen render: texture sampling, depth test and blending, with 1 and 4 samples."""

import numpy as np
from wgpu_common import adapter, check, wgpu

dev = adapter().request_device_sync()
T, S = wgpu.TextureUsage, 64
texels = np.array([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [255, 255, 0, 255]]], "u1")
tex = dev.create_texture(size=(2, 2, 1), format="rgba8unorm", usage=T.TEXTURE_BINDING | T.COPY_DST)
dev.queue.write_texture({"texture": tex}, texels, {"bytes_per_row": 8}, (2, 2, 1))
# Instance 0: textured, depth 0.5. 1: behind it, must vanish. 2: in front, half-clear white, top rows.
shader = dev.create_shader_module(
    code="""
struct V { @builtin(position) p: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(flat) n: u32 }
@group(0) @binding(0) var t: texture_2d<f32>;
@group(0) @binding(1) var s: sampler;
@vertex fn vs(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32) -> V {
    let uv = vec2f(f32(i & 1u), f32(i >> 1u));
    var depth = array(0.5, 0.9, 0.1);
    return V(vec4f(uv.x * 2.0 - 1.0, 1.0 - uv.y * select(2.0, 0.5, n == 2u), depth[n], 1.0), uv, n);
}
@fragment fn fs(v: V) -> @location(0) vec4f {
    var colour = array(textureSample(t, s, v.uv), vec4f(1, 0, 1, 1), vec4f(1, 1, 1, 0.5));
    return colour[v.n];
}"""
)
want = texels.repeat(S // 2, 0).repeat(S // 2, 1).astype(float)
want[: S // 4] = (want[: S // 4] + 255) / 2
for samples in (1, 4):
    pipe = dev.create_render_pipeline(
        layout="auto",
        vertex={"module": shader, "entry_point": "vs"},
        primitive={"topology": "triangle-strip"},
        multisample={"count": samples},
        depth_stencil={"format": "depth24plus", "depth_write_enabled": True, "depth_compare": "less"},
        fragment={
            "module": shader,
            "entry_point": "fs",
            "targets": [
                {
                    "format": "rgba8unorm",
                    "blend": {"color": {"src_factor": "src-alpha", "dst_factor": "one-minus-src-alpha"}, "alpha": {}},
                }
            ],
        },
    )

    def target(fmt, n, usage=0):
        return dev.create_texture(size=(S, S, 1), format=fmt, sample_count=n, usage=T.RENDER_ATTACHMENT | usage)

    out = target("rgba8unorm", 1, T.COPY_SRC)
    colour = {"view": out.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 1)}
    if samples > 1:
        colour.update(view=target("rgba8unorm", samples).create_view(), resolve_target=out.create_view())
    enc = dev.create_command_encoder()
    rp = enc.begin_render_pass(
        color_attachments=[colour],
        depth_stencil_attachment={
            "view": target("depth24plus", samples).create_view(),
            "depth_clear_value": 1.0,
            "depth_load_op": "clear",
            "depth_store_op": "discard",
        },
    )
    rp.set_pipeline(pipe)
    rp.set_bind_group(
        0,
        dev.create_bind_group(
            layout=pipe.get_bind_group_layout(0),
            entries=[{"binding": 0, "resource": tex.create_view()}, {"binding": 1, "resource": dev.create_sampler()}],
        ),
    )
    rp.draw(4, 3)
    rp.end()
    dev.queue.submit([enc.finish()])
    got = np.frombuffer(dev.queue.read_texture({"texture": out}, {"bytes_per_row": S * 4}, (S, S, 1)), "u1")
    check(f"{samples}-sample image", np.abs(got.reshape(S, S, 4)[..., :3] - want[..., :3]).max() <= 1)
print("PASS")
