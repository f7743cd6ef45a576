"""The names of the diagnostics. Each is scaled so that its control limit is 1."""

MAHALANOBIS = "mahalanobis"  # distance of the PCA scores: the root of Hotelling's T²
RESIDUAL = "residual"  # what the PCA leaves unexplained: the root of the Q residual
PEAK = "peak"  # the residual at its worst point
SHIFT = "shift"  # the part of the residual that a wavelength shift would leave
SCALE = "scale"  # how much stronger or weaker the raw bands are
BASELINE = "baseline"  # how much higher or lower the raw spectrum lies
SATURATION = "saturation"  # how many points are tied at the highest or lowest value
INFLUENCE = "influence"  # how far the residual moves a predicted value
RANGE = "range"  # where a value, or its straight-line estimate, lies in the calibrated range
COVARIATE = "covariate"  # where a covariate lies in the trained range
