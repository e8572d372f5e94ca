"""The library functions that the properties call, each as the expression that calls it.

An image is `image`, and encoded bytes are `buffer`. `{quality}` and the like are drawn.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

PARAMETERS = {
    "level": (6, 0, 9, -1, 10),
    "quality": (75, 100, 1, 0, 101),
    "size": (5, 1, 0, 2, 33),
    "kernel": (3, 1, 0, 5, 31),
    "amount": (0.5, 0.0, 2.0, 90.0, -1.0),
}
"""The first value of each is the plain one."""


@dataclass(frozen=True)
class Function:
    library: str
    name: str
    call: str
    kind: str = ""
    """The file format, if it is for just one."""

    @property
    def takes_tensor(self) -> bool:
        return self.library.startswith("torch") and "from_file" not in self.call

    @property
    def margin(self) -> int:
        """The most that it adds to each edge, which makes a thin image many times larger."""
        pads = self.name.endswith((".pad", ".copyMakeBorder"))
        return int(max(PARAMETERS["size"])) if pads else 0

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.call)


def of_libraries(functions: Iterable[Function], libraries: Collection[str]) -> list[Function]:
    return [function for function in functions if function.library in libraries]


def _to_file(call: str, kind: str) -> str:
    return f'written(lambda path: {call}, "{kind}")'


def _to_stream(call: str) -> str:
    return f"streamed(lambda file: {call})"


def _bytes(tensor: str) -> str:
    return f"{tensor}.cpu().numpy().tobytes()"


_IO = "torchvision.io.image"
_CODECS = "torchcodec.decoders"


def _encoders() -> Iterable[Function]:
    options = {"png": ", compress_level={level}", "jpeg": ", quality={quality}"}
    options |= {"webp": ", lossless=True", "bmp": "", "tiff": "", "gif": ""}
    for kind, option in options.items():
        save = f'Image.fromarray(image).save(file, "{kind}"{option})'
        yield Function("pillow", "Image.save", _to_stream(save), kind)
    options = {"png": "[cv2.IMWRITE_PNG_COMPRESSION, {level}]", "bmp": "[]", "tiff": "[]"}
    options |= {"jpeg": "[cv2.IMWRITE_JPEG_QUALITY, {quality}]"}
    options |= {"webp": "[cv2.IMWRITE_WEBP_QUALITY, 101]"}
    for kind, option in options.items():
        encode = f'bytes(cv2.imencode(".{kind}", image, {option})[1]) or None'
        yield Function("opencv", "cv2.imencode", encode, kind)
        write = _to_file(f"cv2.imwrite(path, image, {option})", kind)
        yield Function("opencv", "cv2.imwrite", write, kind)
    for kind, option in (("png", "compression_level={level}"), ("jpeg", "quality={quality}")):
        encoder = f"torchcodec.encoders.{kind.title()}Encoder(image)"
        calls = {
            f"torchvision.io.encode_{kind}": _bytes(f"{_IO}.encode_{kind}(image, {option})"),
            f"torchvision.io.write_{kind}": _to_file(
                f"{_IO}.write_{kind}(image, path, {option})", kind
            ),
            "torchvision.utils.save_image": _to_file(
                "torchvision.utils.save_image(image, path)", kind
            ),
            "torchcodec.encoders.to_tensor": _bytes(f"{encoder}.to_tensor({option})"),
            "torchcodec.encoders.to_file": _to_file(f"{encoder}.to_file(path, {option})", kind),
            "torchcodec.encoders.to_file_like": _to_stream(
                f"{encoder}.to_file_like(file, {option})"
            ),
        }
        for name, call in calls.items():
            yield Function(name.partition(".")[0], name, call, kind)
    listed = _bytes(f"{_IO}.encode_jpeg([image, image])[1]")
    yield Function("torchvision", "torchvision.io.encode_jpeg of a list", listed, "jpeg")


def _readers() -> Iterable[Function]:
    yield Function("pillow", "Image.open", "np.asarray(Image.open(io.BytesIO(buffer)))")
    raw = 'Image.frombuffer("L", ({size}, {size}), buffer, "raw", "L", 0, 1)'
    yield Function("pillow", "Image.frombuffer", f"np.asarray({raw})")
    yield Function("opencv", "cv2.imdecode", "cv2.imdecode(buffer, cv2.IMREAD_UNCHANGED)")
    yield Function("opencv", "cv2.imdecodemulti", "cv2.imdecodemulti(buffer, -1)[1][0]")
    yield Function("opencv", "cv2.imread", "from_file(cv2.imread, buffer)")
    for library, module in (("torchvision", _IO), ("torchcodec", _CODECS)):
        public = module.removesuffix(".image")
        for kind in ("png", "jpeg", "gif", "webp", "avif", "heic", "image"):
            call = f"{module}.decode_{kind}(buffer)"
            # HEIC shares its container with AVIF, and nothing at hand can write a seed for it.
            seed = {"image": "", "heic": "avif"}.get(kind, kind)
            yield Function(library, f"{public}.decode_{kind}", call, seed)
        listed = f"{module}.decode_jpeg([buffer, buffer])[1]"
        yield Function(library, f"{public}.decode_jpeg of a list", listed, "jpeg")
        by_path = f"from_file({module}.decode_image, buffer)"
        yield Function(library, f"{public}.decode_image of a path", by_path)
    for name in ("read_file", "read_image"):
        yield Function("torchvision", f"torchvision.io.{name}", f"from_file({_IO}.{name}, buffer)")
    write = _to_file(f"{_IO}.write_file(path, buffer)", "bin")
    yield Function("torchvision", "torchvision.io.write_file", write)
    metadata = f"{_CODECS}.get_image_metadata"
    yield Function("torchcodec", metadata, f"{metadata}(buffer).width")


_FUNCTIONAL = (
    *("resize(image, [{size}, {size}])", "center_crop(image, [{size}, {size}])"),
    *("crop(image, 1, 1, {size}, {size})", "five_crop(image, [{size}, {size}])[4]"),
    *("ten_crop(image, [{size}, {size}])[9]", "resized_crop(image, 0, 0, 2, 2, [{size}, {size}])"),
    *('pad(image, [{size}], padding_mode="reflect")', "hflip(image)", "vflip(image)"),
    *("rotate(image, {amount})", "affine(image, {amount}, [1, 1], 1.0, [0.0, 0.0])"),
    "perspective(image, [[0, 0], [7, 0], [7, 7], [0, 7]], [[1, 0], [7, 1], [6, 7], [0, 6]])",
    "elastic_transform(image, torch.zeros(1, *image.shape[-2:], 2))",
    *("gaussian_blur(image, [{kernel}, {kernel}])", "erase(image, 0, 0, {size}, {size}, 0)"),
    *(f"adjust_{name}(image, {{amount}})" for name in ("brightness", "contrast", "saturation")),
    *(f"adjust_{name}(image, {{amount}})" for name in ("hue", "gamma", "sharpness")),
    *(f"{name}(image)" for name in ("autocontrast", "equalize", "invert", "rgb_to_grayscale")),
    *("posterize(image, {kernel})", "solarize(image, {amount})", "normalize(image, [0.5], [0.2])"),
    *("convert_image_dtype(image)", "to_pil_image(image)", "to_tensor(image.numpy().T)"),
    "pil_to_tensor(functional.to_pil_image(image))",
)
_UTILS = (
    *("make_grid(image, {size})", "flow_to_image(image[..., :2, :, :].float())"),
    "draw_bounding_boxes(image, torch.tensor([[0, 0, {size}, {size}]]))",
    "draw_segmentation_masks(image, torch.ones(image.shape[-2:], dtype=torch.bool))",
    "draw_keypoints(image, torch.tensor([[[{size}, {size}]]]))",
)
_PILLOW = (
    *("resize(({size}, {size}))", "reduce({kernel})", "crop((1, 1, {size}, {size}))"),
    *("rotate({amount})", "transpose(0)", 'convert("L")', 'convert("HSV")', "quantize({size})"),
    *("filter(ImageFilter.GaussianBlur({kernel}))", "filter(ImageFilter.SHARPEN)", "histogram()"),
)
_OPENCV = (
    *("resize(image, ({size}, {size}))", "flip(image, 1)", "rotate(image, 0)"),
    *("cvtColor(image, cv2.COLOR_BGR2HSV)", "GaussianBlur(image, ({kernel}, {kernel}), 0)"),
    *("warpAffine(image, np.eye(2, 3), ({size}, {size}))", "equalizeHist(image)"),
    "copyMakeBorder(image, 1, 1, {size}, {size}, cv2.BORDER_REFLECT)",
)


def _transforms() -> Iterable[Function]:
    for library, public, prefix, calls in (
        ("pillow", "Image", "Image.fromarray(image)", _PILLOW),
        ("opencv", "cv2", "cv2", _OPENCV),
        ("torchvision", "torchvision.transforms.functional", "functional", _FUNCTIONAL),
        ("torchvision", "torchvision.utils", "torchvision.utils", _UTILS),
    ):
        for call in calls:
            yield Function(library, f"{public}.{call.partition('(')[0]}", f"{prefix}.{call}")


ENCODERS = tuple(_encoders())
"""Each gives the file's bytes."""
READERS = tuple(_readers())
TRANSFORMS = tuple(_transforms())
