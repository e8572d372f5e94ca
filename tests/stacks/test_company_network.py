"""Private indexes, logins, certificates and mirrors, set as users set them."""

import hashlib
import io
import json
import tarfile

import pytest

from pixelfault.errors import BuildError
from pixelfault.stacks.adhoc import resolve
from pixelfault.stacks.build import ensure_built
from pixelfault.stacks.choice import Choice
from pixelfault.stacks.index import releases
from pixelfault.stacks.mirror import configured_mirror
from pixelfault.stacks.sources import configured_sources
from pixelfault.stacks.stack import Stack
from tests.bisect.conftest import PYTHON
from tests.stacks.conftest import Server

PINNED = Stack("demo", PYTHON, 1, wheels=("demo==1.0",))


@pytest.fixture
def configure(home, monkeypatch):
    """configure(settings, ...) sets variables, and writes the files whose names have a dot."""

    def apply(settings, **fields):
        for name, template in settings.items():
            text = template.format(home=home, **fields)
            if "." in name:
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_text(text, encoding="utf-8")
            else:
                monkeypatch.setenv(name, text)

    return apply


def installed():
    """This lists, resolves and installs."""
    return Choice(requirements=("demo==1.0",)).open().versions["demo"]


def addresses():
    return [one and one.url for one in configured_sources().indexes]


@pytest.mark.parametrize(
    "settings",
    [
        {"PIP_INDEX_URL": "{url}"},
        {"UV_DEFAULT_INDEX": "work={url}/"},
        {".config/pip/pip.conf": "\ufeff[global]\r\n\r\nIndex_URL = {url}\r\n"},
        {".pip/pip.conf": "[install]\nindex-url = {url}\n[global]\nindex-url = /weaker"},
        {"system/pip/pip.conf": "[global]\nindex-url = {url}"},
        {"PIP_CONFIG_FILE": "{home}/my.ini", "my.ini": "[global]\nindex-url = {url}"},
        {".config/uv/uv.toml": "\ufeff[[index]]\r\nurl = '{url}'\r\ndefault = true"},
        {"system/uv/uv.toml": "[pip]\nindex-url = '{url}'"},
        {"UV_CONFIG_FILE": "{home}/my.toml", "my.toml": "index-url = '{url}'"},
        {"UV_INDEX_URL": "{url}", ".config/pip/pip.conf": "[global]\nextra-index-url = /"},
        {"PIP_INDEX_URL": "{url}", "PIP_EXTRA_INDEX_URL": "{home}/absent"},
        {
            "PIP_INDEX_URL": "{url}",
            ".config/uv/uv.toml": "[[index]]\nname = 'gpu'\nurl = '/'\nexplicit = true",
        },
    ],
)
def test_a_private_index_takes_the_public_ones_place(configure, settings):
    configure(settings, url="http://127.0.0.1/simple")
    assert addresses() == ["http://127.0.0.1/simple"]


@pytest.mark.parametrize("name", [".config/pip/pip.conf", ".config/uv/uv.toml", ".condarc"])
def test_settings_that_cannot_be_read_are_not_passed_over(configure, name):
    configure({name: "[ s3cret\n= :"})
    with pytest.raises(BuildError, match=f"{name} cannot be read") as caught:
        configured_sources(), configured_mirror()
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    "settings",
    [
        {".config/pip/pip.conf": "[global]\nindex-url = http://me:s3cret%40@{host}/simple"},
        {
            "UV_DEFAULT_INDEX": "my-work=http://{host}/simple",
            "UV_INDEX_MY_WORK_USERNAME": "me",
            "UV_INDEX_MY_WORK_PASSWORD": "s3cret@",
        },
        {
            "PIP_INDEX_URL": "http://{host}/simple",
            ".netrc": "machine 127.0.0.1 login me password s3cret@",
        },
    ],
)
def test_a_login_is_used_and_never_stored(serve, configure, cache, settings):
    index = serve()
    index.publish("demo", "1.0")
    index.login = b"me:s3cret@"
    configure(settings, host=index.root.removeprefix("http://"))
    assert installed() == "1.0"
    stored = [path for path in cache.rglob("*") if path.is_file() and not path.is_symlink()]
    assert not [path for path in stored if b"s3cret" in path.read_bytes()]


def failures():
    """Of listing, resolving and installing."""
    for step in (lambda: releases("demo"), lambda: resolve(["demo"]), lambda: ensure_built(PINNED)):
        with pytest.raises(BuildError) as caught:
            step()
        yield str(caught.value)


def test_a_refused_login_is_named_and_not_shown(serve, configure):
    index = serve()
    index.login = b"me:right"
    configure({"PIP_INDEX_URL": index.url.replace("//", "//me:s3cret@")})
    for message in failures():
        assert "refused the credentials" in message
        assert "s3cret" not in message


@pytest.mark.parametrize(
    "settings",
    [
        {"SSL_CERT_FILE": "{file}"},
        {".config/pip/pip.conf": "[global]\ncert = {file}"},
        {"PIP_TRUSTED_HOST": "127.0.0.1"},
    ],
)
def test_a_company_certificate_can_be_trusted(serve, configure, settings):
    index = serve(tls=True)
    index.publish("demo", "1.0")
    configure({"PIP_INDEX_URL": index.url, **settings}, file=index.authority)
    assert installed() == "1.0"


