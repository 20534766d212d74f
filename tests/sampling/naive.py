"""Methods as their papers define them, over a full table of distances."""

from collections import Counter

import numpy as np


def distances(frame, scale=False):
    """Squared; the diagonal is infinite. Text columns count 1 when they differ."""
    total = np.zeros((len(frame), len(frame)))
    for _, column in frame.drop(columns="y").items():
        if column.dtype.kind in "if":
            values, blank = column.fillna(column.mean()).to_numpy(float), column.isna().to_numpy()
            total += ((values[:, None] - values) / (column.std(ddof=0) if scale else 1)) ** 2
            total += blank[:, None] != blank
        else:
            values = column.fillna("").to_numpy(str)
            total += values[:, None] != values
    np.fill_diagonal(total, np.inf)
    return total


def nearest(table, row, among, k):
    among = np.sort(among)
    return among[np.argsort(table[row, among], kind="stable")[:k]]


def common(y):
    return np.bincount(y)[y] > len(y) / len(set(y))


def supported(y, row, around, majority):
    votes = Counter(y[around].tolist())
    return votes[y[row]] == (max(votes.values()) if majority else len(around))


def enn(table, y, rows, k=3, majority=False):
    safe = [supported(y, row, nearest(table, row, rows, k), majority) for row in rows]
    return rows[safe | ~common(y)[rows]]


def in_rounds(table, y, ks, majority=False):
    rows = np.arange(len(y))
    for number, k in enumerate(ks):
        after = enn(table, y, rows, k, majority)
        if number and np.bincount(y[after], minlength=y.max() + 1).min() < np.bincount(y).min():
            break
        rows = after
    return rows


def tomek(table, y, rows, editable):
    partner = {row: nearest(table, row, rows, 1)[0] for row in rows}
    linked = {a for a, b in partner.items() if partner[b] == a and y[a] != y[b]}
    return np.array([row for row in rows if not (row in linked and editable[row])])


def ncr(table, y):
    rows = np.arange(len(y))
    kept = set(enn(table, y, rows, majority=True))
    for row in rows[~common(y)]:
        around = nearest(table, row, rows, 3)
        if not supported(y, row, around, majority=True):
            kept -= set(around[common(y)[around]])
    return np.array(sorted(kept))


def foreign_share(table, y, rows, k):
    everyone = np.arange(len(y))
    return np.array([(y[nearest(table, row, everyone, k)] != y[row]).mean() for row in rows])
