"""Buckets and clusters."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.scale.services import dask_cluster, free_port, refusing, wait_until
from tests.support import (
    COMMAND,
    FRAUD,
    balance,
    blobs,
    fails,
    mixed,
    read,
    record,
    report,
    write,
    write_parts,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("servers")]
FRAME = mixed(1800, 200)


@pytest.fixture
def bucket(s3, request):
    name = f"b{abs(hash(request.node.name))}"
    s3.client.create_bucket(Bucket=name)
    s3.client.put_object(Bucket=name, Key="fraud.csv", Body=FRAUD.read_bytes())
    for n in range(4):
        s3.client.put_object(
            Bucket=name, Key=f"parts/{n}.parquet", Body=FRAME[500 * n : 500 * n + 500].to_parquet()
        )
    return name


def objects(s3, bucket, prefix=""):
    keys = [
        item["Key"]
        for item in s3.client.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])
    ]
    return {
        key: s3.client.get_object(Bucket=bucket, Key=key)["Body"].read()
        for key in keys
        if key[-1] != "/"
    }


def table_in(s3, bucket, folder):
    parts = [data for key, data in objects(s3, bucket, folder).items() if key.endswith(".parquet")]
    return pd.concat((pd.read_parquet(io.BytesIO(data)) for data in parts), ignore_index=True)


def test_a_bucket_gives_the_bytes_that_a_disk_does(s3, bucket):
    write("fraud.csv", FRAUD.read_bytes())
    for root in (".", f"s3://{bucket}"):
        balance(f"split {root}/fraud.csv -t fraud", env=s3.env)
        balance(f"smote {root}/fraud.train.csv -o {root}/fraud.fit.parquet", env=s3.env)
        balance(f"smote {root}/fraud.test.csv -o {root}/leak.csv", code=3, env=s3.env)
    stored = {k: v for k, v in objects(s3, bucket).items() if not k.startswith("parts/")}
    assert stored == {path.name: path.read_bytes() for path in Path().iterdir()}
    assert not any(s3.secret.encode() in data for data in stored.values())


def test_a_directory_in_a_bucket_is_replaced_whole_and_known_when_incomplete(s3, bucket):
    line = f"s3://{bucket}/parts -t y --assume-train -o s3://{bucket}"
    balance(f"oversample {line}/out/", env=s3.env)
    s3.client.put_object(Bucket=bucket, Key="out/part-000009.parquet", Body=FRAME.to_parquet())
    s3.client.put_object(
        Bucket=bucket, Key="out/_balance_parts", Body=b"part-000000.parquet part-000009.parquet"
    )
    balance(f"undersample {line}/out/", env=s3.env)
    assert table_in(s3, bucket, "out/").y.value_counts().tolist() == [200, 200]
    assert json.loads(objects(s3, bucket)["out.balance.json"])["after"] == {"0": 200, "1": 200}
    fails(f"undersample s3://{bucket}/out -o s3://{bucket}/parts/", "did not write", env=s3.env)
    s3.client.delete_object(Bucket=bucket, Key="out/part-000000.parquet")
    fails(f"inspect s3://{bucket}/out", "incomplete", env=s3.env)


def test_a_failed_run_publishes_no_object_and_shows_no_secret(s3, bucket):
    before = objects(s3, bucket)
    line = f"oversample s3://{bucket}/fraud.csv -t fraud --assume-train -o s3://{bucket}/out.csv"
    said = fails(f"{line} --lineage /dev/full", "cannot write", env=s3.env)
    assert objects(s3, bucket) == before
    said += fails(f"{line} --lineage s3://no-such-bucket/l.csv", "bucket", env=s3.env)
    said += fails(
        f"inspect s3://key:{s3.secret}@{bucket}/fraud.csv", "credentials", code=2, env=s3.env
    )
    assert s3.secret not in said and objects(s3, bucket) == before


def tasks_run(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "command",
    [
        "undersample",
        "oversample --smooth 0.3",
        "undersample --method guided --add-weights w",
        "oversample --mark m",
        "weigh",
        "smote",
        "smote --method adasyn --clean enn",
    ],
)
def test_a_cluster_gives_the_rows_that_one_file_does(cluster, command):
    write("one.parquet", FRAME)
    write_parts("parts", FRAME, 7)
    balance(f"{command} one.parquet -t y -o a.parquet --test-out b.parquet")
    before = tasks_run(cluster)
    balance(f"{command} parts -t y -o a/ --test-out b/ --scheduler {cluster.address}")
    assert read("a").equals(read("a.parquet")) and read("b").equals(read("b.parquet"))
    assert tasks_run(cluster) > before + 14
    assert "changed" not in balance("inspect a").err


def test_split_inspect_and_compare_from_a_bucket_on_a_cluster(cluster, s3, bucket):
    write("parts.parquet", FRAME)
    balance("split parts.parquet -t y --group city")
    spread = f"--scheduler {cluster.address}"
    balance(f"split s3://{bucket}/parts -t y --group city {spread}", env=s3.env)
    assert table_in(s3, bucket, "parts.test/").equals(read("parts.test.parquet"))
    remote = f"s3://{bucket}/parts.train"
    described = report(f"inspect {remote} --columns {spread}", env=s3.env)["files"][remote]
    assert described["classes"] == record("parts.train.parquet")["after"]
    line = "--compare --model tree --strategy smote+enn --folds 3"
    here = report(f"evaluate parts.train.parquet {line} -j 1")
    assert report(f"evaluate {remote} {line} {spread}", env=s3.env)["cv"] == here["cv"]


def test_new_rows_are_scored_on_a_cluster_as_they_are_here(cluster):
    write_parts("parts", FRAME, 7)
    line = "predict parts parts -t y --model lightgbm:LGBMClassifier --keep city --threshold top=9"
    balance(f"{line} -o a.parquet")
    before = tasks_run(cluster)
    balance(f"{line} -o b/ --scheduler {cluster.address}")
    assert read("b").equals(read("a.parquet")) and tasks_run(cluster) > before + 14


def test_what_cannot_be_spread_says_so(cluster):
    write("d.csv", FRAME)
    write("d.parquet", FRAME)
    balance("smote d.csv -t y --assume-train -o expected.parquet")
    for source, output in (("d.csv", "out/"), ("d.parquet", "one.parquet")):
        line = f"smote {source} -t y --assume-train -o {output} --scheduler {cluster.address}"
        assert "this machine" in balance(line).err
        assert read(output).equals(read("expected.parquet"))
    for line in (
        "smote d.parquet --assume-train -o out/ --shuffle",
        "smote d.parquet --assume-train -o out/ --method svm",
        "evaluate d.parquet",
    ):
        fails(f"{line} -t y --scheduler {cluster.address}", "--scheduler", code=2)


def test_a_worker_killed_mid_run_changes_nothing(tmp_path_factory):
    write_parts("parts", blobs(58_000, 2000).round(3), 120)
    balance("smote parts -t y --assume-train -o expected.parquet")
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=2) as cluster:
        line = f"smote parts -t y --assume-train -o out/ -q --scheduler {cluster.address}"
        with subprocess.Popen(COMMAND + line.split()) as run:
            wait_until(lambda: list(Path().glob(".out.*.tmp/part-*")))
            cluster.workers[0].send_signal(signal.SIGKILL)
            assert not Path("out").exists()
            assert run.wait(120) == 0
    assert read("out").equals(read("expected.parquet"))
    assert not list(Path("out").glob(".*"))


def test_a_cluster_that_cannot_serve_gets_a_clear_error(tmp_path_factory):
    write("d.parquet", FRAME)
    line = "inspect d.parquet -t y --scheduler"
    fails(f"{line} tcp://127.0.0.1:{free_port()}", "no Dask scheduler")
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=1) as cluster:
        # Make the worker's Python forget that the package is installed.
        forget = "import importlib.metadata as m; m.Distribution.discover = lambda **_: iter(())"
        cluster.client.run(exec, forget, {})
        fails(f"{line} {cluster.address}", "does not have balance")
        cluster.workers[0].kill()
        wait_until(lambda: not cluster.client.nthreads())
        fails(f"{line} {cluster.address}", "no workers")


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("distributed", "inspect d.csv --scheduler tcp://127.0.0.1:1", "`dask` extra"),
        ("matplotlib", "evaluate d.csv --plot p.png", "`plot` extra"),
    ],
)
def test_a_missing_extra_is_named(module, line, extra):
    without = (
        f"import sys; sys.modules['{module}'] = None; from balance_cli.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", without, *line.split()], capture_output=True, text=True
    )
    assert done.returncode == 1 and extra in done.stderr and "Traceback" not in done.stderr


def open_uploads(s3, bucket):
    return s3.client.list_multipart_uploads(Bucket=bucket).get("Uploads", [])


@pytest.mark.parametrize("train", ["a.csv", "a/"])
@pytest.mark.parametrize("failing", [1, 2, 4])
def test_a_publish_that_fails_half_way_leaves_the_old_outputs(s3, bucket, train, failing):
    root = f"s3://{bucket}"
    line = f"split {root}/parts -t y --train {root}/{train} --test {root}/b.csv"
    balance(line, env=s3.env)
    before = objects(s3, bucket)
    with refusing(s3, lambda request: "POST" in request and "uploadId" in request, failing) as env:
        fails(f"{line} --seed 1", "cannot write", env=env)
    assert objects(s3, bucket) == before and not open_uploads(s3, bucket)


def test_an_interrupted_run_leaves_no_upload_open(s3, bucket):
    write("d.csv", blobs(200_000, 100))
    line = f"oversample d.csv -t y --assume-train -q --smooth 0.1 -o s3://{bucket}/out.csv.bz2"
    before = objects(s3, bucket)
    with subprocess.Popen(COMMAND + line.split(), env=os.environ | s3.env) as run:
        wait_until(lambda: open_uploads(s3, bucket))
        run.terminate()
        assert run.wait(60) == 143
    assert objects(s3, bucket) == before and not open_uploads(s3, bucket)


def test_an_output_of_several_upload_parts_is_whole(s3, bucket):
    write("d.csv", blobs(400_000, 100))
    for root in (".", f"s3://{bucket}"):
        balance(f"split d.csv -t y --train {root}/a.csv --test {root}/b.csv", env=s3.env)
    assert Path("a.csv").stat().st_size > 20 << 20
    assert objects(s3, bucket, "a.csv")["a.csv"] == Path("a.csv").read_bytes()


def test_reading_a_file_needs_no_permission_to_list(s3, bucket):
    def needs_list(request):  # without that permission, S3 answers 403 for a missing key too
        return "list-type" in request or "fraud.csv " not in request

    with refusing(s3, needs_list) as env:
        balance(f"split s3://{bucket}/fraud.csv -t fraud --train a.csv --test b.csv", env=env)
    assert len(read("a.csv")) + len(read("b.csv")) == len(read(FRAUD))


def test_a_path_or_keys_that_cannot_be_meant_are_named(s3, bucket):
    line = f"undersample s3://{bucket}/fraud.csv -t fraud --assume-train -o s3://{bucket}"
    before = s3.client.list_buckets()["Buckets"], objects(s3, bucket)
    fails(f"{line}/", "whole bucket", code=2, env=s3.env)
    fails(f"{line}/a//b.csv", "//", code=2, env=s3.env)
    fails(
        f"{line}/b.csv", "AWS_SECRET_ACCESS_KEY", code=2, env=s3.env | {"AWS_SECRET_ACCESS_KEY": ""}
    )
    assert (s3.client.list_buckets()["Buckets"], objects(s3, bucket)) == before


def test_a_worker_that_cannot_run_our_tasks_is_an_error_and_no_hang(tmp_path_factory):
    write("d.parquet", FRAME)
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=1) as cluster:
        cluster.client.run(exec, "import sys; sys.modules['pyarrow.compute'] = None", {})
        fails(f"inspect d.parquet -t y --scheduler {cluster.address}", "pyarrow")
