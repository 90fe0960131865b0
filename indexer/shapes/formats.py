"""Which files count as images, and how large they may be. Importing this loads no library."""

# A 600 dpi scan of an A3 page has 70 million pixels.
MAX_PIXELS = 100_000_000

# Pillow's name for each format that is read. All are decoded in this process.
FORMATS = {
    "PNG": (".png", ".apng"),
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "GIF": (".gif",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "WEBP": (".webp",),
    "PPM": (".pbm", ".pgm", ".ppm", ".pnm", ".pfm"),
    "JPEG2000": (".jp2", ".j2k", ".jpx", ".jpf"),
    "AVIF": (".avif",),
    "ICO": (".ico",),
    "QOI": (".qoi",),
    "PCX": (".pcx",),
    "TGA": (".tga",),
}

# Formats that hold pictures and are not read.
UNREADABLE_FORMATS = {
    "SVG": (".svg", ".svgz"),
    "HEIC": (".heic", ".heif", ".hif"),
    "PDF": (".pdf", ".ai"),
    "PostScript": (".eps", ".ps"),
    "JPEG XL": (".jxl",),
    "DjVu": (".djvu", ".djv"),
    "Photoshop": (".psd", ".psb"),
    "GIMP": (".xcf",),
    "Windows metafile": (".wmf", ".emf"),
    "OpenEXR": (".exr",),
    "DICOM": (".dcm",),
    "camera raw": (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"),
}

IMAGE_SUFFIXES = frozenset(suffix for suffixes in FORMATS.values() for suffix in suffixes)
UNREADABLE_SUFFIXES = frozenset(
    suffix for suffixes in UNREADABLE_FORMATS.values() for suffix in suffixes
)
