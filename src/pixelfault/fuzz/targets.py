"""What can be fuzzed, and which of it an environment has the libraries for."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from hypothesis.strategies import SearchStrategy

from pixelfault.errors import SetupError
from pixelfault.fuzz.decoding import DECODERS, Decoder
from pixelfault.fuzz.example import Example
from pixelfault.fuzz.functions import ENCODERS, TRANSFORMS
from pixelfault.fuzz.properties import datasets, equivalents, exact, files, tensors
from pixelfault.libraries import library_of
from pixelfault.stacks.environment import Environment
from pixelfault.stacks.requirements import parse_requirement
from pixelfault.tables import suggestion

_IMAGE_LIBRARIES = tuple(decoder.library for decoder in DECODERS)


@dataclass(frozen=True)
class CoverageTarget:
    decoder: Decoder
    kind: str
    engine = "atheris"
    weight = 1

    @property
    def name(self) -> str:
        return f"{self.decoder.library}-{self.kind}"

    @property
    def libraries(self) -> tuple[str, ...]:
        return (self.decoder.library,)

    @property
    def summary(self) -> str:
        return f"Malformed {self.kind.upper()} files, guided by coverage"


@dataclass(frozen=True)
class PropertyTarget:
    name: str
    summary: str
    examples: Callable[[Collection[str], bool], SearchStrategy[Example]]
    """Its arguments are the libraries that are installed, and whether there is a GPU."""
    libraries: tuple[str, ...] = _IMAGE_LIBRARIES
    """It runs on those of them that are installed."""
    crosses_libraries: bool = False
    """An example about one library may use another."""
    weight: int = 1
    """Its share of the time. A target with many calls needs more to try each as often."""
    sweep: Callable[[Collection[str], bool, int], Iterable[Example]] = lambda *_: ()
    """Examples to go through beside those drawn. The last argument is the seed."""
    engine = "hypothesis"


Target = CoverageTarget | PropertyTarget
TARGETS: tuple[Target, ...] = (
    PropertyTarget(
        "malformed", "Malformed image files", lambda found, _: files.malformed(found), weight=2
    ),
    PropertyTarget(
        "agreement", "Valid files give the right pixels", lambda found, _: files.agreement(found)
    ),
    PropertyTarget(
        "equivalents",
        "A picture is the same however it is stored",
        lambda found, _: equivalents.equivalents(found),
        ("pillow", "opencv"),
    ),
    PropertyTarget("readers", "Encoded bytes in odd tensors and arrays", tensors.readers),
    PropertyTarget(
        "encoders",
        "Saving odd tensors and arrays; round trips",
        tensors.encoders,
        sweep=partial(tensors.swept, ENCODERS),
    ),
    PropertyTarget(
        "transforms",
        "Transforming odd tensors and arrays",
        tensors.transforms,
        ("pillow", "opencv", "torchvision"),
        weight=6,
        sweep=partial(tensors.swept, TRANSFORMS),
    ),
    PropertyTarget(
        "roundtrips",
        "Lossless files give back what was written",
        lambda found, _: exact.roundtrips(found),
        crosses_libraries=True,
    ),
    PropertyTarget(
        "laws",
        "Transforms give what plain NumPy gives",
        lambda found, _: exact.laws(found),
        ("pillow", "opencv", "torchvision"),
        weight=3,
    ),
    PropertyTarget("threads", "Saving from many threads", lambda found, _: tensors.threads(found)),
    *(CoverageTarget(decoder, kind) for decoder in DECODERS for kind in decoder.formats),
    PropertyTarget("huge", "Images past 2^31 elements", lambda found, _: tensors.huge(found)),
    PropertyTarget(
        "ffcv", "Odd fields and damaged .beton files", lambda *_: datasets.datasets(), ("ffcv",)
    ),
)


def find_targets(names: Sequence[str]) -> list[Target]:
    by_name = {target.name: target for target in TARGETS}
    for name in names:
        if name.lower() not in by_name:
            raise SetupError(
                f"There is no target {name!r}.{suggestion(name, by_name)} "
                "`pixelfault fuzz --list` names them."
            )
    return [by_name[name] for name in dict.fromkeys(map(str.lower, names))]


def libraries_asked_for(requirements: Sequence[str]) -> frozenset[str]:
    """Those that `--with` names. What is installed only beside them is then not fuzzed."""
    asked = {library_of(parse_requirement(text).name) for text in requirements}
    return frozenset(asked.intersection(name for target in TARGETS for name in target.libraries))


def companions(named: Sequence[Target]) -> list[str]:
    """List what `--with` has to install besides the library under test."""
    guided = any(one.engine == "atheris" for one in named)
    return ["numpy", "pillow", "atheris"] if guided else ["numpy", "pillow"]


def lacking(target: Target, environment: Environment) -> str | None:
    """Name the package without which the target cannot run there."""
    if not any(library in environment.versions for library in target.libraries):
        return " or ".join(target.libraries)
    needed = ("numpy", "atheris") if target.engine == "atheris" else ("numpy",)
    return next((name for name in needed if name not in environment.versions), None)


def runnable(named: Sequence[Target], environment: Environment) -> list[Target]:
    """Return the targets named, all of which must be able to run; or else all that can."""
    usable = [target for target in named or TARGETS if not lacking(target, environment)]
    if len(usable) < max(len(named), 1):
        target = next(target for target in named or TARGETS if target not in usable)
        raise SetupError(
            f"Target {target.name} needs {lacking(target, environment)}, which {environment.name} "
            "lacks. Install it, or choose another environment, such as --stack "
            f"{'ffcv' if target.name == 'ffcv' else 'latest'}."
        )
    return usable
