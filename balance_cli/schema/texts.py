"""Rows that share a text, or the prompt of a chat, which a model can learn by heart."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from balance_cli.sampling.arrays import Keys, every_row, first_equal, run_starts, where
from balance_cli.schema.identity import keys_of
from balance_cli.schema.label_sets import is_list
from balance_cli.settings import Reading
from balance_cli.tables.arrow import as_text, from_numpy, to_numpy, whole
from balance_cli.tables.cells import one_of, read_cells

# The keys of a message, as OpenAI's and ShareGPT's formats and their kin name them.
WORDS, SPEAKER = ("content", "value", "text"), ("role", "from")
INSTRUCTORS = ["system", "developer"]
STOCK_ROWS, STOCK_SHARE = 50, 0.05


def is_chat(kind: pa.DataType) -> bool:
    return is_list(kind) and pa.types.is_struct(kind.value_type) and bool(_key(kind, WORDS))


def _key(chat: pa.DataType, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in chat.value_type.names), None)


def text_keys(reading: Reading, part: pa.Table) -> Keys:
    """For one column. A chat goes by its first message that is not the system's."""
    if not is_chat(part.schema.types[0]):
        return keys_of(reading, part)
    chats, keys = whole(part.column(0)), np.zeros(part.num_rows, np.uint64)
    messages = dict(zip(chats.type.value_type.names, chats.flatten().flatten(), strict=True))
    rows = every_row(len(chats)).repeat(to_numpy(pc.list_value_length(chats), np.int64))
    said = every_row(len(rows))
    if speaker := _key(chats.type, SPEAKER):
        said = where(~one_of(as_text(messages[speaker]), INSTRUCTORS))
    if len(first := said[run_starts(rows[said])]):
        prompts = as_text(messages[str(_key(chats.type, WORDS))]).take(from_numpy(first))
        keys[rows[first]] = read_cells(prompts, reading).keys()
    return keys


def without_stock_phrases(keys: Keys) -> Keys:
    """One that fills many rows, such as "no comment", will fill new data too."""
    first = first_equal(keys)
    return keys * (np.bincount(first)[first] <= max(STOCK_ROWS, STOCK_SHARE * len(keys)))
