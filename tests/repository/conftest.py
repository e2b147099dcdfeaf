import pytest


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes files below a new working folder."""
    (top := tmp_path / "repository").mkdir()
    monkeypatch.chdir(top)

    def write(texts, folder=""):
        for name, text in texts.items():
            (path := top / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())

    return write
