"""An AutoAugment policy."""

from collections.abc import Sequence

from feedline._core.errors import PipelineError
from feedline.auto_aug.core._augmentation import Augmentation

Stage = tuple[Augmentation, float, int | None]


class Policy:
    """Sub-policies to choose from. Each lists operations, with a probability and a bin for each."""

    def __init__(
        self, name: str, num_magnitude_bins: int, sub_policies: Sequence[Sequence[Stage]]
    ) -> None:
        self.name, self.num_magnitude_bins = name, num_magnitude_bins
        self.sub_policies = tuple(map(tuple, sub_policies))
        if not self.sub_policies:
            raise PipelineError(f"The policy {name} has no sub-policies.")
        self.augmentations: dict[str, Augmentation] = {}
        for stages in self.sub_policies:
            for stage in stages:
                self._add(*stage)

    def _add(self, operation: Augmentation, probability: float, magnitude: int | None) -> None:
        if not isinstance(operation, Augmentation):
            raise PipelineError(f"The policy {self.name} has {operation!r}: use @augmentation.")
        has_bin = magnitude is not None and 0 <= magnitude < self.num_magnitude_bins
        if not 0 <= probability <= 1 or not (has_bin or operation.mag_range is None):
            raise PipelineError(
                f"In the policy {self.name}, {operation.name} needs a probability, and a bin "
                f"below {self.num_magnitude_bins}; got {probability} and {magnitude}."
            )
        if operation not in self.augmentations.values():
            taken = operation.name in self.augmentations
            suffix = f"__{len(self.augmentations)}" if taken else ""
            self.augmentations[operation.name + suffix] = operation

    def __repr__(self) -> str:
        rows = [[(op.name, *rest) for op, *rest in stages] for stages in self.sub_policies]
        return f"Policy({self.name!r}, {self.num_magnitude_bins}, {rows})"
