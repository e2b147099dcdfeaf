"""An earlier version of a folder, and the owners of its files."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from pathspec import GitIgnoreSpec

from spark_atlas_bridge.errors import UsageError

_OWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


def check_out(ref: str, folder: str, into: Path) -> str:
    """Returns where the folder's copy lies. The repository and its index are left as they are."""
    # A hook is given the repository's places relative to its top, and they are found again here.
    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    environment["GIT_INDEX_FILE"] = str(into / "index")

    def git(*arguments: str, problem: str) -> str:
        try:
            command = ["git", "-C", folder, *arguments]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
        except OSError:
            raise UsageError("--base needs git. Install it, or give two folders.") from None
        if done.returncode:
            raise UsageError(problem)
        return done.stdout.rstrip("\n")

    prefix = git(
        "rev-parse", "--show-prefix", problem=f"{folder} is no folder of a git repository."
    )
    unknown = f"git knows no commit {ref}. Fetch it first: a CI job's clone often has only one."
    tree = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{tree}}", problem=unknown)
    failed = f"git could not copy the files of {ref}. Give two folders instead."
    git("read-tree", tree, problem=failed)
    git("checkout-index", "--all", f"--prefix={into / 'files'}/", problem=failed)
    (copy := into / "files" / prefix).mkdir(parents=True, exist_ok=True)
    return str(copy)


def owners(folder: str) -> Callable[[str], str]:
    """By the nearest CODEOWNERS, for a path within the folder. Its last matching line counts."""
    start = Path(folder).resolve()
    places = ((top, top / name) for top in (start, *start.parents) for name in _OWNERS)
    top, file = next(((top, file) for top, file in places if file.is_file()), (start, None))
    lines = file.read_text("utf-8-sig", errors="replace").splitlines() if file else []
    rules = [words for line in lines if (words := line.partition("#")[0].split())]
    rules = [each for each in rules if not each[0].startswith(("[", "^[", "!"))]
    specs = [(GitIgnoreSpec.from_lines(each[:1]), " ".join(each[1:])) for each in reversed(rules)]

    def of(path: str) -> str:
        whole = (start.relative_to(top) / path).as_posix()
        return next((names for spec, names in specs if spec.match_file(whole)), "")

    return of
