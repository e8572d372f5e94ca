"""Print how many CUDA devices the driver library sees."""

import ctypes


def main() -> None:
    count = ctypes.c_int(0)
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        pass
    else:
        if cuda.cuInit(0) == 0:
            cuda.cuDeviceGetCount(ctypes.byref(count))
    print(count.value)
