"""Where wheels come from: the indexes, logins and certificates set for uv or pip.

Nothing else is taken from those tools' settings, so that a stack is the same for everyone.
"""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from pixelfault.stacks.causes import MachineError

_NAMED = re.compile(r"([\w.-]+)=(.+)")
_TRUE = ("1", "true", "yes", "on")
_FIRST_INDEX = "first-index"


@dataclass(frozen=True)
class Server:
    url: str
    """Its address without the login, which makes it safe to show and to store."""
    login: tuple[str, str] | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Server":
        """Read `URL`, `name=URL` or a folder. A name's login may be in uv's variables."""
        named = _NAMED.fullmatch(text)
        name, address = named.groups() if named else ("", text)
        if "://" not in address:
            return cls(Path(address).expanduser().absolute().as_uri())
        try:
            parts = urlsplit(address)
            _ = parts.port  # a slash in a password shows as a bad port
        except ValueError:
            raise MachineError(
                "The address of an index or mirror is malformed. Check it, and percent-encode "
                "any / # ? or [ in its password."
            ) from None
        prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', name.upper())}"
        login = (os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", ""))
        if not any(login):
            login = (unquote(parts.username or ""), unquote(parts.password or ""))
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        return cls(bare.geturl().rstrip("/"), login if any(login) else None)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def path(self) -> Path | None:
        """Where it is, if it is on this machine's disks."""
        parts = urlsplit(self.url)
        return Path(unquote(parts.path)) if parts.scheme == "file" else None


@dataclass(frozen=True)
class Sources:
    indexes: tuple[Server | None, ...]
    """In the order in which they are asked. None stands for the public index."""
    wheelhouses: tuple[Server, ...]
    """Flat folders or pages of wheels: `find-links`."""
    strategy: str
    """As uv names it."""
    certificates: tuple[Path, ...]
    """Authorities to trust besides the system's."""
    insecure_hosts: tuple[str, ...]
    client_certificate: str | None
    proxy: str | None = field(repr=False)
    keyring: str | None

    @property
    def identity(self) -> list[str | None]:
        """What a remembered resolution depends on."""
        servers = (*self.indexes, *self.wheelhouses)
        return [self.strategy, *(one.url if one else None for one in servers)]

    @property
    def first_index_wins(self) -> bool:
        return self.strategy == _FIRST_INDEX

    def servers(self) -> list[Server]:
        """The indexes, with the public one spelled out."""
        if all(self.indexes):
            return list(filter(None, self.indexes))
        from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to import

        return [one or Server.parse(PYPI_SIMPLE_ENDPOINT) for one in self.indexes]

    def uv_variables(self) -> dict[str, str]:
        """Logins go in variables of their own, so that no address in uv's log holds one."""
        variables = {
            "UV_INDEX_STRATEGY": self.strategy,
            "UV_FIND_LINKS": ",".join(_with_login(one) for one in self.wheelhouses),
            "UV_INSECURE_HOST": " ".join(self.insecure_hosts),
            "UV_KEYRING_PROVIDER": self.keyring,
            "SSL_CLIENT_CERT": self.client_certificate,
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), self.proxy),
        }
        named = []
        for number, server in enumerate(self.servers() if any(self.indexes) else ()):
            named.append(f"source{number}={server.url}")
            for part, value in zip(("USERNAME", "PASSWORD"), server.login or (), strict=False):
                variables[f"UV_INDEX_SOURCE{number}_{part}"] = value
        if named:
            variables |= {"UV_INDEX": " ".join(named[:-1]), "UV_DEFAULT_INDEX": named[-1]}
        return {name: value for name, value in variables.items() if value}


def _with_login(server: Server) -> str:
    login = ":".join(quote(part, safe="") for part in server.login or ())
    return server.url.replace("://", f"://{login}@", 1) if login else server.url


