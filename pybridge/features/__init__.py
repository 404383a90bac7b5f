"""What every analysis needs to know of the columns: which may be used, what was known when, and their groups."""
