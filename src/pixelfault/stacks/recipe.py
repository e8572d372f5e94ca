"""Build a package with a stack's own script, where the package's build cannot do what is needed."""

import hashlib
import shutil
from collections.abc import Mapping

from packaging.utils import canonicalize_name

from pixelfault.errors import BuildError
from pixelfault.stacks.cache import Slot
from pixelfault.stacks.environment import process_variables
from pixelfault.stacks.index import source_archive
from pixelfault.stacks.stack import Recipe
from pixelfault.stacks.tools import Tools

_UNPACK = 'cd "$FOLDER"; tar --extract --file=source.tar.gz --strip-components=1'


def follow(
    recipe: Recipe, slot: Slot, python: str, tools: Tools, variables: Mapping[str, str]
) -> None:
    """Run the script in the unpacked source, and record the package as installed."""
    name, _, version = recipe.source.partition("==")
    tools.progress(f"{tools.stack_name}: downloading the source of {recipe.source}")
    archive = source_archive(name, version)
    if hashlib.sha256(archive).hexdigest() != recipe.sha256:
        raise BuildError(
            f"The index serves a source of {recipe.source} with another SHA-256 than the "
            "stack's. Tell its keeper, or use another."
        )
    folder = slot.prefix / "recipe"
    folder.mkdir()
    (folder / "source.tar.gz").write_bytes(archive)
    places = {"FOLDER": str(folder), "PREFIX": str(slot.prefix)}
    tools.run(
        f"compiling {recipe.source}",
        ["sh", "-ec", f"exec >&2; {_UNPACK}\n{recipe.script}"],
        {**process_variables(managed=True), **variables, **places},
    )
    record = f"{canonicalize_name(name).replace('-', '_')}-{version}.dist-info"
    installed = slot.prefix / "lib" / f"python{python}" / "site-packages" / record
    installed.mkdir()
    shutil.copy(folder / "PKG-INFO", installed / "METADATA")
    shutil.rmtree(folder)
