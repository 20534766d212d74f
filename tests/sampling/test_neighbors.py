"""Every search engine against brute force, on seeded tables built to have ties."""

import numpy as np
import pytest

from balance_cli.sampling.features import Features, mean_and_deviation
from balance_cli.sampling.neighbors import search, tiles
from balance_cli.sampling.neighbors.projection import Projection, best_projection
from balance_cli.sampling.neighbors.space import Space


def random_space(chance):
    rows, columns = int(chance.integers(20, 700)), int(chance.integers(1, 5))
    numbers = chance.normal(size=(rows, columns)) * 10 ** chance.uniform(-2, 3, columns)
    numbers[: rows // 3] = numbers[: rows // 3] / 1e3 + 1e4 * chance.integers(2)  # a tight clump
    numbers = (numbers.round() if chance.integers(2) else numbers).astype(np.float32)
    numbers[chance.random(numbers.shape) < 0.05 * chance.integers(2)] = np.nan
    tops = chance.choice([2, 3, 90], chance.integers(0, 3))
    levels = (chance.random((rows, len(tops))) * tops).astype(np.uint64)
    ones = np.ones(columns)
    scale = mean_and_deviation(numbers)
    features = Features(numbers, levels, ones, ones > 0, 0 * ones, *scale, tops < 0)
    return Space.of(features, standardise=bool(chance.integers(2)))


def any_projection(space, *_):
    chance = np.random.default_rng(0)
    basis = np.linalg.qr(chance.normal(size=(space.width, space.width // 2 + 1)))[0]
    return Projection(space.coordinates(np.arange(9), float).mean(0), basis)


def brute_force(space, queries, among, k, sign=1):
    table = space.distances(queries.repeat(len(among)), np.tile(among, len(queries)))
    table = sign * table.reshape(len(queries), -1)
    if sign > 0:
        table[queries[:, None] == among] = np.inf
    return among[np.argsort(table, axis=1, kind="stable")[:, :k]]


@pytest.mark.parametrize("engine", ["tiles", "projected tiles", "tree"])
@pytest.mark.parametrize("seed", range(40))
def test_searches_are_exact(seed, engine, monkeypatch):
    # Small tiles and rounds, so that these small tables cross every boundary.
    for name, size in (("TILE_CELLS", 900), ("FIRST_ROUND", 32), ("MAX_PENDING", 50)):
        monkeypatch.setattr(tiles, name, size)
    monkeypatch.setattr(search, "TREE_MIN_PAIRS", 0 if engine == "tree" else np.inf)
    if engine == "projected tiles":
        monkeypatch.setattr(search, "best_projection", any_projection)
    chance = np.random.default_rng(seed)
    space, k = random_space(chance), int(chance.integers(1, 7))
    queries, among = (np.sort(chance.permutation(len(space))[: len(space) // 2]) for _ in "qa")
    assert (
        search.nearest(space, queries, among, k).rows == brute_force(space, queries, among, k)
    ).all()
    farthest = search.farthest(space, queries, among, k).rows
    assert (farthest == brute_force(space, queries, among, k, sign=-1)).all()


@pytest.mark.parametrize("rank, pays", [(10, True), (100, False)])
def test_a_projection_is_chosen_only_where_few_directions_matter(rank, pays):
    chance, rows = np.random.default_rng(0), np.arange(15_000)
    turn = np.linalg.qr(chance.normal(size=(100, rank)))[0]
    space = Space.plain(chance.normal(size=(len(rows), rank)) @ turn.T)
    assert (best_projection(space, rows, rows, 3) is not None) == pays
