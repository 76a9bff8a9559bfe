"""The steps, in order. To add one, write `steps/NAME.py` with a `run_step(context)`, and add its line to `STEPS`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    name: str
    number: int | None = None  # set for the ten core steps
    dependencies: tuple[str, ...] = ()  # the step is skipped if any of these failed
    is_integrating: bool = False  # the dream's status is `integrating` while it runs, not `dreaming`

    @property
    def uses_shared_time(self) -> bool:
        """Whether it draws on the time budget that keeps the unnumbered steps from starving the core ones."""
        return self.number is None and not self.is_integrating


STEPS = (
    Step("gather"),
    Step("embeddings", 1),
    Step("reconcile", dependencies=("embeddings",)),
    Step("wisdom", 2, dependencies=("embeddings", "reconcile")),
    Step("siblings", 3),
    Step("tags", 4),
    Step("confidence", 5),
    Step("sessions", 6),
    Step("fade", 7),
    Step("feel", 8),
    Step("salience", 9),
    Step("extract"),
    Step("graph"),
    Step("gaps"),
    Step("lifecycle"),
    Step("connect", dependencies=("embeddings",)),
    Step("tidy", dependencies=("gather",)),
    Step("curate"),
    Step("startup", 10),
    Step("verify", is_integrating=True),
    Step("housekeeping", is_integrating=True),
    Step("reflection", is_integrating=True),
    Step("report", is_integrating=True),
    Step("journal", is_integrating=True),
    Step("backup", is_integrating=True),
)

DEVICE_STEPS = ("gather", "gaps", "tidy")  # their inputs exist only on a device

SCOPES = {
    "housekeeping": ("embeddings", "reconcile", "lifecycle", "tidy", "verify", "housekeeping", "journal"),
    "sources": ("gather", "embeddings", "gaps", "journal"),
}
