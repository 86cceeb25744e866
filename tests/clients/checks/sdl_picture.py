"""Usage: sdl_picture.py LIBSDL3 RENDERER PICTURE

Draws blended, rotated sprites and an NV12 video frame with one of SDL's renderers."""

import ctypes
import sys
from ctypes import c_char_p, c_double, c_float, c_void_p

INIT_VIDEO, STREAMING, BLEND = 0x20, 1, 1
ABGR8888, NV12 = 0x16762004, int.from_bytes(b"NV12", "little")
SIDE = 64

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


call("Init", INIT_VIDEO)
window = call("CreateWindow", b"SDL", 640, 360, ctypes.c_uint64(0), result=c_void_p)
renderer = call("CreateRenderer", window, sys.argv[2].encode(), result=c_void_p)
places = [(x, y) for y in range(SIDE) for x in range(SIDE)]
sprite = texture(ABGR8888, b"".join(bytes([4 * x, 4 * y, 200, 2 * (x + y)]) for x, y in places), 4 * SIDE)
call("SetTextureBlendMode", sprite, BLEND)
luma = bytes(40 + x + 2 * y for x, y in places)
chroma = b"".join(bytes([64 + 2 * x, 190 - 2 * y]) for x, y in places if x % 2 == y % 2 == 0)
video = texture(NV12, luma + chroma, SIDE)

call("SetRenderDrawColor", renderer, 20, 30, 40, 255)
call("RenderClear", renderer)
for index in range(100):
    area = (c_float * 4)(index * 37 % 280, index * 53 % 310, 48, 48)
    call("RenderTextureRotated", renderer, sprite, None, area, c_double(7 * index), None, 0)
call("RenderTexture", renderer, video, None, (c_float * 4)(360, 50, 256, 256))
call("SavePNG", call("RenderReadPixels", renderer, None, result=c_void_p), sys.argv[3].encode())
call("RenderPresent", renderer)
sdl.SDL_DestroyRenderer(renderer)
sdl.SDL_Quit()
