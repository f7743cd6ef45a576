"""report.html: one page, without scripts or links, on how good a calibration is."""
