"""The classes that the detector knows, and which of them it mistakes for each other."""

from collections.abc import Sequence

from ..core.errors import unknown

_COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
COCO = tuple(_COCO.split(","))
ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
GROUPS = {
    **dict.fromkeys(("car", "truck", "bus"), "vehicle"),
    **dict.fromkeys(("bicycle", "motorcycle"), "two-wheeler"),
    **dict.fromkeys(ANIMALS, "animal"),
}
MOVING = ("person", "boat", *GROUPS)  # what is looked for without --classes


def group_of(label: str) -> str:
    """One van is often both a car and a truck, so duplicates are removed, and tracks are matched, by group."""
    return GROUPS.get(label, label)


def known_classes(wanted: Sequence[str], known: Sequence[str] = COCO) -> list[str]:
    """The known spelling of each wanted class. Case does not matter, and an underscore counts as a space."""

    def plain(name: str) -> str:
        return name.casefold().replace("_", " ")

    for name in wanted:
        if plain(name) not in map(plain, known):
            raise unknown("class", name, known)
    return [name for name in known if plain(name) in map(plain, wanted)]
