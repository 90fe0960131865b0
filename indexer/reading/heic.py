"""HEIC, the format of phones' photographs. A file gives its primary image."""

from typing import IO

import pillow_heif

from indexer.reading.picture import Picture
from indexer.reading.pillow import stored_pixels
from indexer.reading.reader import Header, Reader

_BYTES_A_PIXEL = 16  # measured, with 10 bits a sample and no subsampling


class HeicReader(Reader):
    """libheif applies the file's turns and crops itself. No plugin is registered with Pillow."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        file.seek(0)
        self._content = file.read()

    def header(self, page: int) -> Header:
        width, height = pillow_heif.open_heif(self._content).size
        return Header(width, height, width * height * _BYTES_A_PIXEL)

    def read(self, page: int, whole: bool) -> Picture:
        return stored_pixels(pillow_heif.open_heif(self._content).to_pillow())
