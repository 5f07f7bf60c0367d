"""How much each kind of evidence counts. A score is roughly the log of the odds that an entry is the answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    keyword: float = 3.5  # for holding every term of the question
    vector: float = 0.55  # for each standard deviation above the workspace's mean
    other_script: float = (
        1.5  # times the part of `vector` that stands out, for an entry in another script than the question
    )
    neighbours: float = 0.35
    section: float = 0.2
    file: float = 3.0  # for a file that holds every term somewhere
    date: float = 1.5
    when: float = 1.4  # for naming a day, if the question asks for one
    speaker: float = 2.0  # against the turns of others, if the question names a speaker
    echo: float = 2.5  # against an entry that only repeats its section's words
    feedback: float = 1.5  # for a cosine of 1 with the first hits
    recency: float = 0.3  # against the very old
    source: float = 1.0
    type: float = 1.0
    order: float = 1.0  # 0 leaves conflicting statements as they rank
    rerank: float = 0.3  # for each logit of the cross-encoder
