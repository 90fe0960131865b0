"""Places in a picture. Coordinates are pixels from the top left corner: x right, y down."""

Box = tuple[int, int, int, int]  # x, y, width, height


def region_name(path: str, box: Box | None) -> str:
    """A path, followed for a region by its box as a media fragment."""
    return path if box is None else f"{path}#xywh={box_text(box)}"


def box_text(box: Box) -> str:
    """`x,y,width,height`."""
    return ",".join(map(str, box))
