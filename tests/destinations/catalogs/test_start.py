"""Each sender's thread loads its own destination, and they all start at once."""

import subprocess
import sys

PROGRAM = """
from concurrent.futures import ThreadPoolExecutor
from spark_atlas_bridge import destinations
from spark_atlas_bridge.settings import routing
from spark_atlas_bridge import settings

url = "http://127.0.0.1:1"  # never asked
given = settings.load({"url": url, "purview.url": url, "openmetadata.url": url}, {})
with ThreadPoolExecutor(3) as threads:
    made = threads.map(lambda target: destinations.connect(target, given), routing.targets(given))
    print(*(type(each).__name__ for each in made))
"""


def test_destinations_load_side_by_side_in_a_fresh_interpreter():
    for _ in range(3):
        printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
        assert printed.split() == ["Atlas", "Purview", "OpenMetadata"]
