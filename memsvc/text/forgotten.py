"""The placeholder that stands where words were forgotten."""

FORGOTTEN = "[forgotten]"


def is_all_forgotten(text: str) -> bool:
    return FORGOTTEN in text and not any(map(str.isalnum, text.replace(FORGOTTEN, "")))
