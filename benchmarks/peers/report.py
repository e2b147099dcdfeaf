"""Tables in Markdown, and figures beside their targets."""

import statistics


def spread(values, digits=0):
    """The median, then the least and the most."""
    values = list(values)
    median, least, most = (f"{f(values):,.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ({least} to {most})"


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def at_most(name, figure, limit, unit=""):
    verdict = "met" if figure <= limit else "MISSED"
    print(f"{verdict:<7}{name}: {figure:.3f}{unit}, target at most {limit}{unit}", flush=True)
    return figure <= limit


def unjudged(text):
    print(f"{'-':<7}{text}", flush=True)
