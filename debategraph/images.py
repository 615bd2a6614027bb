"""Images as models accept them, named by the hash of their bytes."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from debategraph.errors import DataError

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_BYTES = 64 << 20
MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_ORIENTATION = 0x0112


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str

    @cached_property
    def hash(self) -> str:
        return sha256(self.data).hexdigest()

    @cached_property
    def data_uri(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.data).decode()}"


def load_image(source: "str | Path | bytes | Picture") -> Image:
    """An image that any vision model can take, from a path, a data URI, a file's bytes or a PIL image.

    An upright RGB or grey JPEG or PNG keeps its bytes. Anything else is converted. A URL is never fetched.
    """
    if not isinstance(source, str | Path):
        return _checked(source, "The image")
    if isinstance(source, str) and source[:5].lower() == "data:":
        return _checked(_from_uri(source), "The image in the data URI")
    if isinstance(source, str) and re.match(r"[a-zA-Z][a-zA-Z+.-]+://", source):
        raise DataError(f"The image {source[:200]} is a URL, which is never fetched. Download it and give its path.")
    return _checked(_from_file(Path(source)), f"The image {source}")


def _from_uri(uri: str) -> bytes:
    header, _, payload = uri.partition(",")
    if not header.lower().endswith(";base64"):
        raise DataError("An image's data URI must look like data:image/png;base64,...")
    try:
        return b64decode("".join(payload.split()), validate=True)
    except ValueError as error:
        raise DataError(f"The base64 of an image's data URI is damaged ({error}). Encode the image again.") from None


def _from_file(path: Path) -> bytes:
    try:
        path = path.expanduser()
        if not path.is_file():
            raise DataError(f"There is no image file {path}. Check the path.")
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, MAX_BYTES + 1))
    except (OSError, RuntimeError) as error:
        raise DataError(f"Cannot read the image {str(path)[:200]}: {getattr(error, 'strerror', error)}.") from None


def _checked(source: "bytes | Picture", what: str) -> Image:
    import PIL.Image

    too_large = f"{what} is over the limit of {MAX_BYTES >> 20} MB or {MAX_PIXELS:,} pixels. Scale it down."
    data = source if isinstance(source, bytes) else None
    if data is not None and len(data) > MAX_BYTES:
        raise DataError(too_large)
    try:
        picture = PIL.Image.open(BytesIO(source), formats=FORMATS) if isinstance(source, bytes) else source
        if picture.width * picture.height > MAX_PIXELS:
            raise PIL.Image.DecompressionBombError
        picture.load()
        if data is not None and _is_plain(picture):
            return Image(data, f"image/{str(picture.format).lower()}")
        return _converted(picture)
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
        raise DataError(too_large) from None
    except PIL.UnidentifiedImageError:
        raise DataError(f"{what} is not a readable {', '.join(FORMATS)} file. Save it as PNG or JPEG.") from None
    except Exception as error:  # Pillow's decoders raise errors of many classes on damaged files.
        raise DataError(f"{what} is damaged or cut short ({error}). Get a whole copy.") from None


def _is_plain(picture: "Picture") -> bool:
    return (
        picture.format in ("JPEG", "PNG")
        and picture.mode in ("RGB", "L")
        and not picture.has_transparency_data
        and not getattr(picture, "is_animated", False)
        and picture.getexif().get(_ORIENTATION, 1) not in range(2, 9)
    )


def _converted(picture: "Picture") -> Image:
    import PIL.Image
    import PIL.ImageOps

    photograph = picture.format in ("JPEG", "MPO")
    picture = PIL.ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        picture = _eight_bits(picture)
    if picture.has_transparency_data:
        # Dropping the alpha would turn black lines on a clear ground into a black square.
        picture = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    picture = picture.convert("L" if picture.mode in ("1", "L") else "RGB")
    picture.info.clear()
    buffer = BytesIO()
    if photograph:
        picture.save(buffer, "JPEG", quality=95)
    else:
        picture.save(buffer, "PNG")
    return Image(buffer.getvalue(), "image/jpeg" if photograph else "image/png")


def _eight_bits(picture: "Picture") -> "Picture":
    """Scales deep grey to the bits that it uses. Pillow's own conversion clips, which leaves it nearly all white."""
    import numpy as np
    import PIL.Image

    values = np.nan_to_num(np.asarray(picture, dtype=np.float32))
    values = values - min(values.min(), 0)
    top = float(values.max())
    white = 1 if picture.mode == "F" and top <= 1 else 2 ** max(8, int(top).bit_length()) - 1
    return PIL.Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
