import io
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fuzzers.formats import FORMATS, jpeg, png
from pixelfault.fuzz.properties.files import picture
from pixelfault.fuzz.seeds import seeds
from pixelfault.paths import data_dir

MODELS = {"png": png, "jpeg": jpeg}
pytestmark = pytest.mark.filterwarnings("ignore")


def decodes(data):
    try:
        with Image.open(io.BytesIO(data)) as image:
            for frame in range(getattr(image, "n_frames", 1)):
                image.seek(frame)
                image.load()
    except Exception:
        return False
    return True


def mutants(kind, count, depth):
    for number in range(count):
        rng = Random(number)
        data = rng.choice(seeds(kind))
        for _ in range(depth):
            data = FORMATS[kind].mutate(data, rng)
        yield data


@pytest.mark.parametrize("kind", MODELS)
@given(tail=st.binary(max_size=80), cut=st.integers(8, 400))
def test_any_bytes_survive_parsing(kind, tail, cut):
    data = seeds(kind)[0][:cut] + tail
    assert MODELS[kind].dump(MODELS[kind].parse(data)) == data
    assert isinstance(FORMATS[kind].traits(data), set)


@pytest.mark.parametrize("kind", MODELS)
def test_mutants_differ_and_many_still_decode(kind):
    small = [one for one in mutants(kind, 300, 2) if MODELS[kind].declared_pixels(one) < 2**18]
    assert len(set(small) - set(seeds(kind))) > 250
    assert 0.3 < sum(map(decodes, small)) / 300 < 0.9


@pytest.mark.parametrize("kind", MODELS)
def test_deep_mutants_can_be_mutated_and_simplified(kind):
    for data in mutants(kind, 150, 12):
        assert MODELS[kind].dump(MODELS[kind].parse(data)) == data
        assert list(FORMATS[kind].simpler(data))


def test_checksums_are_mostly_right_and_sometimes_wrong():
    wrong = ["wrong checksum" in FORMATS["png"].traits(one) for one in mutants("png", 500, 1)]
    assert 0.01 < sum(wrong) / len(wrong) < 0.15


def test_a_huge_chunk_length_does_not_hide_the_kind_of_picture():
    chunks = png.still(Random(0), png.Header(4, 4, depth=1, colour=png.GRAY))
    data = png.dump(chunks[:-1]) + b"\x7f\xff\xff\xffIEND"
    assert FORMATS["png"].traits(data) == {"huge chunk length", "gray", "under 8 bits"}


def test_a_first_frame_that_does_not_fill_the_canvas_is_a_trait():
    header = png.Header(4, 4)
    chunks = png.animated(Random(0), header, frames=2)
    wider = [header._replace(width=5).chunk(), *chunks[1:]]
    found = [FORMATS["png"].traits(png.dump(one)) for one in (chunks, wider)]
    assert ["first frame of another size" in one for one in found] == [False, True]


def test_the_seeds_are_valid_and_of_every_kind():
    assert all(map(decodes, seeds("png") + seeds("jpeg")))
    headers = {png.header_of(png.parse(data))[2:] for data in seeds("png")}
    assert headers == {(d, c, 0, 0, interlace) for c, d in png.KINDS for interlace in (0, 1)}
    assert len(headers) == 30
    assert any(Image.open(io.BytesIO(data)).n_frames == 3 for data in seeds("png"))
    faults = {"wrong checksum", "damaged pixel data", "cut short", "short palette"}
    assert not any(faults & FORMATS["png"].traits(data) for data in seeds("png"))
    traits = set().union(*map(FORMATS["jpeg"].traits, seeds("jpeg")))
    assert {"progressive", "cmyk", "gray", "restart interval"} <= traits
    sampling = {Image.open(io.BytesIO(data)).layer[0][1:3] for data in seeds("jpeg")}
    assert sampling == {(1, 1), (2, 1), (2, 2), (1, 2), (4, 1)}


def test_the_script_generates_the_seeds(tmp_path):
    corpus = data_dir("corpus")
    command = [sys.executable, "-m", "corpus.generate_seeds", tmp_path]
    subprocess.run(command, cwd=corpus.parent, check=True)
    made, shipped = (
        {path.relative_to(root): np.asarray(Image.open(path)).shape for path in root.glob("*/*")}
        for root in (tmp_path, corpus / "seeds")
    )
    assert made == shipped


@pytest.mark.parametrize("interlace", [0, 1])
@pytest.mark.parametrize(("colour", "depth"), png.KINDS)
def test_the_expected_pixels_are_what_pillow_reads(colour, depth, interlace):
    data, rgba, _ = picture(png.Header(11, 6, depth, colour, interlace=interlace))
    image = Image.open(io.BytesIO(data))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    read = np.asarray(image.convert("RGBA"), int).ravel()
    assert np.abs(read - np.frombuffer(rgba, np.uint8)).max() <= (depth == 16)
