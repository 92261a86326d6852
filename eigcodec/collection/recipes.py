"""The rate that an archive was packed at, kept so that an append to a lossless one is not lossy unasked."""

import dataclasses
import json
from collections.abc import Iterable

from eigcodec.codec.rate import Rate
from eigcodec.errors import OptionError


def recipe_for(rate: Rate) -> bytes:
    given = {name: value for name, value in dataclasses.asdict(rate).items() if value is not None}
    settings = {name: value for name, value in given.items() if value is not False}
    return json.dumps(settings, default=lambda number: number.item()).encode()


def rate_of(recipe: bytes, path: object) -> Rate:
    try:
        return Rate(**json.loads(recipe))
    except (ValueError, TypeError, RecursionError):
        raise OptionError(
            f"the members of {path} were packed at different rates: give one, such as --quality or --lossless"
        ) from None


def common_recipe(recipes: Iterable[bytes]) -> bytes:
    """Empty unless all are the same."""
    distinct = set(recipes)
    return distinct.pop() if len(distinct) == 1 else b""
