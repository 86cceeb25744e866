"""FFmpeg's codecs that run as compute shaders."""

from workshop import DEVICE, Command, Workshop, require

PIXEL_FORMATS = ["yuv420p", "yuv422p10le", "yuv444p16le", "gray"]
CODERS = ["rice", "range_tab"]


def ffmpeg_command(workshop: Workshop) -> Command:
    return [workshop.conda("ffmpeg", "ffmpeg>=9") / "bin/ffmpeg", "-y", "-loglevel", "verbose"]


def ffmpeg(workshop: Workshop) -> str:
    program = ffmpeg_command(workshop)
    clip, digest = workshop.folder / "clip.mkv", ["-f", "md5", "-"]
    device = ["-init_hw_device", "vulkan=vk:0", "-hwaccel", "vulkan", "-hwaccel_output_format", "vulkan"]
    for pixels in PIXEL_FORMATS:
        for coder in CODERS:
            source = ["-f", "lavfi", "-i", "testsrc2=size=320x240:duration=0.2", "-pix_fmt", pixels]
            workshop.run([*program, *source, "-c:v", "ffv1", "-level", "3", "-coder", coder, clip])
            expected = workshop.run([*program, "-i", clip, *digest]).stdout
            # The filter takes only frames that are on the device, so a fallback to the CPU fails.
            download = ["-vf", f"hwdownload,format={pixels}"]
            found = workshop.run([*workshop.on_tuff, *program, *device, "-i", clip, *download, *digest])
            require(DEVICE in found.stderr, f"the log does not name {DEVICE}")
            require(found.stdout == expected, f"{pixels} with the {coder} coder differs from the CPU's decoding")
    return f"{len(PIXEL_FORMATS) * len(CODERS)} FFV1 clips decode to the same bits as on the CPU"
