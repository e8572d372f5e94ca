import io
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pixelfault.cases.outcome import Outcome
from pixelfault.cases.triggers import DecodingCases
from pixelfault.probe.traits import traits_of, traits_of_file


def encoded(mode, kind, orientation=None, **options):
    if orientation:
        exif = Image.Exif()
        exif[274] = orientation
        options["exif"] = exif
    file = io.BytesIO()
    Image.new(mode, (9, 7)).save(file, kind, **options)
    return file.getvalue()


FILES = {
    "jpeg, subsampled": encoded("RGB", "JPEG", progressive=True),
    "jpeg": encoded("RGB", "JPEG", 1, subsampling=0),
    "jpeg, rotated, orientation 6, gray": encoded("L", "JPEG", 6),
    "jpeg, cmyk": encoded("CMYK", "JPEG"),
    "png, 16 bits, gray": encoded("I;16", "PNG"),
    "png, under 8 bits, palette, alpha": encoded("P", "PNG", bits=4, transparency=0),
    "png, alpha, rotated, orientation 3": encoded("RGBA", "PNG", 3),
    "tiff, cmyk": encoded("CMYK", "TIFF"),
    "tiff, 16 bits, gray": encoded("I;16B", "TIFF"),
    "tiff, alpha, rotated, orientation 8": encoded("RGBA", "TIFF", 8),
    "webp, alpha, rotated, orientation 5": encoded("RGBA", "WEBP", 5),
    "webp, alpha": encoded("RGBA", "WEBP", lossless=True),
    "gif, palette": encoded("P", "GIF"),
    "bmp, palette": encoded("P", "BMP"),
}


@pytest.mark.parametrize("expected", FILES)
def test_a_files_header_gives_its_traits(expected, tmp_path):
    (tmp_path / "file").write_bytes(FILES[expected])
    assert ", ".join(traits_of_file(str(tmp_path / "file"))) == expected


@pytest.mark.parametrize("comment", range(3880, 4100, 7))
def test_a_jpegs_traits_hold_wherever_its_header_ends(comment, tmp_path):
    (tmp_path / "file").write_bytes(encoded("CMYK", "JPEG", comment=b"x" * comment))
    assert traits_of_file(str(tmp_path / "file")) == ["jpeg", "cmyk"]


def test_an_empty_or_missing_file_has_none(tmp_path):
    (tmp_path / "empty").touch()
    assert traits_of_file(str(tmp_path / "empty")) == traits_of_file(str(tmp_path / "no")) == []


@given(st.sampled_from(list(FILES)), st.integers(12, 200), st.binary(max_size=40))
def test_a_damaged_header_still_gives_its_format(name, kept, rest):
    assert traits_of(FILES[name][:kept] + rest)[0] == name.partition(",")[0]


def cases(library, version):
    known = DecodingCases(library, SimpleNamespace(versions={library: version}, from_conda=()))
    return lambda *arguments: [case.name for case in known.met_by(*arguments)]


def test_a_case_needs_the_library_the_release_the_traits_and_the_outcome():
    deep = ["png", "16 bits", "gray"]
    assert cases("pillow", "11.0.0")(deep) == ["pillow/gray16_convert_white_wrong"]
    assert cases("pillow", "11.0.0")(deep, Outcome.CRASH) == []
    assert cases("pillow", "11.0.0")(["png", "16 bits"]) == []
    assert cases("opencv", "4.10.0.84")(deep) == []
    crash = ["torchvision/png_16bit_crash"]
    assert cases("torchvision", "0.10.1")(deep, Outcome.CRASH) == crash
    assert cases("torchvision", "0.20.1")(deep, Outcome.CRASH) == []
