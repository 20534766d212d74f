"""Paths: local files, pipes and `s3://` objects, and what their suffixes say."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import fs
from xxhash import xxh3_128

from balance_cli.errors import InputError, UsageError

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
PARTS_LIST = "_balance_parts"  # marks a directory that balance wrote, and lists its parts
CHUNK_BYTES = 1 << 20
_STREAMS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


class Suffixes(NamedTuple):
    stem: str
    format: str  # as typed, such as ".CSV"
    codec: str


def suffixes(path: str) -> Suffixes:
    stem, codec = os.path.splitext(path.rstrip("/"))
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
    return bool(scheme)


def is_stream(path: str) -> bool:
    """A pipe or device: read or written once, with no record beside it."""
    if path == "-" or path.startswith(_STREAMS):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_stdout(path: str | None) -> bool:
    return path in ("-", "/dev/stdout", "/dev/fd/1")


def is_folder(path: str) -> bool:
    if is_stream(path):
        return False
    return path.endswith("/") or info(path).type == fs.FileType.Directory


def resolved(path: str) -> str:
    """One spelling of a path, good in any working directory."""
    return path.rstrip("/") if is_remote(path) else os.path.realpath(path)


def same_file(a: str, b: str) -> bool:
    if is_remote(a) or is_remote(b) or not (os.path.exists(a) and os.path.exists(b)):
        return resolved(a) == resolved(b)
    return os.path.samefile(a, b)


_connect = lru_cache(maxsize=1)(fs.S3FileSystem)  # again only when the variables change


def _s3() -> fs.FileSystem:
    variable = os.environ.get
    return _connect(
        access_key=variable("AWS_ACCESS_KEY_ID"),
        secret_key=variable("AWS_SECRET_ACCESS_KEY"),
        session_token=variable("AWS_SESSION_TOKEN"),
        region=variable("AWS_REGION") or variable("AWS_DEFAULT_REGION"),
        endpoint_override=variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL"),
    )


def locate(path: str) -> tuple[fs.FileSystem, str]:
    if is_remote(path):
        return _s3(), path.removeprefix("s3://").rstrip("/")
    return fs.LocalFileSystem(), os.path.abspath(path)


def info(path: str) -> fs.FileInfo:
    system, inner = locate(path)
    return system.get_file_info(os.fsencode(inner))


def exists(path: str) -> bool:
    return bool(info(path).type != fs.FileType.NotFound)


def files_under(folder: str) -> dict[str, fs.FileInfo]:
    """Every file at any depth, by its path inside the folder."""
    system, inner = locate(folder)
    found = system.get_file_info(fs.FileSelector(inner, allow_not_found=True, recursive=True))
    return {item.path[len(inner) + 1 :]: item for item in found if item.is_file}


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
    return InputError(f"{path} does not exist.", "Check the path.")


def require_parent(path: str) -> None:
    if not (is_stream(path) or is_remote(path) or os.path.isdir(os.path.dirname(resolved(path)))):
        raise InputError(f"the folder for {path} does not exist.", "Create it first.")


def open_write(path: str) -> Any:
    if not is_remote(path):
        return open(path, "wb")
    system, inner = locate(path)
    return system.open_output_stream(inner, compression=None)


def read_bytes(path: str) -> bytes:
    with open_read(path) as file:
        return bytes(file.read())


def move(source: str, destination: str) -> None:
    if is_remote(source):
        _s3().move(locate(source)[1], locate(destination)[1])
    else:
        os.replace(source, destination)


def remove(path: str) -> None:
    """Delete a file or a whole folder, if it is there."""
    system, inner = locate(path)
    if exists(path):
        (system.delete_dir if is_folder(path) else system.delete_file)(os.fsencode(inner))


def spelled_hash(hasher: xxh3_128) -> str:
    return f"xxh3-128:{hasher.hexdigest()}"


def hash_stream(file: Any) -> str:
    return spelled_hash(hashlib.file_digest(file, xxh3_128))


def hash_file(path: str) -> str:
    with open_read(path) as file:
        return hash_stream(file)


def hash_parts(hashes: Iterable[tuple[str, str]]) -> str:
    """A folder's hash, from the name and hash of each part."""
    return spelled_hash(xxh3_128("".join(f"{n}\0{h}\0" for n, h in sorted(hashes)).encode()))
