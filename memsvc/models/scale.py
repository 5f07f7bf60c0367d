"""Puts every model's cosines on one scale. One model gives unrelated texts 0.1 and another 0.7."""

from dataclasses import dataclass

import numpy as np

from memsvc.models.embedder import Vectors

# Each question is followed by its answer, and is unrelated to the other answers.
SENTENCES = (
    *("Where is the kettle?", "The kettle is in the kitchen cupboard."),
    *("Why did the build fail?", "The build failed because a header file was missing."),
    *("What does Mira play?", "Mira has played the cello since school."),
    *("When does the train leave?", "Our train departs at noon from platform two."),
    *("How much is the rent?", "The flat costs 900 a month to rent."),
    *("Who reviews the contract?", "Legal will review the contract next."),
)


@dataclass(frozen=True)
class CosineScale:
    unrelated: float
    related: float
    typical: Vectors  # what the model's vectors have in common

    @classmethod
    def of(cls, vectors: Vectors) -> "CosineScale":
        """From the unit vectors of SENTENCES."""
        cosines = vectors[0::2] @ vectors[1::2].T
        is_pair = np.eye(len(cosines), dtype=bool)
        return cls(float(cosines[~is_pair].mean()), float(cosines[is_pair].mean()), vectors.mean(axis=0))

    def measure(self, cosines: Vectors) -> Vectors:
        """0 for a typical pair of unrelated texts, and 1 for a question with its answer."""
        return (cosines - np.float32(self.unrelated)) / np.float32(max(self.related - self.unrelated, 0.02))
