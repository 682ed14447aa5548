"""What a run of packet numbers says about the way they came."""

from collections.abc import Sequence

# Around a join or a leave, a packet that is overtaken can be missed without any loss.
EDGE = 10


def shares(numbers: Sequence[int]) -> dict[str, float]:
    """Percentages of the packets that were sent while the receiver was a member."""
    sent = range(min(numbers) + EDGE, max(numbers) - EDGE + 1)
    seen: set[int] = set()
    highest = duplicates = reordered = 0
    for number in numbers:
        if number in sent:
            duplicates += number in seen
            reordered += number not in seen and number < highest
            seen.add(number)
        highest = max(highest, number)
    counts = {"loss": len(sent) - len(seen), "duplicates": duplicates, "reordered": reordered}
    return {name: 100 * count / len(sent) for name, count in counts.items()}
