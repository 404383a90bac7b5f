"""Everything that is inferred from names, labels and values. Each guess carries its reason.

What the user names outranks the values, and the values outrank wording. Nothing here reads a file.
"""
