"""The former home of `decode_column`."""

from pybridge.archive.decoding import decode_column as decide

__all__ = ["decide"]
