"""R in both directions: the check against hdm through rpy2, and what the R package calls."""
