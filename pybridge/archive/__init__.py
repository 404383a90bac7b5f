"""Files in, a Dataset out: values, labels, and missing codes with their reasons."""

from pybridge.archive.column import Column, Variable
from pybridge.archive.dataset import Dataset
from pybridge.archive.opening import Data, as_dataset, read_archive, read_files
from pybridge.archive.origin import Upload
from pybridge.declarations.reading import Reading

__all__ = ["Column", "Data", "Dataset", "Reading", "Upload", "Variable", "as_dataset", "read_archive", "read_files"]
