"""Paths: local files, pipes and `s3://` objects, and what their suffixes say."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import fs
from xxhash import xxh3_128

from balance_cli.errors import InputError, UsageError

CODECS = {
    ".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".bzip2": "bz2",
    ".zst": "zstd", ".zstd": "zstd", ".lz4": "lz4",
}  # fmt: skip
STDOUT = "standard output"
CLUTTER = (".DS_Store", "._", "Thumbs.db", "desktop.ini", ".directory")  # left by file managers
FORMATS = {
    ".csv": "csv", ".tsv": "csv", ".txt": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl",
    ".parquet": "parquet", ".pq": "parquet", ".parq": "parquet",
    ".arrow": "arrow", ".feather": "arrow", ".ipc": "arrow", ".arrows": "arrows",
}  # fmt: skip
SLASHES = "/" + os.sep
PARTS_LIST = "_balance_parts"  # marks a directory that balance wrote, and lists its parts
CHUNK_BYTES = 1 << 20
_STREAMS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


class Suffixes(NamedTuple):
    stem: str
    format: str  # as typed, such as ".CSV"
    codec: str


def suffixes(path: str) -> Suffixes:
    stem, codec = os.path.splitext(path.rstrip(SLASHES))
    if codec.lower() not in CODECS:
        stem, codec = stem + codec, ""
    return Suffixes(*os.path.splitext(stem), codec)


def codec_of(path: str) -> str | None:
    return CODECS.get(suffixes(path).codec.lower())


def tagged(path: str, tag: str) -> str:
    """`data.csv.gz` as `data.TAG.csv.gz`."""
    stem, *endings = suffixes(path)
    return f"{stem}.{tag}{''.join(endings)}" + ("/" if is_folder(path) else "")


def is_remote(path: str) -> bool:
    scheme = re.match(r"([a-z][a-z0-9]+)://([^/]*)", path, re.IGNORECASE)
    if scheme and scheme[1] != "s3":
        raise UsageError(
            f"{scheme[1]}:// paths are not supported.", "Use s3://, a local file or a pipe."
        )
    if scheme and re.search("[:@]", scheme[2]):
        raise UsageError(
            "an s3:// path cannot hold credentials or a port.",
            "Set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead.",
        )
    if (scheme and re.search(r"^$|^/|//|/\.\.?(/|$)", path[5:])) or re.match("s3:/[^/]", path):
        raise UsageError(f"{path} is no S3 path.", "Write s3://BUCKET/KEY, with single slashes.")
    return bool(scheme)


def is_bucket(path: str) -> bool:
    """Whether it is a whole bucket, which has no room for a record beside it."""
    return is_remote(path) and "/" not in path[5:].rstrip("/")


def is_stream(path: str) -> bool:
    """A pipe or device: read or written once, with no record beside it."""
    if os.path.normcase(path) in ("-", os.devnull) or path.startswith(_STREAMS):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_stdout(path: str | None) -> bool:
    return path in ("-", "/dev/stdout", "/dev/fd/1")


def is_folder(path: str) -> bool:
    if is_stream(path):
        return False
    return path.endswith(tuple(SLASHES)) or info(path).type == fs.FileType.Directory


def resolved(path: str) -> str:
    """One spelling of a path, good in any working directory."""
    return path.rstrip("/") if is_remote(path) else os.path.realpath(path).replace(os.sep, "/")


def same_file(a: str, b: str) -> bool:
    if is_remote(a) or is_remote(b) or not (os.path.exists(a) and os.path.exists(b)):
        return resolved(a) == resolved(b)
    return os.path.samefile(a, b)


_connect = lru_cache(maxsize=1)(fs.S3FileSystem)  # again only when the variables change


def s3_settings() -> dict[str, str | None]:
    def variable(*names: str) -> str | None:
        return next(filter(None, (os.environ.get(f"AWS_{name}") for name in names)), None)

    key, secret = variable("ACCESS_KEY_ID"), variable("SECRET_ACCESS_KEY")
    if bool(key) != bool(secret):
        raise UsageError(
            "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set.",
            "Set both, or neither.",
        )
    return {
        "access_key": key,
        "secret_key": secret,
        "session_token": variable("SESSION_TOKEN") if key else None,
        "region": variable("REGION", "DEFAULT_REGION"),
        "endpoint_override": variable("ENDPOINT_URL_S3", "ENDPOINT_URL"),
    }


def locate(path: str) -> tuple[fs.FileSystem, str]:
    if is_remote(path):
        return _connect(**s3_settings()), path.removeprefix("s3://").rstrip("/")
    return fs.LocalFileSystem(), os.path.abspath(path)


def info(path: str) -> fs.FileInfo:
    system, inner = locate(path)
    try:
        return system.get_file_info(os.fsencode(inner))
    except OSError as error:
        # Without permission to list a bucket, that is all that S3 says of a missing key.
        if is_remote(path) and "ACCESS_DENIED" in str(error):
            return fs.FileInfo(inner, fs.FileType.NotFound)
        raise


def exists(path: str) -> bool:
    return bool(info(path).type != fs.FileType.NotFound)


def files_under(folder: str) -> dict[str, fs.FileInfo]:
    """Every file at any depth but for clutter, by its path inside the folder."""
    system, inner = locate(folder)
    found = system.get_file_info(fs.FileSelector(inner, allow_not_found=True, recursive=True))
    files = (item for item in found if item.is_file and not item.base_name.startswith(CLUTTER))
    return {item.path[len(inner) + 1 :]: item for item in files}


def stamp(path: str) -> object:
    """Changes whenever the content does."""
    items = files_under(path) if is_folder(path) else {"": info(path)}
    return {name: (item.size, item.mtime_ns) for name, item in items.items()}


def open_read(path: str) -> pa.NativeFile:
    system, inner = locate(path)
    if not is_remote(path) and not os.path.exists(path):
        raise missing(path)
    return system.open_input_file(os.fsencode(inner))


def missing(path: str) -> InputError:
    if is_remote(path):
        return InputError(
            f"{path} does not exist, or may not be read.", "Check the path and AWS_*."
        )
    return InputError(f"{path} does not exist.", "Check the path.")


def require_parent(path: str) -> None:
    if not (is_stream(path) or is_remote(path) or os.path.isdir(os.path.dirname(resolved(path)))):
        raise InputError(f"the folder for {path} does not exist.", "Create it first.")


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """An error of the system's in the block is about this file."""
    try:
        yield
    except OSError as error:
        if error.errno:
            error.filename = name
        raise


