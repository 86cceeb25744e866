"""The clients that need no window."""

from workshop import CHECKS, DEVICE, Command, Workshop, require

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA_ON_VULKAN = ["-dev", "Vulkan0", "-ngl", "99"]
LLAMA_VARIABLES = {"GGML_VK_VISIBLE_DEVICES": "0"}


def wgpu(workshop: Workshop) -> str:
    python = workshop.python("wgpu", "numpy")
    for check in ["wgpu_compute.py", "wgpu_render.py"]:
        workshop.run([*workshop.on_tuff, python, CHECKS / check], {"TUFF_CONFORMANCE_VERSION": "1.3.0.0"})
    return "compute and render agree with numpy"


def taichi(workshop: Workshop) -> str:
    python = workshop.python("taichi", "numpy")
    variables = {"TI_SKIP_VERSION_CHECK": "ON", "TI_LOG_LEVEL": "trace"}
    result = workshop.run([*workshop.on_tuff, python, CHECKS / "taichi_check.py"], variables)
    require(DEVICE in result.stdout + result.stderr, f"the log does not name {DEVICE}")
    return "a stencil and two reductions agree with numpy"


def ncnn_command(workshop: Workshop) -> Command:
    workshop.packages("libgl1", "libglib2.0-0")
    return [workshop.python("ncnn", "numpy"), CHECKS / "ncnn_check.py"]


def ncnn(workshop: Workshop) -> str:
    workshop.run([*workshop.on_tuff, *ncnn_command(workshop)])
    return "fp32 and fp16 agree with its CPU path"


def llama_command(workshop: Workshop, tokens: int) -> Command:
    """Installs llama.cpp and a small model. The command lacks its device."""
    prefix, model = workshop.conda("llama", "llama.cpp"), workshop.folder / "model.gguf"
    if not model.exists():
        python, source = workshop.python("gguf", "huggingface_hub", "numpy"), workshop.folder / "model"
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        workshop.install([python.with_name("hf"), "download", MODEL, *files, "--local-dir", source])
        workshop.install([python, CHECKS / "smollm_to_gguf.py", source, source / "f16.gguf"])
        workshop.install([prefix / "bin/llama-quantize", source / "f16.gguf", model, "Q4_0"])
    options = f"-p Paris -n {tokens} --temp 0 -no-cnv -c 256 --no-warmup -fit off --verbose".split()
    return [prefix / "bin/llama-completion", "-m", model, *options]


def llama(workshop: Workshop) -> str:
    command = [*workshop.on_tuff, *llama_command(workshop, 4)]
    expected = workshop.run([*command, "-dev", "none"]).stdout.strip()
    found = workshop.run([*command, *LLAMA_ON_VULKAN], LLAMA_VARIABLES)
    require(DEVICE in found.stderr, f"the log does not name {DEVICE}")
    require(expected and found.stdout.strip() == expected, f"the text is {found.stdout!r}, not {expected!r}")
    return f"{expected!r}, as on its CPU back end"