def configured_sources() -> Sources:
    """Variables outrank files, and among either, uv's outrank pip's."""
    uv, pip = _UvSettings.read(), _pip_settings()
    uv_default = _variable("UV_DEFAULT_INDEX", "UV_INDEX_URL")
    if not uv_default and not _variable("PIP_INDEX_URL"):
        uv_default = uv.default
    address = uv_default or pip.get("index-url")
    default = Server.parse(address) if address else None
    extras = [*_words("UV_INDEX"), *_words("UV_EXTRA_INDEX_URL"), *uv.extras]
    wheelhouses = [*filter(None, os.environ.get("UV_FIND_LINKS", "").split(",")), *uv.wheelhouses]
    strategy = _variable("UV_INDEX_STRATEGY") or uv.get("index-strategy") or _FIRST_INDEX
    indexes = [*map(Server.parse, extras), default]
    if not uv_default and not extras:
        others = map(Server.parse, pip.get("extra-index-url", "").split())
        # As pip does, pass over a folder that is absent, and take the best version of them all.
        if present := [one for one in others if not one.path or one.path.exists()]:
            indexes, strategy = [default, *present], "unsafe-best-match"
    if uv.get("no-index") or (pip.get("no-index", "").lower() in _TRUE and not uv_default):
        # Only now: beside an index, a local torch+cpu would displace the build that was asked for.
        indexes, wheelhouses = [], [*wheelhouses, *pip.get("find-links", "").split()]
    certificates = (pip.get("cert"), _variable("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
    return Sources(
        indexes=tuple(indexes),
        wheelhouses=tuple(map(Server.parse, wheelhouses)),
        strategy=strategy,
        certificates=tuple({Path(one).expanduser().absolute(): 0 for one in certificates if one}),
        insecure_hosts=(
            *_words("UV_INSECURE_HOST"),
            *(uv.get("allow-insecure-host") or ()),
            *pip.get("trusted-host", "").split(),
        ),
        client_certificate=_variable("SSL_CLIENT_CERT") or pip.get("client-cert"),
        proxy=None if _variable("HTTPS_PROXY", "https_proxy") else pip.get("proxy"),
        keyring=_variable("UV_KEYRING_PROVIDER") or uv.get("keyring-provider"),
    )


@dataclass
class _UvSettings:
    """The user's and the system's uv.toml. The project in the current folder has no say."""

    tables: list[Mapping[str, Any]] = field(default_factory=list)
    default: str | None = None
    extras: list[str] = field(default_factory=list)
    wheelhouses: list[str] = field(default_factory=list)

    @classmethod
    def read(cls) -> "_UvSettings":
        settings = cls()
        for path in _uv_files():
            try:
                table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
                settings._add(table.get("pip", {}), path.parent)
                settings._add(table, path.parent)
            except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
                raise unreadable(path, error) from None
        return settings

    def _add(self, table: Mapping[str, Any], folder: Path) -> None:
        def located(address: str) -> str:
            return address if "://" in address else str(folder.absolute() / address)

        self.tables.append(table)
        for index in table.get("index", ()):
            address = located(index["url"])
            if "name" in index:
                address = f"{index['name']}={address}"
            if index.get("format") == "flat":
                self.wheelhouses.append(address)
                if index.get("default"):
                    self.tables.append({"no-index": True})
            elif index.get("default"):
                self.default = self.default or address
            elif not index.get("explicit"):
                self.extras.append(address)
        if "index-url" in table:
            self.default = self.default or located(table["index-url"])
        self.extras += map(located, table.get("extra-index-url", ()))
        self.wheelhouses += map(located, table.get("find-links", ()))

    def get(self, key: str) -> Any:
        return next((table[key] for table in self.tables if key in table), None)


def _uv_files() -> list[Path]:
    """Strongest first."""
    if chosen := _variable("UV_CONFIG_FILE"):
        return [Path(chosen)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return []
    system = [folder / "uv/uv.toml" for folder in (*_system_folders(), Path("/etc"))]
    user = [user_folder() / "uv/uv.toml"]
    return [*filter(os.path.isfile, user), *list(filter(os.path.isfile, system))[:1]]


def _pip_settings() -> dict[str, str]:
    """What `pip install` would go by."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _pip_files()):
        parser = configparser.RawConfigParser()
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, ValueError) as error:
            raise unreadable(path, error) from None
        for name in filter(parser.has_section, sections):
            sections[name] |= parser.items(name)
    variables = {name[4:]: value for name, value in os.environ.items() if name.startswith("PIP_")}
    return {
        name.lower().replace("_", "-"): value
        for layer in (*sections.values(), variables)
        for name, value in layer.items()
        if value
    }


def _pip_files() -> list[Path]:
    """Weakest first."""
    chosen = _variable("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    system = [*(folder / "pip/pip.conf" for folder in _system_folders()), Path("/etc/pip.conf")]
    site = Path(_variable("VIRTUAL_ENV", "CONDA_PREFIX") or sys.prefix, "pip.conf")
    if chosen and os.path.exists(chosen):
        return [*system, site, Path(chosen)]
    return [*system, Path.home() / ".pip/pip.conf", user_folder() / "pip/pip.conf", site]


def certificate_files(places: Iterable[Path]) -> list[Path]:
    """Each place is a bundle, or a folder of certificates that OpenSSL has hashed."""
    files = []
    for place in places:
        if not os.access(place, os.R_OK):
            raise MachineError(
                f"The certificates in {place} cannot be read. Correct pip's `cert`, PIP_CERT or "
                "REQUESTS_CA_BUNDLE."
            )
        files += sorted(place.glob("*.[0-9]")) if place.is_dir() else [place]
    return files


def user_folder() -> Path:
    return Path(_variable("XDG_CONFIG_HOME") or Path.home() / ".config")


def _system_folders() -> list[Path]:
    return [Path(one) for one in (_variable("XDG_CONFIG_DIRS") or "/etc/xdg").split(":") if one]


def unreadable(path: Path, error: Exception) -> MachineError:
    """The parser's own words are left out: they quote the line, which may hold a password."""
    return MachineError(
        f"{path} cannot be read ({type(error).__name__}), and may say where packages must come "
        "from. Fix it, or move it away."
    )


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _words(name: str) -> list[str]:
    return os.environ.get(name, "").split()
