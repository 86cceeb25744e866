"""Traces boxes of triangles, a fence with holes and procedural spheres with SlangPy: `query|pipeline PICTURE`."""

import sys
from pathlib import Path

import numpy as np
import slangpy as spy
from PIL import Image

SIDE = 256
mode, path = sys.argv[1:3]
device = spy.create_device(spy.DeviceType.vulkan)
print(device.info.adapter_name)


def upload(values: np.ndarray) -> spy.Buffer:
    usage = spy.BufferUsage.shader_resource | spy.BufferUsage.acceleration_structure_build_input
    return device.create_buffer(usage=usage, data=values.astype(np.float32))


def build(geometry: object, kind: spy.AccelerationStructureKind) -> spy.AccelerationStructure:
    description = spy.AccelerationStructureBuildDesc({"inputs": [geometry]})
    sizes = device.get_acceleration_structure_sizes(description)
    structure = device.create_acceleration_structure(kind=kind, size=sizes.acceleration_structure_size)
    scratch = device.create_buffer(size=sizes.scratch_size, usage=spy.BufferUsage.unordered_access)
    encoder = device.create_command_encoder()
    encoder.build_acceleration_structure(description, structure, None, scratch)
    device.submit_command_buffer(encoder.finish())
    return structure


# Two triangles for each face of a cube; the shaders get the normal from the primitive's index.
square = np.array([[-1, -1], [1, -1], [-1, 1], [-1, 1], [1, -1], [1, 1]])
cube = upload(np.stack([np.insert(square, axis, side, axis=1) for axis in range(3) for side in (-1, 1)]))
box = upload(np.array([-1, -1, -1, 1, 1, 1]))
triangles = {"vertex_buffers": [cube], "vertex_format": spy.Format.rgb32_float, "vertex_count": 36, "vertex_stride": 12}
flags = spy.AccelerationStructureGeometryFlags
shapes = [
    spy.AccelerationStructureBuildInputTriangles({**triangles, "flags": flags.opaque}),
    spy.AccelerationStructureBuildInputTriangles({**triangles, "flags": flags.none}),
    spy.AccelerationStructureBuildInputProceduralPrimitives(
        {"aabb_buffers": [box], "aabb_stride": 24, "primitive_count": 1, "flags": flags.opaque}
    ),
]
meshes = [build(shape, spy.AccelerationStructureKind.bottom_level) for shape in shapes]
instances = device.create_acceleration_structure_instance_list(26)
for index in range(26):
    cosine, sine = 0.6 * np.cos(index), 0.6 * np.sin(index)
    rows = [cosine, 0, sine, index % 5 * 2 - 4, 0, 0.6, 0, 0.61, -sine, 0, cosine, index // 5 * 2 - 4]
    floor = [9, 0, 0, 0, 0, 1, 0, -1, 0, 0, 9, 0]
    shape = index % 3 if index < 25 else 0
    instance = {
        "transform": spy.float3x4(rows if index < 25 else floor),
        "instance_id": index,
        "instance_mask": 0xFF,
        "instance_contribution_to_hit_group_index": shape,
        "flags": spy.AccelerationStructureInstanceFlags.none,
        "acceleration_structure": meshes[shape].handle,
    }
    instances.write(index, instance)
scene = build(instances.build_input_instances(), spy.AccelerationStructureKind.top_level)

picture = device.create_texture(
    format=spy.Format.rgba32_float, width=SIDE, height=SIDE, usage=spy.TextureUsage.unordered_access
)
module = device.load_module_from_source("rays", Path(__file__).with_suffix(".slang").read_text())
if mode == "query":
    kernel = device.create_compute_kernel(device.link_program([module], [module.entry_point("query")]))
    kernel.dispatch([SIDE, SIDE, 1], vars={"scene": scene, "picture": picture})
else:
    names = ["generate", "sky", "face", "holes", "sphere", "ball"]
    program = device.link_program([module], [module.entry_point(name) for name in names])
    groups = [
        {"hit_group_name": "solid", "closest_hit_entry_point": "face"},
        {"hit_group_name": "fence", "closest_hit_entry_point": "face", "any_hit_entry_point": "holes"},
        {"hit_group_name": "round", "closest_hit_entry_point": "ball", "intersection_entry_point": "sphere"},
    ]
    pipeline = device.create_ray_tracing_pipeline(
        program, groups, max_recursion=4, max_ray_payload_size=16, max_attribute_size=12
    )
    table = device.create_shader_table(program, ["generate"], ["sky"], ["solid", "fence", "round"])
    commands = device.create_command_encoder()
    with commands.begin_ray_tracing_pass() as rays:
        cursor = spy.ShaderCursor(rays.bind_pipeline(pipeline, table))
        cursor.scene, cursor.picture = scene, picture
        rays.dispatch_rays(0, [SIDE, SIDE, 1])
    device.submit_command_buffer(commands.finish())
Image.fromarray((picture.to_numpy()[..., :3].clip(0, 1) * 255).astype(np.uint8)).save(path)
