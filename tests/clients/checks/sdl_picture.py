"""Usage: sdl_picture.py LIBSDL3 RENDERER PICTURE

Draws blended, rotated sprites and an NV12 video frame with one of SDL's renderers."""

import ctypes
import math
import struct
import sys
from ctypes import c_char_p, c_float, c_void_p

from stopwatch import repeat

INIT_VIDEO, STREAMING, BLEND = 0x20, 1, 1
ABGR8888, NV12 = 0x16762004, int.from_bytes(b"NV12", "little")
SIDE, SPRITES = 64, 2000

sdl = ctypes.CDLL(sys.argv[1])
sdl.SDL_GetError.restype = c_char_p


def call(name: str, *arguments: object, result: type = ctypes.c_bool) -> object:
    function = getattr(sdl, f"SDL_{name}")
    function.restype = result
    if not (value := function(*arguments)):
        sys.exit(f"SDL_{name}: {sdl.SDL_GetError().decode()}")
    return c_void_p(value) if result is c_void_p else value


def texture(pixel_format: int, texels: bytes, pitch: int) -> object:
    made = call("CreateTexture", renderer, pixel_format, STREAMING, SIDE, SIDE, result=c_void_p)
    call("UpdateTexture", made, None, texels, pitch)
    return made


def corners(index: int) -> bytes:
    """A rotated square as two triangles of `SDL_Vertex`."""
    centre, turn = complex(index * 37 % 631, index * 53 % 353), complex(math.cos(index), math.sin(index))
    square = [(u, v, centre + 32 * turn * complex(u - 0.5, v - 0.5)) for u, v in [(0, 0), (1, 0), (1, 1), (0, 1)]]
    packed = [struct.pack("8f", at.real, at.imag, 1, 1, 1, 1, u, v) for u, v, at in square]
    return b"".join(packed[corner] for corner in [0, 1, 2, 0, 2, 3])


call("Init", INIT_VIDEO)
window = call("CreateWindow", b"SDL", 640, 360, ctypes.c_uint64(0), result=c_void_p)
renderer = call("CreateRenderer", window, sys.argv[2].encode(), result=c_void_p)
places = [(x, y) for y in range(SIDE) for x in range(SIDE)]
sprite = texture(ABGR8888, b"".join(bytes([4 * x, 4 * y, 200, 2 * (x + y)]) for x, y in places), 4 * SIDE)
call("SetTextureBlendMode", sprite, BLEND)
luma = bytes(40 + x + 2 * y for x, y in places)
chroma = b"".join(bytes([64 + 2 * x, 190 - 2 * y]) for x, y in places if x % 2 == y % 2 == 0)
video = texture(NV12, luma + chroma, SIDE)

# One call draws all the sprites, so that a race times SDL and the driver, and not Python.
vertices = b"".join(corners(index) for index in range(SPRITES))


def draw() -> None:
    call("SetRenderDrawColor", renderer, 20, 30, 40, 255)
    call("RenderClear", renderer)
    call("RenderGeometry", renderer, sprite, vertices, 6 * SPRITES, None, 0)
    call("RenderTexture", renderer, video, None, (c_float * 4)(500, 10, 128, 128))


def frame() -> None:
    draw()
    call("RenderPresent", renderer)


repeat("frame", frame)
draw()
call("SavePNG", call("RenderReadPixels", renderer, None, result=c_void_p), sys.argv[3].encode())
sdl.SDL_DestroyRenderer(renderer)
sdl.SDL_Quit()
