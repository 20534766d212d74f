"""Counting and finding a few of a mask's true values, 64 at a time, without listing them all."""

from typing import NamedTuple

import numpy as np

from balance_cli.sampling.arrays import Counts, Keys, Mask, Rows

_HALVES = np.array([32, 16, 8, 4, 2, 1], np.uint8)


class Bits(NamedTuple):
    words: Keys
    reached: Counts  # true values up to the end of each word

    @staticmethod
    def of(mask: Mask) -> "Bits":
        packed = np.packbits(mask, bitorder="little")
        words = np.append(packed, np.zeros(8 - len(packed) % 8, np.uint8)).view("<u8")
        return Bits(words, np.bitwise_count(words).cumsum(dtype=np.int32))

    def before(self, places: Rows) -> Counts:
        """`mask[:place].sum()` for each place."""
        later = self.words.take(places >> 6) >> (places & 63).astype(np.uint8)
        return np.asarray(self.reached.take(places >> 6) - np.bitwise_count(later))

    def nth(self, ranks: Counts) -> Rows:
        """`np.flatnonzero(mask)[ranks]`: first each one's word, and then its place by halves."""
        at = self.reached.searchsorted(ranks.astype(np.int32), "right")
        word, place = self.words.take(at), np.zeros(at.shape, np.uint8)
        skipped = (ranks - self.reached.take(at) + np.bitwise_count(word)).astype(np.uint8)
        for step in _HALVES:
            place += step * (np.bitwise_count(word << (64 - place - step)) <= skipped)
        return np.asarray(at * 64 + place)
