"""Codecs. gzip goes through ISA-L, which is well over twice as fast as zlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from balance_cli.errors import InputError


@contextmanager
def decompressed(name: str, stream: IO[bytes], codec: str) -> Iterator[Any]:
    from isal import igzip, isal_zlib

    try:
        yield igzip.open(stream) if codec == "gzip" else pa.CompressedInputStream(stream, codec)
    except (OSError, EOFError, isal_zlib.error) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        raise InputError(
            f"{name} is cut off, damaged or not {codec} data ({error}).",
            "Fetch or compress it again, or correct its suffix.",
        ) from None


def compress(data: Any, codec: str) -> Any:
    """One self-contained member. Readers take members that follow one another as one stream."""
    if codec == "gzip":
        from isal import igzip

        return igzip.compress(data, mtime=0)
    if codec == "bz2":
        import bz2

        return bz2.compress(data)
    return pa.compress(data, codec)
