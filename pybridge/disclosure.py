"""The one rule against disclosure."""

#: No value or category that fewer people hold is printed, and no figure is shown for fewer people.
SMALLEST_GROUP = 5
