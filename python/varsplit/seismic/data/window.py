"""The window that a picker sees, and where P falls in it."""

from dataclasses import dataclass
from typing import Literal

RATE = 100  # Hz, at which a catalogue counts its picks
WINDOW = 3001  # samples
SCORED = 30  # s of each test trace, whatever the picker's window


@dataclass(frozen=True)
class Window:
    """A picker's input. Each channel is divided by its SD or its peak; with None, all by one peak.

    A span is the range of P's place in a window, in samples.
    """

    samples: int = WINDOW
    rate: float = RATE
    norm: Literal["std", "peak"] | None = "std"

    @property
    def scored(self) -> int:
        return round(SCORED * self.rate) + 1

    @property
    def tested(self) -> int:
        """Give the length of a test crop, of which the first samples are scored."""
        return max(self.samples, self.scored)

    @property
    def training_span(self) -> tuple[int, int]:
        # Most short windows of a test trace hold no P, so training must show such windows too.
        if self.samples < 0.9 * self.scored:
            return -self.samples // 2, 3 * self.samples // 2
        return self.samples // 30, self.samples - self.samples // 15

    @property
    def testing_span(self) -> tuple[int, int]:
        return round(5 * self.rate), round(15 * self.rate)

    @property
    def reach(self) -> tuple[int, int]:
        """Give how many samples a crop may need before P, and from P on."""
        before = max(self.training_span[1], self.testing_span[1])
        after = max(self.samples - self.training_span[0], self.tested - self.testing_span[0])
        return before, after


PHASENET = Window()
