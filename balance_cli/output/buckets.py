"""Writing to S3, which cannot rename.

Each object goes up as a multipart upload to its final key, and stays invisible until it is
completed. So there is no temporary object and no 5 GB copy, and a failed run aborts its uploads.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from balance_cli.errors import InputError
from balance_cli.runtime.workers import each
from balance_cli.tables import storage

PART_BYTES = 16 << 20  # and as much again after every 500 parts, of which S3 takes 10,000
COPY_BYTES = 1 << 30


@lru_cache(maxsize=1)
def _client(process: int, **settings: Any) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        s3={"addressing_style": "path" if settings["endpoint_override"] else "auto"},
        request_checksum_calculation="when_required",
        retries={"mode": "standard"},
    )
    session = boto3.Session(
        settings["access_key"],
        settings["secret_key"],
        settings["session_token"],
        settings["region"],
    )
    return session.client("s3", endpoint_url=settings["endpoint_override"], config=config)


def _call(action: str, path: str, key: str = "Key", **arguments: Any) -> Any:
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, _, name = path.removeprefix("s3://").partition("/")
    try:
        client = _client(os.getpid(), **storage.s3_settings())
        return getattr(client, action)(Bucket=bucket, **{key: name}, **arguments)
    except (BotoCoreError, ClientError) as error:
        remedy = "Check the bucket's name, its permissions and the AWS_* variables."
        raise InputError(f"cannot write {path}: {error}", remedy) from None


@dataclass
class Upload:
    """An object on its way, which can be written like a file and sent between machines."""

    path: str
    id: str = ""
    parts: list[dict[str, Any]] = field(default_factory=list)
    buffer: bytearray = field(default_factory=bytearray)

    def start(self) -> "Upload":
        self.id = _call("create_multipart_upload", self.path)["UploadId"]
        return self

    def write(self, data: Any) -> None:
        self.buffer += memoryview(data)
        if len(self.buffer) >= PART_BYTES * (1 + len(self.parts) // 500):
            self._send()

    def close(self) -> None:
        if self.buffer or not self.parts:
            self._send()

    def _send(self) -> None:
        body, self.buffer = self.buffer, bytearray()
        self._add("upload_part", Body=body)

    def _add(self, action: str, **content: Any) -> None:
        number = len(self.parts) + 1
        answer = _call(action, self.path, UploadId=self.id, PartNumber=number, **content)
        self.parts.append(
            {"PartNumber": number, "ETag": answer.get("CopyPartResult", answer)["ETag"]}
        )

    def copy_present(self) -> None:
        """Fill it, inside S3, with what its key holds now."""
        bucket, _, key = self.path.removeprefix("s3://").partition("/")
        size, source = storage.info(self.path).size, {"Bucket": bucket, "Key": key}
        if size <= COPY_BYTES:
            self._add("upload_part_copy", CopySource=source)
        for start in range(0, size, COPY_BYTES) if size > COPY_BYTES else ():
            span = f"bytes={start}-{min(start + COPY_BYTES, size) - 1}"
            self._add("upload_part_copy", CopySource=source, CopySourceRange=span)

    def complete(self) -> None:
        parts = {"Parts": self.parts}
        _call("complete_multipart_upload", self.path, UploadId=self.id, MultipartUpload=parts)
        self.id = ""

    def abort(self) -> None:
        if self.id:
            with suppress(InputError):
                _call("abort_multipart_upload", self.path, UploadId=self.id)


def open_uploads(folder: str) -> list[Upload]:
    """Those of a cluster's workers that died, or whose answers never came."""
    bucket, found = "/".join(folder.split("/")[:3]), []
    with suppress(InputError):
        found = _call("list_multipart_uploads", f"{folder}/", "Prefix").get("Uploads", [])
    return [Upload(f"{bucket}/{upload['Key']}", upload["UploadId"]) for upload in found]


def keep_old(paths: Sequence[str], old: dict[str, Upload]) -> None:
    """Add to `old`, for each object that is there, an upload that would bring it back."""
    old.update({path: Upload(path) for path in paths if storage.info(path).is_file})
    list(
        each(lambda upload: upload.start().copy_present(), [*old.values()], "Publishing", "threads")
    )


def publish(steps: Sequence[tuple[str, Upload | None]], old: dict[str, Upload]) -> None:
    """Complete each upload, or delete the object that has none. If one step fails, undo all."""
    touched = []
    try:
        for path, upload in steps:
            touched.append(path)
            _put(path, upload)
    except BaseException:
        for path in reversed(dict.fromkeys(touched)):
            with suppress(InputError):
                _put(path, old.get(path))
        raise


def _put(path: str, upload: Upload | None) -> None:
    if upload:
        upload.complete()
    else:
        _call("delete_object", path)
