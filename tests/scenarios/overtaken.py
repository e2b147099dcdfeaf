"""Applications that reach a destination out of order: the order, and then each application."""

OVERTAKEN = {
    "a write by its table's drop": ("10", "a: create t <- r", "b: drop t"),
    "an external table by its drop": ("10", "a: define t at /x; insert t <- r", "b: drop t"),
    "a rename by the next": ("210", "a: create t <- r", "b: rename t u", "c: rename u w"),
    "a rename by a later table's": (
        "021",
        "a: create t <- r; rename t u",
        "b: rename u t; create u <- s",
        "c: rename u w",
    ),
    "a drop by a later table's rename": (
        "210",
        "a: create t <- r",
        "b: drop t; define t at /x",
        "c: rename t u",
    ),
    "a reader by its source's rename and a later run": (
        "1302",
        "a: create t <- r; insert out <- t",
        "b: rename t u",
        "c: create t <- s",
        "d: insert out <- t",
    ),
    "an overwrite by its source's rename": (
        "10",
        "a: create t <- r; insert /y <- s; overwrite /y <- t",
        "b: rename t u",
    ),
    "a rename by its source's": (
        "021",
        "a: create t <- r; create u <- t",
        "b: rename u w",
        "c: rename t s",
    ),
    "a location by an overwrite of the folder": (
        "10",
        "a: define t at /x; drop t; create t <- r",
        "b: overwrite /x <- s",
    ),
    "a location by a truncate and a rename": (
        "10",
        "a: define t at /y",
        "b: truncate t; rename t u",
    ),
    "rows by their return": ("10", "a: create t <- r", "b: create u <- t; drop t; rename u t"),
    "a view's table by its rename and a new one": (
        "021",
        "a: create t <- r; view v <- t",
        "b: rename t u",
        "c: create t <- s",
    ),
}
