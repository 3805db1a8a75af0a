"""Four linear imaging problems, solved by sparse coding with weights chosen from the data."""

from sparsetomo.imaging.aperture_synthesis import default_pixel, interferometry
from sparsetomo.imaging.kspace import mri
from sparsetomo.imaging.restoration import inpaint, superresolve
from sparsetomo.imaging.uvfits import Visibilities, read_uvfits

__all__ = [
    "Visibilities",
    "default_pixel",
    "inpaint",
    "interferometry",
    "mri",
    "read_uvfits",
    "superresolve",
]
