"""One module a page, and what they share."""
