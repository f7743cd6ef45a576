"""What every model says about its own results: outlier checks, intervals and plausible classes."""

from training.trust.domain import Domain, Statistics, fit_domain
from training.trust.outlier_checks import OutlierChecks

__all__ = ["Domain", "OutlierChecks", "Statistics", "fit_domain"]
