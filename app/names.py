"""The ids of models and datasets, and the names that aliases may take."""

import re
import secrets
from typing import Annotated

from pydantic import AfterValidator, Field

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # no two characters look alike
_ID_LENGTH = 12
_MODEL_ID = re.compile(f"m_[{_ALPHABET}]{{{_ID_LENGTH}}}")
_NAME = re.compile(r"\w[\w.-]{0,99}")


def new_id(kind: str) -> str:
    return f"{kind}_{''.join(secrets.choice(_ALPHABET) for _ in range(_ID_LENGTH))}"


def is_name(text: str) -> bool:
    """Whether any id or alias could be spelled so. Other text never reaches the database."""
    return bool(_NAME.fullmatch(text))


def _check_alias(name: str) -> str:
    if not is_name(name):
        raise ValueError("An alias is up to 100 letters, digits, '_', '-' and '.', and starts with a letter or digit")
    if _MODEL_ID.fullmatch(name) or name == "import":
        raise ValueError(f"{name!r} is kept for the service's own use. Choose another alias")
    return name


AliasName = Annotated[str, AfterValidator(_check_alias), Field(examples=["churn"])]
