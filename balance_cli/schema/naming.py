"""What a column's name suggests."""

import re

_ENTITY = (
    "(account|acct|author|card|client|cust|customer|device|employee|household|member|participant"
    "|patient|person|player|session|speaker|student|subject|user|visitor)"
)
_ID = re.compile(
    r"(.* )?(id|uuid|guid|nbr)|id .*|row( ?(id|num|number|names?))?|idx|index( level \d+)?"
    rf"|unnamed \d+|(.* )?{_ENTITY} ?(id|no|nr|num|number|key)"
)
_MAYBE_ID = re.compile(
    r".*(?<!pa|ac|gr|lu|ip|ol|qu|al|um|ro)(?<!\bb|\bm)id|.* (no|num|number|key|id .*)"
    r"|ean|invoice|mrn|phone|ref|reference|serial|sku|ssn"
)
_ENTITY_NAME = re.compile(rf"{_ENTITY} ?(id|no|nr|num|number|key|code|ref|name)?")
_CODE = re.compile(r"(.* )?(zip|zipcode|postcode|(?<!\bof )code)")
_DATE = re.compile(
    r"(.* )?(\w*date|datetime|timestamp|time|ts|epoch|at|day|dob|created|updated|modified)( .*)?"
)
_SURELY_DATE = re.compile(r"\bdate|timestamp|^time$|^day$")


def _words(name: str) -> str:
    """`PassengerId` and `passenger_id` as `passenger id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)))


def may_be_id(name: str) -> bool:
    return is_id(name) or bool(_MAYBE_ID.fullmatch(_words(name)))


def is_entity(name: str) -> bool:
    return bool(_ENTITY_NAME.fullmatch(_words(name)))


def is_code(name: str) -> bool:
    return bool(_CODE.fullmatch(_words(name)))


def ends_in_id(name: str) -> bool:
    """Unlike `id_11` and `index`, which can be measurements."""
    return _words(name).rpartition(" ")[2] == "id"


def may_be_date(name: str) -> bool:
    return bool(_DATE.fullmatch(_words(name)))


def is_date(name: str) -> bool:
    return bool(_SURELY_DATE.search(_words(name)))


def ends_in_date(name: str) -> bool:
    """`order_date`, but not `sales_to_date`."""
    return bool(re.fullmatch(r"(.* )?(?<!\bto )(date|dob)", _words(name)))


def is_clock(name: str) -> bool:
    return _words(name) in ("time", "timestamp", "ts", "step", "time step", "timestep", "tick")


def is_birthday(name: str) -> bool:
    return bool(re.search(r"birth|\bdob\b|\bborn\b", _words(name)))


def may_be_kind(name: str) -> bool:
    """`device` may hold "phone" and "tablet", and not one value for each device."""
    return _words(name) in ("account", "card", "device", "session")
