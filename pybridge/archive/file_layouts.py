"""The few things that have to be read from the bytes of SPSS and Stata files, since no reader reports them."""

import struct
from typing import Any, BinaryIO

_SPSS_HEADER_BYTES = 176
_SPSS_VARIABLE_RECORD = 2
#: A number that no survey holds.
_UNUSED_NUMBER = -1.2345e300


def _spss_byte_order(header: bytes | bytearray) -> str:
    return "<" if header[64] else ">"  # the layout code is a small number


def spss_rows(stream: BinaryIO) -> int | None:
    """The case count in an SPSS header, which a writer may leave open."""
    header = stream.read(84).ljust(84, b"\0")
    (rows,) = struct.unpack(f"{_spss_byte_order(header)}i", header[80:])
    return rows if rows > 0 else None


def spss_without_user_missing(stream: BinaryIO) -> bytes:
    """The file's content, with a number that never occurs in place of each user-missing value that it declares.

    A variable record is 32 bytes, then the label if it has one, then 8 bytes for each missing value or end of a range.
    """
    dictionary = bytearray(stream.read(_SPSS_HEADER_BYTES))
    order = _spss_byte_order(dictionary)
    while True:
        record = stream.read(32)
        dictionary += record
        record_type, width, has_label, missing_values = struct.unpack_from(f"{order}4i", record)
        if record_type != _SPSS_VARIABLE_RECORD:
            return bytes(dictionary) + stream.read()
        if has_label:
            dictionary += stream.read(4)
            (length,) = struct.unpack(f"{order}i", dictionary[-4:])
            dictionary += stream.read((length + 3) // 4 * 4)
        declared = stream.read(8 * abs(missing_values))
        is_numeric = width == 0
        dictionary += struct.pack(f"{order}d", _UNUSED_NUMBER) * abs(missing_values) if is_numeric else declared


def stata_is_whole(stream: BinaryIO, size: int) -> bool:
    """Whether a Stata file is complete. pyreadstat takes one that is cut off in its value labels for one without
    labels.
    """
    version, byte_order, _, _ = stream.read(4)
    if version == ord("<"):
        stream.seek(max(size - 512, 0))
        return b"</stata_dta>" in stream.read()
    if version < 113:  # Stata 7 and before
        return True

    def read(fields: str) -> tuple[Any, ...]:
        layout = struct.Struct((">" if byte_order == 1 else "<") + fields)
        return layout.unpack(stream.read(layout.size))

    try:  # walk to the end: header, descriptors, expansion fields, rows, and each set of value labels
        columns, rows = read("HI99x")
        width = sum({251: 1, 252: 2, 253: 4, 254: 4, 255: 8}.get(code, code) for code in read(f"{columns}B"))
        stream.seek(columns * (33 + 2 + (12 if version == 113 else 49) + 33 + 81) + 2, 1)
        while (field := read("BI")) != (0, 0):
            stream.seek(field[1], 1)
        stream.seek(rows * width, 1)
        while stream.tell() < size:
            stream.seek(read("I36x")[0], 1)
    except struct.error:
        return False
    return stream.tell() == size
