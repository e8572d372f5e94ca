"""A remote image, which is a container of one member with no name."""

from pixelfault.samples.remote import open_stream
from pixelfault.samples.sample import LARGEST_MEMBER, Member
from pixelfault.units import MIB


class Reader:
    position = 0

    def __init__(self, path: str) -> None:
        self._url = path

    def read(self, member: Member) -> bytes:
        data = bytearray()
        with open_stream(self._url) as stream:
            while len(data) <= LARGEST_MEMBER and (piece := stream.read(MIB)):
                data += piece
        return bytes(data)

    def close(self) -> None:
        """Nothing is open between two reads."""
