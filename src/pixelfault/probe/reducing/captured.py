"""Write the calls in a `watch --capture` file as Python, with their data in files beside it.

The driver must never load the pickle, so it reads only what is written here: `calls.json`.
"""

from __future__ import annotations

import importlib.util
import io
import json
import os
import pickle
import sys
from typing import Any

from ..recording import capture
from . import expressions
from .expressions import is_array, is_image, is_tensor

CALLS = "calls.json"
_PROTOCOL = 4


class _Writer:
    """Writes one call. Each array and image gets a variable, so a repeated call shares it."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._written: dict[int, tuple[Any, str]] = {}
        self.imports: list[str] = []
        self.setup: list[str] = []
        self.strides: list[str] = []
        """Statements that give the arrays the layout in memory that they had."""
        self.files: list[str] = []

    def call(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
        values = list(map(self.value, arguments))
        owner, _, function = name.rpartition(".")
        if arguments and owner.rpartition(".")[2] in _class_names(arguments[0]):
            target, values = f"{values[0]}.{function}", values[1:]
            if isinstance(getattr(type(arguments[0]), function, None), property):
                return target
        elif name.startswith("torch.ops."):  # an operator exists once its library is imported
            self.imports.append("import torchvision" if ".image." in name else "import torchcodec")
            target = name
        else:
            target = self._imported(name)
        values += [f"{key}={self.value(one)}" for key, one in options.items()]
        return f"{target}({', '.join(values)})"

    def value(self, value: Any) -> str:
        if isinstance(value, (str, os.PathLike)) and os.path.isfile(value):
            return self._copy_of(os.fsdecode(value))
        plain = expressions.literal(value)
        if plain is not None:
            return plain
        if id(value) not in self._written:
            self._written[id(value)] = value, self._compound(value)
        return self._written[id(value)][1]

    def _compound(self, value: Any) -> str:
        if isinstance(value, (list, tuple)):
            return expressions.sequence(value, list(map(self.value, value)))
        if isinstance(value, dict):
            pairs = (f"{self.value(key)}: {self.value(one)}" for key, one in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, (bytes, bytearray)):
            return f"Path({self._file('input', bytes(value))}).read_bytes()"
        if isinstance(value, io.BytesIO):
            return f"io.BytesIO({self._compound(value.getvalue())})"
        if is_array(value) and not value.dtype.hasobject and not value.dtype.names:
            return self._array(value)
        if is_tensor(value):
            return self._tensor(value)
        if is_image(value):
            return self._image(value)
        if type(value).__module__ == "torch" and str(value).startswith("torch."):  # a dtype
            return str(value)
        made = expressions.constructed(value, self.value, self._class_name)
        return made or f"pickle.loads({self._compound(pickle.dumps(value, _PROTOCOL))})"

    def _array(self, array: Any) -> str:
        name = self._variable("array", self._values_of(array))
        if not array.flags.c_contiguous:
            reach = [(side - 1) * step for side, step in zip(array.shape, array.strides)]
            span, offset = (
                sum(map(abs, reach)) + array.itemsize,
                -sum(one for one in reach if one < 0),
            )
            layout = f"np.zeros({span}, 'uint8'), {offset}, {array.strides}"
            self.strides += [
                f"values = {name}",
                f"{name} = np.ndarray(values.shape, values.dtype, {layout})",
            ]
            self.strides += [f"{name}[...] = values"] if array.any() else []
        return name

    def _values_of(self, array: Any) -> str:
        dtype, data = expressions.dtype_of(array), array.tobytes()
        if data.count(0) == len(data):
            return f"np.zeros({array.shape}, {dtype})"
        if array.ndim == 1 and array.dtype.name == "uint8":  # an encoded file, most likely
            return f"np.fromfile({self._file('input', data)}, {dtype})"
        return f"np.fromfile({self._file('array', data)}, {dtype}).reshape({array.shape})"

    def _tensor(self, tensor: Any) -> str:
        if tensor.device.type == "meta":
            return expressions.stand_ins(tensor)[0]
        values, then = tensor.detach().cpu(), ""
        if str(tensor.dtype) == "torch.bfloat16":  # NumPy has no such type
            values, then = values.float(), ".bfloat16()"
        then += ".cuda()" if tensor.is_cuda else ""
        then += ".requires_grad_()" if tensor.requires_grad else ""
        name = self._variable(
            "tensor", f"torch.from_numpy({self._values_of(values.numpy())}){then}"
        )
        if not tensor.is_contiguous():
            layout = f"{name}.shape, {tensor.stride()}, dtype={name}.dtype, device={name}.device"
            self.strides.append(f"{name} = torch.empty_strided({layout}).copy_({name})")
        return name

    def _image(self, image: Any) -> str:
        if getattr(image, "tile", None):  # it is not decoded yet, and that may be what fails
            return self._variable("image", f"Image.open({self.value(image.filename or image.fp)})")
        shape, data = f"{image.mode!r}, {image.size}", b"" if 0 in image.size else image.tobytes()
        if data.count(0) == len(data):
            name = self._variable("image", f"Image.new({shape})")
        elif "numpy" in sys.modules and len(data) % (image.width * image.height) == 0:
            rows = (image.height, image.width, len(data) // (image.width * image.height))
            pixels = self._variable(
                "array", f"np.fromfile({self._file('array', data)}, 'uint8').reshape({rows})"
            )
            name = self._variable(
                "image",
                f"Image.frombytes({image.mode!r}, {pixels}.shape[1::-1], {pixels}.tobytes())",
            )
        else:
            name = self._variable("image", f"Image.frombytes({shape}, {self._compound(data)})")
        if image.mode in ("P", "PA") and image.getpalette():
            self.setup.append(f"{name}.putpalette({self._compound(bytes(image.getpalette()))})")
        self.setup += [
            f"{name}.info[{key!r}] = {self.value(one)}" for key, one in image.info.items()
        ]
        return name

    def _copy_of(self, path: str) -> str:
        with open(path, "rb") as file:
            stem, suffix = os.path.splitext(os.path.basename(path))
            return self._file("input" if stem.isascii() else stem, file.read(), suffix)

    def _file(self, stem: str, data: bytes, suffix: str = ".bin") -> str:
        name = f"{stem}{len(os.listdir(self._folder))}{suffix}"
        with open(os.path.join(self._folder, name), "wb") as file:
            file.write(data)
        self.files.append(name)
        return repr(name)

    def _variable(self, stem: str, expression: str) -> str:
        name = f"{stem}{len(self.setup) or ''}"
        self.setup.append(f"{name} = {expression}")
        return name

    def _class_name(self, kind: type) -> str:
        return self._imported(f"{kind.__module__}.{kind.__qualname__}")

    def _imported(self, name: str) -> str:
        """Import the module that holds it as users do, and return its name from there."""
        package, _, rest = name.partition(".")
        if package == "PIL":
            self.imports.append(f"from PIL import {rest.partition('.')[0]}")
            return rest
        loaded = importlib.import_module(package)
        module = package if hasattr(loaded, rest.partition(".")[0]) else name.rpartition(".")[0]
        self.imports.append(f"import {module}")
        return name


def _class_names(value: Any) -> list[str]:
    return [kind.__name__ for kind in type(value).__mro__]


def main(path: str, folder: str) -> None:
    in_flight, earlier = capture.load(path)
    if importlib.util.find_spec("numpy"):
        importlib.import_module("numpy")
    written = []
    for call in [*earlier, *filter(None, [in_flight])]:
        writer = _Writer(folder)
        text = writer.call(*call)
        parts = {name: getattr(writer, name) for name in ("imports", "setup", "strides", "files")}
        written.append({"name": call[0], "call": text, "in_flight": call is in_flight, **parts})
    with open(os.path.join(folder, CALLS), "w") as file:
        json.dump(written, file)
