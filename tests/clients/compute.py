"""The clients that need no window."""

import shutil

from workshop import CHECKS, DEVICE, Workshop, require

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def wgpu(workshop: Workshop) -> str:
    python = workshop.python("wgpu", "numpy")
    for check in ["wgpu_compute.py", "wgpu_render.py"]:
        workshop.run([*workshop.on_tuff, python, CHECKS / check], {"TUFF_CONFORMANCE_VERSION": "1.3.0.0"})
    return "compute and render agree with numpy"


def taichi(workshop: Workshop) -> str:
    python = workshop.python("taichi", "numpy")
    variables = {"TI_SKIP_VERSION_CHECK": "ON", "TI_LOG_LEVEL": "debug"}
    result = workshop.run([*workshop.on_tuff, python, CHECKS / "taichi_check.py"], variables)
    require(DEVICE in result.stdout + result.stderr, f"the log does not name {DEVICE}")
    return "a stencil and two reductions agree with numpy"


def ncnn(workshop: Workshop) -> str:
    workshop.packages("libgl1", "libglib2.0-0")
    workshop.run([*workshop.on_tuff, workshop.python("ncnn", "numpy"), CHECKS / "ncnn_check.py"])
    return "fp32 and fp16 agree with its CPU path"


def llama(workshop: Workshop) -> str:
    prefix, model = workshop.folder / "llama", workshop.folder / "model.gguf"
    if not (prefix / "bin/llama-completion").exists():
        require(shutil.which("micromamba"), "llama.cpp comes from conda-forge, so install micromamba")
        workshop.install(["micromamba", "create", "--yes", "-p", prefix, "-c", "conda-forge", "llama.cpp"])
    if not model.exists():
        python, source = workshop.python("gguf", "huggingface_hub", "numpy"), workshop.folder / "model"
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        workshop.install([python.with_name("hf"), "download", MODEL, *files, "--local-dir", source])
        workshop.install([python, CHECKS / "smollm_to_gguf.py", source, source / "f16.gguf"])
        workshop.install([prefix / "bin/llama-quantize", source / "f16.gguf", model, "Q4_0"])
    options = "-p Paris -n 4 --temp 0 -no-cnv -c 256 --no-warmup -fit off --verbose".split()
    command = [*workshop.on_tuff, prefix / "bin/llama-completion", "-m", model, *options]
    expected = workshop.run([*command, "-dev", "none"]).stdout.strip()
    found = workshop.run([*command, "-dev", "Vulkan0", "-ngl", "99"], {"GGML_VK_VISIBLE_DEVICES": "0"})
    require(DEVICE in found.stderr, f"the log does not name {DEVICE}")
    require(expected and found.stdout.strip() == expected, f"the text is {found.stdout!r}, not {expected!r}")
    return f"{expected!r}, as on its CPU back end"
