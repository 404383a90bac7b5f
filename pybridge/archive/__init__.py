"""Files in, a Dataset out: values, labels, and missing codes with their reasons."""

from pybridge.archive.dataset import Dataset, reading_notes
from pybridge.archive.opening import Data, as_dataset, from_columns, read_archive, read_files
from pybridge.archive.origin import Upload
from pybridge.columns import Column, Variable
from pybridge.declarations.reading import Reading

__all__ = [
    "Column",
    "Data",
    "Dataset",
    "Reading",
    "Upload",
    "Variable",
    "as_dataset",
    "from_columns",
    "read_archive",
    "read_files",
    "reading_notes",
]
