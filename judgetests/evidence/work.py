"""What it took to get a judge's replies."""

from pydantic import BaseModel, ConfigDict


class Work(BaseModel):
    """Counts of the replies that a run used, with their time, tokens and cost."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    computed: int = 0
    """The replies that this run asked the judge for."""
    resumed: int = 0
    """The replies that an unfinished run left, of a judge that is otherwise asked afresh."""
    reused: int = 0
    """The replies from earlier runs of a local model, or of a judge with a `revision`."""
    seconds: float = 0.0
    counted: int = 0
    """How many of all those replies had their tokens counted by the server. The tokens and the cost are theirs."""
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    paid_earlier: float | None = None
    """The part of the cost that is for resumed and reused replies."""

    def __add__(self, other: "Work") -> "Work":
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in Work.model_fields}
        return Work(
            **{name: ours if theirs is None else (ours or 0) + theirs for name, (ours, theirs) in pairs.items()}
        )
