# SPDX-License-Identifier: MIT
"""What happens in each round of a soak. It depends on the seed alone."""

import random
from dataclasses import dataclass

import models

# With their weights.
TROUBLES = {"kill": 4, "hog": 2, "fault": 3, "hang": 3, "crash": 1, "suspend": 1, "plug": 1}


@dataclass(frozen=True)
class Trouble:
    kind: str
    delay: float  # seconds from the one before
    duration: float  # seconds until a kill, a time limit or an unplugging
    model: int

    def __str__(self):
        return f"{self.kind} +{self.delay} ({self.duration} s, model {self.model})"


def rounds(seed):
    """Yields lists of troubles, which overlap."""
    dice = random.Random(seed)
    while True:
        kinds = dice.choices(list(TROUBLES), list(TROUBLES.values()), k=dice.randint(1, 4))
        yield [
            Trouble(
                kind,
                delay=dice.randrange(10) / 10,
                duration=dice.randrange(1, 30) / 10,
                model=dice.randrange(models.COUNT),
            )
            for kind in kinds
        ]
