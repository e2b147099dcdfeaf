"""What leads a collector to a test's Atlas, and jobs to that collector."""

from tests.support.atlas_server import PASSWORD, USER


def delivering_to(atlas, folder):
    """Options of `serve`. `atlas` is an `AtlasView`."""
    (password := folder / "atlas-password").write_text(PASSWORD)
    login = ["--user", USER, "--password-file", password]
    return ["--url", atlas.url, "--cluster", atlas.cluster, *login]


def posting_to(collector):
    """A job's settings."""
    return {
        "spark.atlas.collector": collector.url,
        "spark.atlas.collectorTokenFile": collector.write_token_file,
    }
