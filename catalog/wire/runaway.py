"""Ends a call whose provider writes far past the output cap."""

from catalog.wire.events import ArgumentsDelta, Event, ReasoningDelta, TextDelta
from catalog.wire.vocabulary import Dialect, Failure

# A token is about 4 characters, and more in padded tables and indented code.
CHARACTERS_PER_TOKEN = 16
SPARE_CHARACTERS = 4000
# For what a provider does not promise to count against the cap.
UNCAPPED_CHARACTERS = 250_000
_CAPS_ALL: tuple[Dialect, ...] = ("anthropic", "openai", "gemini")


class Allowance:
    """What one HTTP request may stream, in text, reasoning and tool arguments together."""

    def __init__(self, dialect: Dialect, cap: int) -> None:
        self._cap, self._left = cap, cap * CHARACTERS_PER_TOKEN + SPARE_CHARACTERS
        self._uncapped_left = UNCAPPED_CHARACTERS
        self._uncapped: tuple[type, ...] = () if dialect in _CAPS_ALL else (ReasoningDelta,)
        if dialect == "xai":
            self._uncapped += (ArgumentsDelta,)

    def is_passed_by(self, events: list[Event]) -> bool:
        for event in events:
            if isinstance(event, (TextDelta, ReasoningDelta, ArgumentsDelta)):
                if self._uncapped_left > 0 and type(event) in self._uncapped:
                    self._uncapped_left -= len(event.text)
                else:
                    self._left -= len(event.text)
        return self._left < 0

    @property
    def failure(self) -> Failure:
        message = f"The provider wrote far past the output cap of {self._cap} tokens, so the call was ended."
        return Failure("transient", message, ran_away=True)
