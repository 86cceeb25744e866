"""ncnn: a small convolutional network on Vulkan device 0, compared with ncnn's own CPU result."""

import os
import sys
import tempfile
import time

import ncnn
import numpy as np

if ncnn.get_gpu_count() == 0:
    sys.exit("FAIL: no Vulkan device")  # ncnn would quietly use its CPU path
name = ncnn.get_gpu_info(0).device_name()
print("device:", name)
if os.environ.get("EXPECT_DEVICE", "") not in name:
    sys.exit("FAIL: wrong device")
PARAM = """7767517
7 7
Input in 0 1 in
Convolution c1 1 1 in a 0=16 1=3 4=1 5=1 6=432 9=1
Pooling p1 1 1 a b 0=0 1=2 2=2
Convolution c2 1 1 b c 0=32 1=3 4=1 5=1 6=4608 9=1
ConvolutionDepthWise c3 1 1 c d 0=32 1=3 4=1 5=1 6=288 7=32
Pooling p2 1 1 d e 0=1 4=1
InnerProduct fc 1 1 e out 0=10 1=1 2=320
"""
rng = np.random.default_rng(1)
weights = b"".join(
    bytes(4) + rng.normal(0, 0.2, n + bias).astype("f4").tobytes()
    for n, bias in ((432, 16), (4608, 32), (288, 32), (320, 10))
)
image = rng.random((3, 128, 128), "f4")


def infer(folder, vulkan, fp16):
    net = ncnn.Net()
    net.opt.use_vulkan_compute = vulkan
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = fp16
    if vulkan:
        net.set_vulkan_device(0)
    start = time.perf_counter()
    if net.load_param(folder + "/n.param") or net.load_model(folder + "/n.bin"):
        sys.exit("FAIL: load")
    if vulkan and not net.opt.use_vulkan_compute:
        sys.exit("FAIL: ncnn fell back to the CPU")
    times = [time.perf_counter() - start]
    for _ in range(2):
        start = time.perf_counter()
        with net.create_extractor() as ex:
            ex.input("in", ncnn.Mat(image).clone())
            out = np.array(ex.extract("out")[1])
        times.append(time.perf_counter() - start)
    print(f"vulkan={vulkan} fp16={fp16}: load, first, second =", *(f"{t:.4f}" for t in times), flush=True)
    net.clear()
    return out


with tempfile.TemporaryDirectory() as folder:
    for name, content in (("n.param", PARAM.encode()), ("n.bin", weights)):
        with open(os.path.join(folder, name), "wb") as f:
            f.write(content)
    want = infer(folder, False, False)
    for fp16, tolerance in ((False, 1e-4), (True, 3e-2)):
        error = np.abs(infer(folder, True, fp16) - want).max() / np.abs(want).max()
        print(f"relative error {error:.1e}")
        if not error < tolerance:
            sys.exit("FAIL")
print("PASS", flush=True)
