"""Which turns carry a conversation: each request, and the last reply to it."""

from collections.abc import Sequence


def main_turns(roles: Sequence[str]) -> list[int]:
    """The indices of the user's turns and of each exchange's last reply. The rest is narration and tool traffic."""
    chosen: list[int] = []
    for index, role in enumerate(roles):
        if role == "assistant" and chosen and roles[chosen[-1]] == "assistant":
            chosen[-1] = index
        elif role in ("user", "assistant"):
            chosen.append(index)
    return chosen