def temporary_copy() -> str:
    """What to blame."""
    return f"a temporary copy in {tempfile.gettempdir()} (see TMPDIR)"


def read_bytes(path: str) -> bytes:
    with open_read(path) as file:
        return bytes(file.read())


def spelled_hash(hasher: xxh3_128) -> str:
    return f"xxh3-128:{hasher.hexdigest()}"


def hash_stream(file: Any) -> str:
    return spelled_hash(hashlib.file_digest(file, xxh3_128))


def hashes_with_other_line_ends(file: Any) -> list[str]:
    """Of the content with LF and with CRLF throughout, as git may have stored it."""
    unix, windows = xxh3_128(), xxh3_128()
    while chunk := file.read(CHUNK_BYTES):
        chunk = (chunk + file.read(1) if chunk.endswith(b"\r") else chunk).replace(b"\r\n", b"\n")
        unix.update(chunk)
        windows.update(chunk.replace(b"\n", b"\r\n"))
    return [spelled_hash(unix), spelled_hash(windows)]


def hash_file(path: str) -> str:
    with open_read(path) as file:
        return hash_stream(file)


def hash_parts(hashes: Iterable[tuple[str, str]]) -> str:
    """A folder's hash, from the name and hash of each part."""
    return spelled_hash(xxh3_128("".join(f"{n}\0{h}\0" for n, h in sorted(hashes)).encode()))
