"""A body as data: which joints it has, and how they belong together."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...] = ()
    mirror_pairs: tuple[tuple[int, int], ...] = ()
    parts: dict[str, tuple[int, ...]] = field(default_factory=dict, hash=False)

    @property
    def mirrored(self) -> list[int]:
        """The joint order in which left and right are swapped."""
        order = list(range(len(self.joints)))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Skeleton":
        """The inverse of `dataclasses.asdict`."""
        return cls(
            fields["name"],
            tuple(fields["joints"]),
            tuple((a, b) for a, b in fields["limbs"]),
            tuple((a, b) for a, b in fields["mirror_pairs"]),
            {part: tuple(joints) for part, joints in fields["parts"].items()},
        )
