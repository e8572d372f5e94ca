import pkgutil
import subprocess
import sys

import pytest

import pixelfault.fuzz  # noqa: F401 (it loads `fuzzers`)
from pixelfault.moved import MOVED

TABLE = """
import sys
from pixelfault import moved
moved.MOVED.update({
    "gone.deep.sizes": "units",
    "gone.deep.sizes:Oops": "errors:SetupError",
    "paths:size_of": "units:parse_size",
    "paths:MIB": "units",
})
sys.meta_path.insert(0, moved.OldNameFinder())
"""


@pytest.mark.parametrize(
    "code",
    [
        "import pixelfault.gone.deep.sizes as old; assert old.parse_size('1M') == old.MIB",
        "from pixelfault.gone.deep import sizes; assert sizes.Oops.__name__ == 'SetupError'",
        "from pixelfault.gone.deep.sizes import *; assert MIB and Oops",
        "from pixelfault.paths import MIB, data_dir, size_of; assert size_of('1M') == MIB",
        "import pixelfault.paths as old; assert not hasattr(old, 'GIB')",
        "import pixelfault.gone.deep.sizes; assert 'pixelfault.units' not in sys.modules",
    ],
)
def test_each_kind_of_move(code):
    subprocess.run([sys.executable, "-c", TABLE + code], check=True)


def test_every_line_of_the_table_leads_somewhere():
    for old, new in MOVED.items():
        for name in (old, new):
            pkgutil.resolve_name(name if name.startswith("fuzzers") else f"pixelfault.{name}")
