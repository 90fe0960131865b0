"""What each format implements: a Reader tells a page's cost from its header, then decodes it."""

from abc import ABC, abstractmethod
from typing import IO, NamedTuple

from indexer.reading.picture import Picture


class Header(NamedTuple):
    """What is known of a page before it is decoded.

    memory: the most bytes that decoding it holds at once, the finished Picture included.
    """

    width: int
    height: int
    memory: int


class Reader(ABC):
    """One open file, used by one thread at a time. Pages count from 0 here.

    A Document checks page numbers and limits, and turns any exception into an ImageError. A
    Reader raises its own only where it knows the cause better.
    """

    pages = 1

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        self.file, self.max_pixels = file, max_pixels

    @abstractmethod
    def header(self, page: int) -> Header:
        """Describe a page without decoding it."""

    @abstractmethod
    def read(self, page: int, whole: bool) -> Picture:
        """Decode a page. Unless `whole` is set, the Picture may be a draft of reduced size."""

    def is_sideways(self, page: int) -> bool:
        """Whether standing the page upright exchanges its header's width and height."""
        return False

    def close(self) -> None:  # noqa: B027 - most readers hold nothing but the file
        """Release what the decoder holds. The file is the Document's to close."""
