"""Writes images as `.npy` arrays or image files, without losing bit depth, sign or channels."""

import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._files import atomic_write, make_kind_trailer

_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF"}
_FORMATS |= {".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP"}
IMAGE_SUFFIXES = (".npy", *_FORMATS)
# The error allowed in a float32 TIFF, as a fraction of the range of the values.
_FLOAT32_TOLERANCE = 1e-6


def select_pixel_type(path: Path, image: NDArray[Any]) -> np.dtype[Any]:
    """The type in which `path` holds values such as those of `image`. Call it before the solve.

    That is the image's own type if the format has it, or else the narrowest that holds the values.
    """
    image_format, dtype = _FORMATS.get(path.suffix.lower()), image.dtype.newbyteorder("=")
    if image_format is None:
        return dtype
    channel_count = image.shape[2] if image.ndim == 3 else 1
    if channel_count not in ((1, 2, 3, 4) if image_format in ("PNG", "TIFF") else (1, 3)):
        cause = f"it cannot hold {channel_count} channels, but .npy can"
        raise ValueError(f"cannot write {path}: {cause}")
    supported = [np.dtype(name) for name in (["u1", "u2"] if image_format == "PNG" else ["u1"])]
    if dtype.kind not in "iu" or image_format == "TIFF" or dtype in supported:
        return dtype
    for candidate in supported:
        if image.min() >= 0 and image.max() <= np.iinfo(candidate).max:
            return candidate
    raise ValueError(
        f"cannot write {path}: {image_format} cannot hold these {dtype} values "
        f"({image.min():g} to {image.max():g}), but .tif and .npy can"
    )


def write_image(path: Path, image: NDArray[Any], source_type: np.dtype[Any] | None = None) -> None:
    """Write `image`, (ny, nx) or (ny, nx, channels), in the format of the suffix of `path`.

    With an integer `source_type`, an image file holds values rounded and clipped to it. Otherwise
    TIFF holds floats, and the other formats map 0 to 1, or the range if that is wider, to 8 bits.
    """
    with atomic_write(path) as file:
        if image_format := _FORMATS.get(path.suffix.lower()):
            image = image[..., 0] if image.shape[2:] == (1,) else image
            _encode_pixels(file, _convert_to_pixels(path, image, source_type), image_format)
        else:
            np.save(file, image)
        file.seek(0, 2)
        file.write(make_kind_trailer("image"))


def _convert_to_pixels(path: Path, image: NDArray[Any], source_type: Any) -> NDArray[Any]:
    is_finite = np.isfinite(image)
    if source_type is not None and source_type.kind in "iu" and is_finite.all():
        rounded = image.round().clip(np.iinfo(source_type).min, np.iinfo(source_type).max)
        integers = rounded.astype(source_type)
        return integers.astype(select_pixel_type(path, integers))
    if _FORMATS[path.suffix.lower()] == "TIFF":
        with np.errstate(over="ignore", under="ignore"):
            single = image.astype(np.float32)
        tolerance = _FLOAT32_TOLERANCE * np.ptp(image[is_finite]) if is_finite.any() else 0
        return single if np.allclose(single, image, 0, tolerance, equal_nan=True) else image
    if not is_finite.all():
        raise ValueError(f"cannot write {path}: it cannot hold NaN, but .tif and .npy can")
    black, white = min(image.min(), 0), max(image.max(), 1)
    if white - black > 1 + 1 / 255:
        warnings.warn(
            f"{path} maps the values {black:.6g} to {white:.6g} to 8 bits; .tif and .npy keep them",
            stacklevel=3,
        )
    return (255 * (image - black) / (white - black)).round().astype(np.uint8)


def _encode_pixels(file: IO[bytes], pixels: NDArray[Any], image_format: str) -> None:
    if image_format == "TIFF":
        import tifffile

        channel_count = pixels.shape[2] if pixels.ndim == 3 else 1
        tifffile.imwrite(
            file,
            pixels,
            photometric="rgb" if channel_count > 2 else "minisblack",
            extrasamples=["unassalpha"] if channel_count in (2, 4) else None,
            metadata=None,
        )
    elif image_format == "PNG":
        import imagecodecs  # Pillow has no 16-bit colour mode.

        file.write(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    else:
        from PIL import Image

        Image.fromarray(pixels).save(file, image_format, quality=95)  # BMP ignores the quality.
