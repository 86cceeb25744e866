"""Runs one Slang shader with SlangPy: `compute|pixels BODY`."""

import sys

import numpy as np
import slangpy as spy

SIDE = 16
HEAD = """
RWStructuredBuffer<uint> src, dst;
groupshared uint tile[64];
float shape(float x) { return pow(x, 2.5); }
[shader("vertex")] float4 corner(uint i : SV_VertexID) : SV_Position {
    return float4(4 * float2(i & 1, i >> 1) - 1, 0, 1);
}
"""
ENTRIES = {
    "compute": '[shader("compute")] [numthreads(64, 1, 1)] '
    "void run(uint i : SV_DispatchThreadID, uint t : SV_GroupIndex)",
    "pixels": '[shader("fragment")] float4 run(float4 at : SV_Position) : SV_Target',
}

kind, body = sys.argv[1:3]
options = {"debug_info": spy.SlangDebugInfoLevel.standard, "disable_warnings": ["41016", "41035"]}
device = spy.create_device(spy.DeviceType.vulkan)
print(device.info.adapter_name)
session = device.create_slang_session(options)
module = session.load_module_from_source("bug", f"{HEAD}{ENTRIES[kind]} {{\n{body}\n}}")
usage = spy.BufferUsage.unordered_access
buffers = {
    name: device.create_buffer(usage=usage, data=np.arange(SIDE * SIDE, dtype=np.uint32)) for name in ["src", "dst"]
}
if kind == "compute":
    program = session.link_program([module], [module.entry_point("run")])
    device.create_compute_kernel(program).dispatch([SIDE * SIDE, 1, 1], vars=buffers)
else:
    program = session.link_program([module], [module.entry_point(name) for name in ["corner", "run"]])
    target = device.create_texture(
        format=spy.Format.rgba32_float, width=SIDE, height=SIDE, usage=spy.TextureUsage.render_target
    )
    pipeline = device.create_render_pipeline(program, None, targets=[{"format": target.format}])
    commands = device.create_command_encoder()
    with commands.begin_render_pass({"color_attachments": [{"view": target.create_view({})}]}) as drawing:
        drawing.set_render_state(
            {
                "viewports": [spy.Viewport.from_size(SIDE, SIDE)],
                "scissor_rects": [spy.ScissorRect.from_size(SIDE, SIDE)],
            }
        )
        spy.ShaderCursor(drawing.bind_pipeline(pipeline)).write(buffers)
        drawing.draw({"vertex_count": 3})
    device.submit_command_buffer(commands.finish())
device.wait()
