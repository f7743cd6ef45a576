"""Every sentence that a result's `reasons` can hold, as templates for `str.format`.

Records keep the finished sentences, and translations find them by these templates.
"""

SENTENCES = {
    "not_finite": (
        "The model could not compute a result from these values. "
        "Check that they are a spectrum, in the quantity that the request names."
    ),
    "flat": (
        "The spectrum is flat, or nearly so. "
        "Check the lamp, the shutter and that a sample is in place, then scan again."
    ),
    "saturated": (
        "The spectrum is cut off at its highest or lowest value, as by a saturated detector, and "
        "is distorted most at {bands}. Check the integration time, take a new reference scan, "
        "and scan again."
    ),
    "scale": (
        "The bands are stronger or weaker than in the calibration's spectra. Check the quantity "
        "(percent or fraction, absorbance or reflectance), the sample's thickness and the "
        "reference scan."
    ),
    "baseline": (
        "The whole spectrum lies higher or lower than the calibration's spectra. "
        "Take a new reference scan, check the probe's distance and the packing, and scan again."
    ),
    "spike": (
        "The spectrum has a spike at {bands}. Scan again; if it stays, have the detector checked."
    ),
    "shift": (
        "The bands seem shifted along the axis, most at {bands}. "
        "Check the instrument against a wavelength standard, and the axis that was sent."
    ),
    "unfamiliar": (
        "The spectrum differs from the calibration's spectra at {bands}. Check that this is the "
        "right material and instrument, clean the window, and scan again; if it stays, send the "
        "sample to the lab."
    ),
    "influence": (
        "The spectrum differs slightly from the calibration's spectra, most at {bands}, and enough "
        "to move the result. Scan a check sample; another instrument needs a transfer correction."
    ),
    "extreme": (
        "The sample is more extreme than the calibration's samples. Scan it again; if it stays, "
        "send it to the lab, and add it to the next training."
    ),
    "above_range": (
        "The result for {name} is above the calibrated range, {low} to {high}. "
        "Send the sample to the lab, and add it to the next training."
    ),
    "below_range": (
        "The result for {name} is below the calibrated range, {low} to {high}. "
        "Send the sample to the lab, and add it to the next training."
    ),
    "covariate": (
        "The {name} of {value} is outside the trained range, {low} to {high}. "
        "Check it and its unit, or bring the sample into that range and scan again."
    ),
    "other_check": "The check {name} is past its limit. Scan again, or send the sample to the lab.",
    "uncorrected_cube": "This task corrects for each instrument, and a cube gets no correction.",
    "too_wide": (
        "The interval for {name} would be wider than the calibrated range, {low} to {high}, so "
        "there is no result. Send the sample to the lab."
    ),
    "drift": (
        "This instrument's recent spectra have drifted from the calibration's (alarm {alarm}), so "
        "its results may be off. Send the samples that the alarm names to the lab."
    ),
    "unknown_product": (
        "The product {product} has no specification, so it cannot pass. "
        "Check its name, or have its specification set."
    ),
    "no_product": (
        "This task has a specification for each product, but the spectrum names none. "
        "Send its product."
    ),
    "mixed_products": "The scans of this sample name different products.",
    "stale_bias": (
        "The bias of {product} for {name} was set for version {version} of the model, and was not "
        "applied. Check it against the lab, and set the product's specification again."
    ),
    "unfit": "The calibration of {name} was found unfit for use, so it cannot pass or fail.",
    "unfit_model": "This model was found unfit for use, so it cannot pass or fail.",
    "simulated_verdict": "This model learned from simulated spectra, so it cannot pass or fail.",
    "not_predicted": "The specification names {name}, which this version of the model lacks.",
    "other_unit": "The limits of {name} are in {stated}, but this version gives it in {unit}.",
    "shares_only": "The specification limits only the shares of cubes, and this is a spectrum.",
    "no_shares": "The specification is written for spectra, and has no limits on a cube's shares.",
    "model_gone": "Version {version} of the model is no longer in the store, so it cannot pass.",
    "calculated_lacks": "There is no value for {name}, because {needed} is missing.",
    "calculated_unit": (
        "There is no value for {name}, because its formula is for {needed} in another unit."
    ),
    "calculated_undefined": (
        "There is no value for {name}, because its formula divides by what may be zero."
    ),
    "simulated": (
        "This model learned from simulated spectra, so it cannot judge real ones. "
        "Train it on your own samples: overtone train YOUR_DATA.csv --task {task}"
    ),
}


def sentence(key: str, **fields: object) -> str:
    return SENTENCES[key].format(**fields)
