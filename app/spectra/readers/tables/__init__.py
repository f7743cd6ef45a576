"""Tables of spectra and of lab values, from delimited text or a workbook."""
