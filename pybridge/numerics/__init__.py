"""Arrays in, arrays out: lassos, logits, design variance and calibration."""
