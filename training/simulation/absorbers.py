"""What absorbs in the near infrared, and where."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats


@dataclass(frozen=True)
class Band:
    """A Gaussian: centre and SD in nm, and the absorbance of the pure substance at its top.

    Warmth breaks hydrogen bonds, which moves a band by `drift` nm a degree.
    """

    centre: float
    width: float
    height: float
    drift: float = 0.0


Absorber = tuple[Band, ...]


def absorbance(absorber: Absorber, wavelengths: Floats, warming: float = 0.0) -> Floats:
    total = np.zeros(len(wavelengths))
    for band in absorber:
        distance = (wavelengths - band.centre - band.drift * warming) / band.width
        total += band.height * np.exp(-0.5 * distance**2)
    return total


# fmt: off
WATER = (  # O-H overtones at 760, 970 and 1450 nm; combinations between and beyond
    Band(760, 20, 0.025, -0.35), Band(845, 22, 0.02, -0.3), Band(972, 22, 0.12, -0.4),
    Band(1010, 38, 0.07, -0.6), Band(1165, 22, 0.12, -0.4), Band(1210, 45, 0.2, -0.5),
    Band(1425, 30, 0.55, -0.3), Band(1480, 62, 0.75, -0.6), Band(1790, 55, 0.25),
    Band(1935, 45, 1.9, -0.4),
)
BOUND_WATER = (Band(1000, 35, 0.12), Band(1230, 45, 0.2), Band(1510, 55, 0.9), Band(1975, 55, 1.3))
FAT = (  # C-H overtones of long chains
    Band(762, 12, 0.008), Band(930, 14, 0.07), Band(1040, 22, 0.035), Band(1168, 14, 0.1),
    Band(1210, 18, 0.38), Band(1392, 14, 0.24), Band(1418, 22, 0.22), Band(1725, 22, 0.85),
    Band(1762, 16, 0.6), Band(2308, 14, 1.3), Band(2348, 14, 1.1),
)
PROTEIN = (  # N-H at 1020 and 1510 nm; amide combinations at 2055 and 2180 nm
    Band(910, 16, 0.02), Band(1020, 28, 0.045), Band(1188, 26, 0.15), Band(1275, 25, 0.03),
    Band(1400, 30, 0.12), Band(1508, 34, 0.36), Band(1575, 40, 0.2), Band(1695, 22, 0.3),
    Band(1738, 22, 0.3), Band(2055, 30, 0.6), Band(2180, 38, 0.62), Band(2295, 35, 0.5),
)
CELLULOSE = (
    Band(995, 35, 0.04), Band(1115, 20, 0.015), Band(1200, 30, 0.13), Band(1298, 28, 0.05),
    Band(1366, 18, 0.12), Band(1470, 44, 0.42), Band(1584, 48, 0.33), Band(1780, 55, 0.27),
    Band(2100, 60, 0.62), Band(2272, 22, 0.3), Band(2336, 28, 0.45), Band(2490, 70, 0.75),
)
HEMICELLULOSE = (
    Band(1170, 20, 0.1), Band(1215, 24, 0.1), Band(1355, 20, 0.15), Band(1440, 40, 0.42),
    Band(1540, 55, 0.25), Band(1724, 22, 0.33), Band(2085, 55, 0.5), Band(2330, 40, 0.5),
)
LIGNIN = (  # aromatic C-H and phenolic O-H, on the tail of its brown colour
    Band(600, 220, 0.3), Band(1140, 20, 0.13), Band(1192, 20, 0.12), Band(1418, 20, 0.3),
    Band(1448, 28, 0.25), Band(1668, 26, 0.38), Band(2140, 25, 0.4), Band(2266, 22, 0.5),
)
AMYLOPECTIN = (
    Band(980, 32, 0.055), Band(1200, 30, 0.17), Band(1280, 40, 0.06), Band(1365, 20, 0.1),
    Band(1450, 40, 0.42), Band(1545, 50, 0.3), Band(1620, 45, 0.16), Band(1760, 60, 0.3),
)
AMYLOSE = (  # the same bonds, held in helices
    Band(1005, 34, 0.07), Band(1218, 30, 0.2), Band(1300, 40, 0.08), Band(1372, 20, 0.06),
    Band(1475, 40, 0.32), Band(1575, 45, 0.4), Band(1635, 40, 0.2), Band(1760, 60, 0.3),
)
SUGAR = (
    Band(985, 25, 0.06), Band(1205, 30, 0.17), Band(1438, 22, 0.38), Band(1530, 60, 0.45),
    Band(1705, 35, 0.3), Band(2075, 42, 0.8), Band(2275, 18, 0.55), Band(2325, 22, 0.35),
    Band(2470, 50, 0.65),
)
NICOTINE = (  # its sharp C-H combinations lie at 4400-4200 cm-1
    Band(1145, 14, 0.2), Band(1188, 16, 0.22), Band(1672, 14, 0.7), Band(1730, 24, 0.55),
    Band(2145, 14, 0.6), Band(2288, 9, 1.1), Band(2312, 8, 0.9), Band(2362, 10, 1.0),
)
CHLORIDE = (  # it has no band of its own, but reshapes those of the water around it
    Band(1410, 16, -0.5), Band(1445, 22, 0.8), Band(1800, 25, 0.4), Band(1900, 16, -1.4),
    Band(1945, 22, 1.7),
)
POLYESTER = (
    Band(1128, 14, 0.09), Band(1172, 18, 0.055), Band(1365, 18, 0.05), Band(1415, 22, 0.11),
    Band(1660, 16, 0.45), Band(1715, 28, 0.2),
)
NYLON = (  # a polyamide, and so the fibre most like wool
    Band(1025, 28, 0.035), Band(1210, 22, 0.2), Band(1395, 22, 0.16), Band(1500, 30, 0.25),
    Band(1560, 38, 0.24), Band(1715, 26, 0.5),
)
INDIGO = (  # the tail of its 610 nm colour, and weak N-H and aromatic overtones
    Band(610, 70, 0.6), Band(862, 22, 0.018), Band(1000, 24, 0.025), Band(1160, 20, 0.03),
)
DARK_DYE = (Band(650, 230, 0.5),)
# fmt: on
