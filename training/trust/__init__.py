"""What every model says about its own results: outlier checks, intervals and plausible classes."""

from training.trust.domain import Domain, fit_domain
from training.trust.safeguards import Safeguards, fit_safeguards

__all__ = ["Domain", "Safeguards", "fit_domain", "fit_safeguards"]
