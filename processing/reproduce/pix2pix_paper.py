"""The paper's own figures.

Kota and Karakaya, "Off-angle to Frontal Iris Image Transformation using Pix2Pix GANs".
"""

from processing.reproduce.pix2pix_plan import SIX_STRIPS, raw

_COLUMNS_DEG = (-30, -40, -50, 30, 40, 50)
# Table 1, which leaves out 1R1I2I3I, and the baseline given beside it.
_TABLE = {
    raw(SIX_STRIPS): (0.999981, 0.999939, 0.999482, 0.999599, 0.999649, 0.995799),
    "1R2R1I2I": (0.999969, 0.999924, 0.999557, 0.999419, 0.999839, 0.994588),
    "1R2R1I3I": (0.999996, 0.999976, 0.999528, 0.999655, 0.999928, 0.994138),
    "1R2R2I3I": (0.999955, 0.999956, 0.999266, 0.999226, 0.999809, 0.992606),
    "1R2R3R1I": (0.999999, 0.999998, 0.999749, 0.999849, 0.999933, 0.998619),
    "1R2R3R2I": (0.999990, 0.999982, 0.999728, 0.999557, 0.999941, 0.997626),
    "1R2R3R3I": (0.999991, 0.999992, 0.999779, 0.999566, 0.999947, 0.997361),
    "1R3R1I2I": (0.999972, 0.999763, 0.999503, 0.999483, 0.999941, 0.996783),
    "1R3R1I3I": (0.999978, 0.999956, 0.999647, 0.999803, 0.999919, 0.994523),
    "1R3R2I3I": (0.999834, 0.999819, 0.999219, 0.999386, 0.999714, 0.997460),
    "2R1I2I3I": (0.999840, 0.999584, 0.998907, 0.999391, 0.999799, 0.997250),
    "2R3R1I2I": (0.999983, 0.999974, 0.999761, 0.999687, 0.999968, 0.997692),
    "2R3R1I3I": (0.999961, 0.999862, 0.999676, 0.999603, 0.813719, 0.830316),
    "2R3R2I3I": (0.843166, 0.887403, 0.884059, 0.908284, 0.859330, 0.902404),
    "3R1I2I3I": (0.794915, 0.821343, 0.818947, 0.869981, 0.815817, 0.793587),
}
_FROM_THE_TEXT = {
    raw("paper-strips"): {-40: 0.989, -50: 0.907},
    "strips": {-40: 0.994, -50: 0.959},
    raw("paper-codes"): {-30: 1, -40: 0.9998, -50: 0.9975, 30: 0.999, 40: 0.9989, 50: 0.9822},
    "codes": {-30: 0.9997, -40: 0.9999, -50: 0.9972, 30: 0.9993, 40: 0.9995, 50: 0.9898},
}
_EERS = {
    raw(SIX_STRIPS): dict(
        zip(_COLUMNS_DEG, (0.001455, 0.002509, 0.009639, 0.003566, 0.004094, 0.026293), strict=True)
    ),
    raw("paper-strips"): {-40: 0.002, -50: 0.014},
    "strips": {-40: 0.002, -50: 0.008},
    raw("paper-codes"): {30: 0.0075, 40: 0.0115, 50: 0.0539},
    "codes": {30: 0.0059, 40: 0.0055, 50: 0.0432},
}
_AUCS = {
    name: dict(zip(_COLUMNS_DEG, row, strict=True)) for name, row in _TABLE.items()
} | _FROM_THE_TEXT
_SUBJECTS = {("strips", -50): "3, 2", ("strips", -40): "2, 1", ("strips", 40): "11, 11"}


def auc(method: str, angle_deg: float) -> str:
    return str(_AUCS.get(method, {}).get(int(angle_deg), "-"))


def eer(method: str, angle_deg: float) -> str:
    value = _EERS.get(method, {}).get(int(angle_deg))
    return f"{value:.2%}" if value else "-"


def improved_and_worsened(method: str, angle_deg: float) -> str:
    """Of its 100 subjects."""
    return _SUBJECTS.get((method, int(angle_deg)), "-")
