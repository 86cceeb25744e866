"""The clients that need no window."""

from pathlib import Path

from workshop import CHECKS, DEVICE, Workshop, require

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
    workshop.run([*workshop.on_tuff, python, CHECKS / "taichi_fluid.py"], variables)
    return "a stencil and two reductions agree with numpy, and a fluid keeps its mass"


def ncnn_python(workshop: Workshop) -> Path:
    workshop.packages("libgl1", "libglib2.0-0")
    return workshop.python("ncnn", "numpy")


def ncnn(workshop: Workshop) -> str:
    python = [*workshop.on_tuff, ncnn_python(workshop)]
    workshop.run([*python, CHECKS / "ncnn_check.py"])
    workshop.run([*python, CHECKS / "ncnn_resnet.py", "cpu", "fp32", "fp16"])
    return "a small network and ResNet-18 agree with its CPU path, in fp32 and fp16"


def llama_programs(workshop: Workshop) -> tuple[Path, Path]:
    """Installs llama.cpp and a small model. Gives the folder of the programs, and the model."""
    prefix, model = workshop.conda("llama", "llama.cpp"), workshop.folder / "model.gguf"
    if not model.exists():
        python, source = workshop.python("gguf", "huggingface_hub", "numpy"), workshop.folder / "model"
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        workshop.install([python.with_name("hf"), "download", MODEL, *files, "--local-dir", source])
        workshop.install([python, CHECKS / "smollm_to_gguf.py", source, source / "f16.gguf"])
        workshop.install([prefix / "bin/llama-quantize", source / "f16.gguf", model, "Q4_0"])
    return prefix / "bin", model


def llama(workshop: Workshop) -> str:
    programs, model = llama_programs(workshop)
    options = [
        "-p",
        "Paris",
        "-n",
        "4",
        "--temp",
        "0",
        "-no-cnv",
        "-c",
        "256",
        "--no-warmup",
        "-fit",
        "off",
        "--verbose",
    ]
    command = [*workshop.on_tuff, programs / "llama-completion", "-m", model, *options]
    expected = workshop.run([*command, "-dev", "none"]).stdout.strip()
    found = workshop.run([*command, *LLAMA_ON_VULKAN], LLAMA_VARIABLES)
    require(DEVICE in found.stderr, f"the log does not name {DEVICE}")
    require(expected and found.stdout.strip() == expected, f"the text is {found.stdout!r}, not {expected!r}")
    return f"{expected!r}, as on its CPU back end"
