"""Features as a model's input. Everything is learnt from the training rows alone."""

from typing import Literal

import numpy as np

from balance_cli.sampling.arrays import Floats, Keys
from balance_cli.sampling.features import Features, mean_and_deviation

Style = Literal["codes", "one-hot", "standardised"]

MAX_CODES = 250  # histogram boosting takes 255 levels at most
MAX_ONE_HOT = 50


def matrices(train: Features, test: Features, style: Style) -> tuple[Floats, Floats, list[int]]:
    """The train and test matrices, and which of their columns hold category codes."""
    usable = ~np.isnan(train.numbers).all(0)
    blocks = [[side.numbers if usable.all() else side.numbers[:, usable]] for side in (train, test)]
    if style == "standardised":
        mean, deviation = (x.astype(np.float32) for x in mean_and_deviation(blocks[0][0]))
        gappy = np.isnan(blocks[0][0]).any(0)
        for side in blocks:
            scaled = (side[0] - mean) / np.where(deviation > 0, deviation, 1)
            side[:] = np.nan_to_num(scaled), np.isnan(side[0][:, gappy])
    coded = []
    for column in range(train.levels.shape[1]):
        known = _commonest(train.levels[:, column], MAX_CODES if style == "codes" else MAX_ONE_HOT)
        if style == "codes" and len(known) > 2:
            coded.append(sum(block.shape[1] for block in blocks[0]))
        for side, features in zip(blocks, (train, test), strict=True):
            codes = _codes(features.levels[:, column], known)[:, None]
            if len(known) <= 2:
                side.append(codes == 1)
            else:
                side.append(codes if style == "codes" else codes == np.arange(len(known)))
    train_matrix, test_matrix = (np.concatenate(side, 1, dtype=np.float32) for side in blocks)
    return train_matrix, test_matrix, coded


def _commonest(levels: Keys, most: int) -> Keys:
    distinct, first, counts = np.unique(levels, return_index=True, return_counts=True)
    return distinct[np.lexsort((first, -counts))[:most]]


def _codes(levels: Keys, known: Keys) -> Floats:
    """Each level's place among the known ones; all others share the next."""
    order = np.argsort(known)
    place = order[np.searchsorted(known[order], levels).clip(max=len(known) - 1)]
    return np.where(known[place] == levels, place, len(known)).astype(np.float32)