def test_an_untrusted_certificate_is_named(serve, configure):
    configure({"PIP_INDEX_URL": serve(tls=True).url, "UV_HTTP_RETRIES": "0"})
    assert all("certificate is not trusted" in message for message in failures())


def test_listing_outlasts_a_short_outage(index):
    index.publish("demo", "1.0")
    index.outages = 2
    assert [str(one.version) for one in releases("demo")] == ["1.0"]


def test_an_outage_is_named_and_not_remembered_as_a_resolution(index, monkeypatch):
    index.publish("demo", "1.0", requires=["helper"], day="2020-01-01")
    index.publish("helper", "1.0", day="2019-01-01")
    index.publish("helper", "2.0", day="2025-01-01")
    releases("demo")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.outages = 1
    with pytest.raises(BuildError, match="failing or overloaded"):
        resolve(["demo==1.0"])
    assert resolve(["demo==1.0"]).versions["helper"] == "1.0"


@pytest.mark.parametrize(
    ("variable", "listed"), [("UV_INDEX", ["1.0"]), ("PIP_EXTRA_INDEX_URL", ["1.0", "2.0"])]
)
def test_an_extra_index_ranks_as_its_own_tool_ranks_it(serve, configure, variable, listed):
    default, extra = serve(), serve()
    default.publish("demo", "2.0")
    default.publish("helper", "1.0")
    extra.publish("demo", "1.0", requires=["helper"])
    configure({"PIP_INDEX_URL": default.url, variable: extra.url})
    assert [str(one.version) for one in releases("demo")] == listed
    assert installed() == "1.0"


def test_an_index_on_disk_adds_its_releases_and_says_nothing_of_others(serve, configure, caplog):
    default = serve()
    default.publish("demo", "1.0")
    default.publish("other", "1.0")
    link = "<a href='demo-2.0-py3-none-any.whl'>demo-2.0-py3-none-any.whl</a>"
    settings = {"PIP_INDEX_URL": default.url, "PIP_EXTRA_INDEX_URL": "file://{home}/simple"}
    configure({**settings, "simple/demo/index.html": link})
    assert [len(releases(name)) for name in ("demo", "other")] == [2, 1]
    assert not caplog.records


def test_a_folder_of_wheels_serves_where_there_is_no_index(configure, home):
    wheels = Server()
    wheels.publish("demo", "1.0")
    wheels.publish("other", "2.0")
    for name, content in wheels.files.items():
        (home / name).write_bytes(content)
    configure({".config/pip/pip.conf": "[global]\nno-index = true\nfind-links = {home}"})
    assert addresses() == []
    assert [str(one.version) for one in releases("demo")] == ["1.0"]
    assert installed() == "1.0"


@pytest.mark.parametrize(
    "settings",
    [
        {"PIXELFAULT_CONDA_CHANNEL": "{base}/conda-forge", ".condarc": "channel_alias: /weaker"},
        {"CONDA_CHANNEL_ALIAS": "{base}/"},
        {".condarc": "\ufeffchannel_alias: {base}\r\n"},
        {".condarc": "custom_channels:\n  conda-forge: {base}"},
        {".condarc": "channels: [defaults, '{base}/conda-forge']"},
        {".mambarc": "mirrored_channels:\n  conda-forge:\n    - {base}/conda-forge"},
        {"CONDARC": "{home}/my.yml", "my.yml": "channel_alias: $MIRROR", "MIRROR": "{base}"},
    ],
)
def test_a_conda_mirror_is_found(configure, settings):
    configure(settings, base="http://127.0.0.1/conda")
    assert configured_mirror().address == "http://127.0.0.1/conda/conda-forge"


class Channel(Server):
    """A conda channel with one package, `tiny`."""

    def __init__(self):
        super().__init__()
        record = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "depends": []}
        record |= {"subdir": "noarch", "noarch": "generic"}
        members = {"info/index.json": json.dumps(record), "info/files": "tiny.txt", "tiny.txt": "!"}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
            for name, text in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        record["sha256"] = hashlib.sha256(packed.getvalue()).hexdigest()
        self.files = {
            "/conda-forge/noarch/tiny-1-0.tar.bz2": packed.getvalue(),
            "/conda-forge/noarch/repodata.json": json.dumps(
                {"packages": {"tiny-1-0.tar.bz2": record}}
            ).encode(),
        }

    def answer(self, path):
        return self.files.get(path)


def test_a_conda_mirror_serves_both_solving_and_downloading(serve, configure, cache):
    channel = serve(Channel(), tls=True)
    channel.login = b"me:s3cret"
    stack = Stack("tiny", PYTHON, 1, conda=("tiny ==1 0",))
    trusted = f"\nssl_verify: {channel.authority}"
    for login, trust, cause in (("me:s3cret", "", "not trusted"), ("me:s3", trusted, "refused")):
        alias = channel.root.replace("//", f"//{login}@")
        configure({".condarc": f"channel_alias: {alias}{trust}"})
        with pytest.raises(BuildError, match=cause) as caught:
            ensure_built(stack)
        assert login not in str(caught.value)
    configure({".condarc": f"channel_alias: {channel.root.replace('//', '//me:s3cret@')}{trusted}"})
    assert (ensure_built(stack).prefix / "tiny.txt").read_text() == "!"
    assert not [one for one in cache.rglob("*.json") if "s3cret" in one.read_text()]
