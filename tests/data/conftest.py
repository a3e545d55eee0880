import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["Python", "Arrow"])
def _either_parser(request, monkeypatch):
    """Short tables are split by Python. This has them split as long ones are, too."""
    if request.param == "Arrow":
        monkeypatch.setattr("widemargin.data.formats.delimited._SHORT", 0)
