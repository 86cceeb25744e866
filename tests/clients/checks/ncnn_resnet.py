"""Usage: ncnn_resnet.py MODE...

Runs ResNet-18 with seeded weights in ncnn. A mode is cpu, or fp32 or fp16 on Vulkan. All must agree with the first."""

import sys
import tempfile
from pathlib import Path

import ncnn
import numpy as np
from stopwatch import repeat

random = np.random.default_rng(1)
layers, weights = ["Input in 0 1 in"], []


def layer(kind, inputs, options="", outputs=1):
    names = [f"blob{len(layers)}_{index}" for index in range(outputs)]
    layers.append(f"{kind} layer{len(layers)} {len(inputs)} {outputs} {' '.join([*inputs, *names])} {options}")
    return names


def learn(inputs, outputs):
    """Each weight matrix starts with a word that says that it holds floats, and ends with its biases."""
    weights.append(bytes(4) + random.normal(0, inputs**-0.5, (inputs + 1) * outputs).astype("f4").tobytes())
    return inputs * outputs


def convolution(source, inputs, outputs, side, stride, relu):
    count = learn(inputs * side * side, outputs)
    return layer("Convolution", source, f"0={outputs} 1={side} 3={stride} 4={side // 2} 5=1 6={count} 9={int(relu)}")


def describe():
    blob, inputs = layer("Pooling", convolution(["in"], 3, 64, 7, 2, True), "0=0 1=3 2=2 3=1 5=1"), 64
    for outputs in [64, 64, 128, 128, 256, 256, 512, 512]:
        stride = outputs // inputs
        main, shortcut = ([name] for name in layer("Split", blob, outputs=2))
        main = convolution(convolution(main, inputs, outputs, 3, stride, True), outputs, outputs, 3, 1, False)
        if stride > 1:
            shortcut = convolution(shortcut, inputs, outputs, 1, stride, False)
        blob, inputs = layer("ReLU", layer("BinaryOp", main + shortcut, "0=0")), outputs
    return layer("InnerProduct", layer("Pooling", blob, "0=1 4=1"), f"0=1000 1=1 2={learn(512, 1000)}")[0]


def infer(folder, mode):
    net = ncnn.Net()
    net.opt.use_vulkan_compute = mode != "cpu"
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = mode == "fp16"
    if mode != "cpu":
        net.set_vulkan_device(0)
    if net.load_param(str(folder / "net.param")) or net.load_model(str(folder / "net.bin")):
        sys.exit("FAIL: ncnn does not load the network")
    if mode != "cpu" and not net.opt.use_vulkan_compute:
        sys.exit("FAIL: ncnn fell back to the CPU")

    def inference():
        with net.create_extractor() as extractor:
            extractor.input("in", ncnn.Mat(image).clone())
            return np.array(extractor.extract(output)[1])

    scores = repeat(mode, inference)
    net.clear()
    return scores


output, image = describe(), random.random((3, 224, 224), "f4")
with tempfile.TemporaryDirectory() as name:
    blobs = sum(int(line.split()[3]) for line in layers)
    (Path(name) / "net.param").write_text("\n".join(["7767517", f"{len(layers)} {blobs}", *layers, ""]))
    (Path(name) / "net.bin").write_bytes(b"".join(weights))
    expected, *others = (infer(Path(name), mode) for mode in sys.argv[1:])
for mode, scores in zip(sys.argv[2:], others, strict=True):
    error = np.abs(scores - expected).max() / np.abs(expected).max()
    print(f"{mode}: relative error {error:.1e}")
    if not error < (5e-2 if mode == "fp16" else 1e-3):
        sys.exit("FAIL")
