"""A real Dask cluster and an S3 server, both on loopback only."""

import pytest

from tests.scale.services import dask_cluster, s3_server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=2, env=s3.env) as started:
        yield started


@pytest.fixture(scope="module")
def s3():
    with s3_server() as started:
        yield started
